//! Web pages as Markdown. Which of them it may reach is the host's decision, hop by hop.

mod document;
mod help;
mod html;
mod page;
#[cfg(test)]
mod tests;

use toolbay_sdk::prelude::*;

use document::{Document, Format};
use page::Page;

plugin!(
    fetch_url,
    needs = [
        Need::host("https://*", "To read the public pages that the model asks for."),
        Need::host("http://*", "To read public pages that are served without TLS.").optional(),
    ]
);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Fetch {
    /// The whole address, such as `https://example.com/page`.
    url: String,
    /// How many characters to skip: the `next_start` of the previous result.
    #[serde(default)]
    start: usize,
    /// The most characters to return.
    #[serde(default = "default_max_chars")]
    #[schemars(range(min = 1, max = 100_000))]
    max_chars: usize,
}

fn default_max_chars() -> usize {
    20_000
}

#[derive(Serialize, JsonSchema)]
struct Fetched {
    /// The address that answered, after any redirects.
    url: String,
    /// The title of an HTML page that has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    /// How `content` relates to what the server sent.
    format: Format,
    /// Whether the HTML was too large or too deeply nested to convert to its end.
    incomplete: bool,
    #[serde(flatten)]
    page: Page,
}

/// Read a web page as Markdown, or a text or JSON file as it is. A long one comes in parts.
#[tool(read_only, idempotent, title = "Fetch a URL", help = help::fetch_url())]
fn fetch_url(args: Fetch, context: &AppContext) -> Result<Output<Fetched>> {
    let Document { url, title, format, incomplete, text } = Document::download(&args.url, context)?;
    let page = Page::cut(&text, args.start, args.max_chars)?;
    let hint = match page.next_start {
        Some(next) => Some(format!("There is more. Call again with `start` set to {next}.")),
        None if incomplete => Some("The page goes on, but no more of it can be converted.".into()),
        None if text.is_empty() && format == Format::Markdown => {
            Some("The page has no text. It may be drawn by scripts, which are not run.".into())
        }
        None => None,
    };
    let mut output = Output::new(Fetched { url, title, format, incomplete, page });
    output.hint = hint;
    Ok(output)
}
