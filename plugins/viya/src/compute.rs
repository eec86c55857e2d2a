//! A session of the Compute service, which lasts no longer than the call.

use std::time::Duration;

use toolbay_sdk::prelude::*;

use crate::api::Viya;
use crate::collection::Items;

/// Kept back from the call's time, so that the session can be deleted before the host ends it.
const TIME_TO_DELETE: Duration = Duration::from_secs(3);
/// How soon Viya ends a session that couldn't be deleted, as when the client cancels the call.
const IDLE_SECONDS: u64 = 60;
const FIRST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// A SAS process on the server. Dropping this deletes it, and stops any job in it.
pub struct Session<'a> {
    viya: Viya<'a>,
    id: String,
}

#[derive(Deserialize)]
struct Created {
    id: String,
}

#[derive(Deserialize)]
struct ComputeContext {
    id: String,
    name: String,
}

/// A line of a job's log or listing.
#[derive(Deserialize)]
pub struct Line {
    pub line: String,
    #[serde(default)]
    pub r#type: String,
}

impl<'a> Session<'a> {
    pub fn start(viya: Viya<'a>, context_name: &str) -> Result<Self> {
        let work = viya.reserving(TIME_TO_DELETE);
        let context = find_context(work, context_name)?;
        let body = json!({
            "name": "toolbay",
            "attributes": { "sessionInactiveTimeout": IDLE_SECONDS },
        });
        let request = work.request("POST", &["compute", "contexts", &context, "sessions"]);
        let Created { id } = work.send(request.json(&body))?.json()?;
        Ok(Self { viya, id })
    }

    /// Starts a job, and returns its id.
    pub fn submit(&self, code: &str) -> Result<String> {
        let body = json!({ "code": code.lines().collect::<Vec<_>>() });
        let request = self.work().request("POST", &["compute", "sessions", &self.id, "jobs"]);
        let Created { id } = self.work().send(request.json(&body))?.json()?;
        Ok(id)
    }

    /// Waits for a job to end, and returns the state that it ended in.
    pub fn wait(&self, job: &str) -> Result<String> {
        let (work, mut pause, mut waited) = (self.work(), FIRST_PAUSE, Duration::ZERO);
        loop {
            let request = work.request("GET", &self.job_path(job, "state"));
            match work.send(request.header("accept", "text/plain")) {
                Ok(reply) => match reply.text().trim() {
                    end @ ("completed" | "warning" | "error" | "canceled" | "failed") => {
                        return Ok(end.into());
                    }
                    state => work.context.progress(waited.as_secs_f64(), None, Some(state)),
                },
                // The job runs on whether or not this poll was answered.
                Err(error) if matches!(error.code(), "unavailable" | "rate_limited") => {
                    work.context.log(Level::Warning, error);
                }
                Err(error) => return Err(error),
            }
            work.context.sleep(pause.min(work.time_left()));
            waited += pause;
            pause = LONGEST_PAUSE.min(pause * 2);
        }
    }

    /// The first `most` lines of a job's `log` or `listing`.
    pub fn lines(&self, job: &str, output: &str, most: usize) -> Result<Vec<Line>> {
        Items::new(self.work(), &self.job_path(job, output)).take(most).collect()
    }

    fn job_path<'p>(&'p self, job: &'p str, part: &'p str) -> [&'p str; 6] {
        ["compute", "sessions", &self.id, "jobs", job, part]
    }

    fn work(&self) -> Viya<'a> {
        self.viya.reserving(TIME_TO_DELETE)
    }
}

impl Drop for Session<'_> {
    fn drop(&mut self) {
        let Self { viya, id } = self;
        let request = viya.request("DELETE", &["compute", "sessions", id]);
        // The program's outcome matters more to the caller, so this failure goes to the log.
        if let Err(error) = viya.send(request.timeout(TIME_TO_DELETE)) {
            let message = format!("The compute session {id} is left to time out: {error}");
            viya.context.log(Level::Warning, message);
        }
    }
}

/// The id of the compute context with this name.
fn find_context(viya: Viya, name: &str) -> Result<String> {
    let mut others = Vec::new();
    for context in Items::<ComputeContext>::new(viya, &["compute", "contexts"]) {
        match context? {
            context if context.name == name => return Ok(context.id),
            context => others.push(context.name),
        }
    }
    Err(Error::not_found(format!("Viya has no compute context `{name}`."))
        .with_details(json!({ "contexts": others }))
        .with_hint("The operator must name one of `contexts` in the plugin's setting `sas`."))
}
