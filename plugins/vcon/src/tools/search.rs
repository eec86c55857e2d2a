//! Finding vCons by their words, parties and dates.

use std::cmp::Reverse;

use serde_json::value::RawValue;
use toolbay_sdk::Uuid;
use toolbay_sdk::prelude::*;
use toolbay_sdk::time::Timestamp;
use unicode_normalization::UnicodeNormalization;

use crate::help;
use crate::read::{Coverage, Folder, List, Source, Vcon, is_binary};
use crate::time::Window;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// Words that must all be in the subject, parties, uuid, messages or analyses, in any case.
    query: Option<String>,
    /// Part of one party's name, telephone number or address.
    party: Option<String>,
    /// The first date or time to include, in ISO 8601.
    start_date: Option<String>,
    /// The last date or time to include, in ISO 8601.
    end_date: Option<String>,
    /// The most vCons to return.
    #[serde(default = "default_limit")]
    #[schemars(range(min = 1, max = 1000))]
    limit: usize,
    /// How many matches to pass over: the `next_offset` of the previous result.
    #[serde(default)]
    offset: usize,
}

fn default_limit() -> usize {
    20
}

#[derive(Serialize, JsonSchema)]
pub struct Found {
    /// How many are in `results`.
    count: usize,
    /// How many match in all.
    total_count: usize,
    /// Newest first, with undated ones last.
    results: Vec<Summary>,
    next_offset: Option<usize>,
    /// vCons that didn't match, but whose messages and analyses could not be searched.
    partly_searched: u64,
    coverage: Coverage,
}

#[derive(Serialize, JsonSchema)]
struct Summary {
    uuid: Option<Uuid>,
    /// Its path in the folder.
    file: String,
    created_at: Option<Timestamp>,
    subject: Option<String>,
    parties: Vec<String>,
    duration_seconds: Option<f64>,
    sentiment: Option<f64>,
    media_types: Vec<String>,
}

impl Summary {
    fn new(file: String, vcon: Vcon) -> Self {
        Self {
            uuid: vcon.uuid,
            file,
            created_at: vcon.time.map(|time| time.at.into()),
            parties: vcon.party_names().map(Into::into).collect(),
            subject: vcon.subject,
            duration_seconds: vcon.duration,
            sentiment: vcon.sentiment.score,
            media_types: vcon.media_types,
        }
    }
}

/// Find conversations (vCons) by words, party or date, newest first. Returns each one's uuid and
/// file, for exporting or deleting it. With no arguments, lists the latest.
#[tool(read_only, idempotent, title = "Search vCons", help = help::search())]
pub fn search_vcons(args: Arguments, context: &AppContext) -> Result<Output<Found>> {
    run(args, &Folder::granted(context)?)
}

fn run(args: Arguments, folder: &Folder) -> Result<Output<Found>> {
    let window = Window::between(args.start_date.as_deref(), args.end_date.as_deref())?;
    let any_time = args.start_date.is_none() && args.end_date.is_none();
    let query = fold(&args.query.unwrap_or_default());
    let party = args.party.as_deref().map(fold);

    // Only a key is kept for each match, so that a broad search of a large folder stays small.
    let (mut matches, mut partly_searched) = (Vec::new(), 0);
    let coverage = Coverage::scan(folder, |file, vcon, source| {
        let in_time = any_time || vcon.time_in(window).is_some();
        if in_time && party.as_ref().is_none_or(|party| has_party(vcon, party)) {
            match has_words(vcon, source, &query) {
                Some(true) => matches.push((Reverse(vcon.time.map(|it| it.at)), file.to_owned())),
                Some(false) => {}
                None => partly_searched += 1,
            }
        }
    });
    matches.sort_unstable();

    let total_count = matches.len();
    let results = (matches.into_iter().skip(args.offset).take(args.limit))
        .map(|(_, file)| folder.read_again(&file).map(|(vcon, _)| Summary::new(file, vcon)))
        .collect::<Result<Vec<_>>>()?;
    let count = results.len();
    let next_offset = Some(args.offset + count).filter(|next| *next < total_count);
    let hint = (total_count == 0).then(|| coverage.advice());
    let mut output =
        Output::new(Found { count, total_count, results, next_offset, partly_searched, coverage });
    output.hint = hint;
    Ok(output)
}

