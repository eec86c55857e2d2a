//! Running a SAS program, and reporting what it wrote.

use toolbay_sdk::prelude::*;

use crate::api::Viya;
use crate::compute::{Line, Session};
use crate::{Settings, help};

/// How far into the log errors and warnings are looked for.
const SEARCHED_LINES: usize = 20_000;
const MOST_PROBLEMS: usize = 50;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Program {
    /// The SAS code to run.
    #[schemars(length(min = 1))]
    code: String,
    /// The most lines to return of the log, and of the listing.
    #[serde(default = "default_max_lines")]
    #[schemars(range(max = 2000))]
    max_lines: usize,
    /// Must be true, to show that the user wants the program run.
    #[serde(default)]
    confirm: bool,
}

fn default_max_lines() -> usize {
    200
}

#[derive(Serialize, JsonSchema)]
pub struct Report {
    /// How the job ended: `completed` or `warning`.
    state: String,
    /// The log's first errors and warnings, even those beyond `max_lines`.
    problems: Vec<String>,
    /// The SAS log.
    log: Excerpt,
    /// What the program's procedures printed.
    listing: Excerpt,
}

#[derive(Serialize, JsonSchema)]
struct Excerpt {
    /// The first lines.
    text: String,
    /// Whether there were more than `max_lines`.
    truncated: bool,
}

/// Run a SAS program in a new compute session on SAS Viya, and return its log and printed output.
#[tool(destructive, title = "Run a SAS program", help = help::run_sas_program())]
pub fn run_sas_program(args: Program, context: &AppContext) -> Result<Report> {
    if !args.confirm {
        return Err(Error::new("confirmation_required", "Nothing ran, as `confirm` is not true.")
            .with_hint("If the user wants this code run, call again with `confirm` set to true."));
    }
    let Settings { sas, .. } = context.settings()?;
    let session =
        Session::start(Viya::connect(context)?, &sas).map_err(|error| match error.code() {
            "timeout" => error.with_hint("Nothing ran. The operator can raise `limits.timeout`."),
            _ => error,
        })?;

    let report = run(&session, &args).map_err(|error| {
        let advice = match error.code() {
            "timeout" => "Do less at a time, or have the operator raise `limits.timeout`.",
            _ => error.hint().unwrap_or("Check that before running it again."),
        };
        let hint = format!("The program may have changed data already. {advice}");
        error.with_hint(hint)
    })?;
    if matches!(&*report.state, "completed" | "warning") {
        return Ok(report);
    }
    Err(Error::new("sas_error", format!("The program ended in the state `{}`.", report.state))
        .with_details(json!(report))
        .with_hint("Correct the first of `problems`. The steps before it have run."))
}

fn run(session: &Session, program: &Program) -> Result<Report> {
    let job = session.submit(&program.code)?;
    let state = session.wait(&job)?;
    let log = session.lines(&job, "log", SEARCHED_LINES)?;
    let listing = session.lines(&job, "listing", program.max_lines + 1)?;
    let problems = log.iter().filter(|line| matches!(&*line.r#type, "error" | "warning"));
    Ok(Report {
        state,
        problems: problems.take(MOST_PROBLEMS).map(|it| it.line.clone()).collect(),
        log: Excerpt::of(&log, program.max_lines),
        listing: Excerpt::of(&listing, program.max_lines),
    })
}

impl Excerpt {
    fn of(lines: &[Line], most: usize) -> Self {
        let kept: Vec<_> = lines.iter().take(most).map(|it| it.line.trim_end()).collect();
        Self { text: kept.join("\n"), truncated: lines.len() > most }
    }
}
