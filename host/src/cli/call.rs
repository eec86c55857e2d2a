use anyhow::{Context, Result, bail};
use clap::Args;
use rmcp::model::ContentBlock;
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{Place, print, print_json, warn_of_problems};
use crate::call::{Caller, Origin, Reply, Standing};
use crate::directory::Source;
use crate::sandbox::Event;
use crate::terminal;

#[derive(Args)]
pub struct Call {
    /// The tool's name, as served
    tool: String,
    /// Its arguments, as a JSON object; `-` reads them from standard input
    #[arg(default_value = "{}", value_name = "JSON")]
    arguments: String,
    /// Print MCP's whole result
    #[arg(long)]
    json: bool,
}

impl Call {
    pub async fn run(self, place: Place) -> Result<bool> {
        let text = if self.arguments == "-" {
            std::io::read_to_string(std::io::stdin())?
        } else {
            self.arguments
        };
        let arguments = serde_json::from_str(text.trim_start_matches('\u{feff}'));
        let arguments = arguments
            .context(r#"the arguments must be a JSON object, such as '{"text": "hello"}'"#)?;
        let host = place.load(Source::Directory).await?;
        warn_of_problems(&host.current());

        let (sender, mut events) = mpsc::channel(16);
        let origin = Origin {
            events: Some(sender),
            ..Origin::command_line(Caller::local(Standing::Operator))
        };
        // A plugin's logs reach the host's own log; only its progress needs showing.
        let show_progress = async {
            while let Some(event) = events.recv().await {
                if let Event::Progress { done, total, message } = event {
                    let total = total.map(|total| format!("/{total}")).unwrap_or_default();
                    terminal::say(
                        format!("progress: {done}{total} {}", message.unwrap_or_default())
                            .trim_end(),
                    );
                }
            }
        };
        let (reply, ()) =
            tokio::join!(host.call_tool(&self.tool, arguments, origin), show_progress);
        let Reply::Done(result) = reply? else {
            bail!("`{}` asks a question, which only an MCP client can answer", self.tool)
        };

        if self.json {
            print_json(&result)?;
        }
        for block in result.content.iter().filter(|_| !self.json) {
            match block {
                ContentBlock::Text(text) => print(for_people(&text.text)),
                other => print_json(&json!(other)),
            }?;
        }
        Ok(result.is_error != Some(true))
    }
}

/// JSON is spread out for a terminal. Anything else gets the text as it is.
fn for_people(text: &str) -> String {
    let is_terminal = std::io::IsTerminal::is_terminal(&std::io::stdout());
    let object = is_terminal
        .then(|| serde_json::from_str::<Value>(text).ok())
        .flatten()
        .filter(Value::is_object);
    object.map_or(text.into(), |object| format!("{object:#}"))
}