/// Makes letter case alike, and the two ways to write an accent.
fn fold(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.to_lowercase().nfc().collect() }
}

fn has_party(vcon: &Vcon, folded: &str) -> bool {
    (vcon.party_identifiers().map(fold))
        .any(|it| folded.split_whitespace().all(|word| it.contains(word)))
}

/// `None` where the answer depends on text that can't be searched.
fn has_words(vcon: &Vcon, source: &Source, folded: &str) -> Option<bool> {
    let mut missing = Missing(folded.split_whitespace().collect());
    let uuid = vcon.uuid.map(|uuid| uuid.to_string());
    (vcon.party_identifiers().chain(vcon.subject.as_deref()).chain(uuid.as_deref()))
        .for_each(|text| missing.look_in(text));
    if missing.0.is_empty() {
        return Some(true);
    }

    let Source::Held(json) = source else { return None };
    let Parts { dialog, analysis } = serde_json::from_str(json).ok()?;
    for Part { body, encoding } in dialog.into_iter().chain(analysis).flatten().flatten() {
        let Some(body) = body.filter(|_| !is_binary(&encoding)) else { continue };
        let mut body: Value = serde_json::from_str(body.get()).ok()?;
        if encoding == "json"
            && let Some(Ok(inner)) = body.as_str().map(serde_json::from_str)
        {
            body = inner;
        }
        missing.look_through(&body);
    }
    Some(missing.0.is_empty())
}

#[derive(Deserialize)]
struct Parts<'a> {
    #[serde(borrow)]
    dialog: List<Part<'a>>,
    #[serde(borrow)]
    analysis: List<Part<'a>>,
}

#[derive(Deserialize)]
struct Part<'a> {
    #[serde(borrow)]
    body: Option<&'a RawValue>,
    #[serde(default)]
    encoding: Value,
}

/// The words of a query that have not been seen yet.
struct Missing<'a>(Vec<&'a str>);

impl Missing<'_> {
    fn look_in(&mut self, text: &str) {
        if !self.0.is_empty() {
            let text = fold(text);
            self.0.retain(|word| !text.contains(word));
        }
    }

    /// Looks at values alone, or a word such as "speaker" would match every transcript.
    fn look_through(&mut self, body: &Value) {
        match body {
            Value::String(text) => self.look_in(text),
            Value::Array(items) => items.iter().for_each(|it| self.look_through(it)),
            Value::Object(members) => members.values().for_each(|it| self.look_through(it)),
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Scratch, arguments};

    #[test]
    fn filters_orders_and_pages() {
        let scratch = Scratch::with([
            (
                "old.json",
                r#"{"created_at": "2025-03-01", "subject": "Refund", "parties": [{"name": "Åse Berg"}]}"#,
            ),
            (
                "new.json",
                r#"{"created_at": "2025-03-02", "dialog": [{"body": "A r\u0065fund for \u00c5se"}]}"#,
            ),
            (
                "undated.json",
                r#"{"analysis": [{"encoding": "json", "body": "{\"topic\": \"refund\"}"}]}"#,
            ),
            ("voice.json", r#"{"dialog": [{"encoding": "base64url", "body": "refund"}]}"#),
        ]);
        for (args, files, next_offset) in [
            (json!({ "query": "REFUND" }), &["new.json", "old.json", "undated.json"][..], None),
            (json!({ "query": "åse refund" }), &["new.json", "old.json"], None),
            (json!({ "query": "topic" }), &[], None),
            (json!({ "party": "åse" }), &["old.json"], None),
            (json!({ "party": "berg A\u{30a}se" }), &["old.json"], None),
            (json!({ "end_date": "2025-03-01" }), &["old.json"], None),
            (json!({ "offset": 1, "limit": 2 }), &["old.json", "undated.json"], Some(3)),
            (json!({ "offset": 9 }), &[], None),
        ] {
            let found = run(arguments(args.clone()), &scratch.folder()).unwrap().value;
            assert_eq!(
                found.results.iter().map(|it| &it.file).collect::<Vec<_>>(),
                files,
                "{args}"
            );
            assert_eq!(found.next_offset, next_offset, "{args}");
        }
    }
}
