//! The facts that the tools need from a vCon. Recordings and attachments are passed over unbuilt.

use serde::de::IgnoredAny;
use toolbay_sdk::Uuid;
use toolbay_sdk::prelude::*;
use toolbay_sdk::time::jiff::Timestamp;

use super::folder::Source;
use super::sentiment::{Sentiment, Stated, Unopened};
use super::skip::{Reason, Skip};
use crate::figures::Sum;
use crate::time::{Moment, Window};

/// The members of a vCon whose items have bodies.
pub const COMPONENTS: [&str; 3] = ["dialog", "analysis", "attachments"];

/// Finding the sentiment holds each analysis in turn, and one in a larger file could use up the
/// sandbox's memory, which would fail every call on the folder.
const MOST_WITH_SENTIMENT: u64 = 64 << 20;

#[derive(Debug)]
pub struct Vcon {
    pub uuid: Option<Uuid>,
    pub subject: Option<String>,
    /// From `created_at`, or failing that from the dialog that started first.
    pub time: Option<Moment>,
    pub dated_by_dialog: bool,
    /// In seconds, over the dialogs that state one.
    pub duration: Option<f64>,
    pub parties: Option<Vec<Party>>,
    pub media_types: Vec<String>,
    pub sentiment: Sentiment,
    /// It has a sentiment analysis with no score or label that can be read.
    pub unread_sentiment: bool,
    /// Its `group` holds whole vCons, and not just references to them.
    pub holds_others: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Party {
    name: Value,
    tel: Value,
    mailto: Value,
    sip: Value,
}

impl Party {
    /// Its name and addresses.
    fn identifiers(&self) -> impl Iterator<Item = &str> {
        [&self.name, &self.tel, &self.mailto, &self.sip].into_iter().filter_map(text)
    }
}

/// Redaction leaves placeholders in lists, and some writers put null for an empty list.
pub type List<T> = Option<Vec<Option<T>>>;

/// Scalars are `Value`s, so that one odd member makes one fact unknown and doesn't lose the file.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Outline<A> {
    vcon: Option<IgnoredAny>,
    uuid: Value,
    created_at: Value,
    subject: Value,
    parties: List<Party>,
    dialog: List<Dialog>,
    analysis: List<A>,
    attachments: Option<IgnoredAny>,
    group: List<Member>,
    #[serde(alias = "must_support")]
    critical: Option<Vec<String>>,
    payload: Option<IgnoredAny>,
    #[serde(alias = "signature")]
    signatures: Option<IgnoredAny>,
    ciphertext: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Dialog {
    start: Value,
    duration: Value,
    mediatype: Value,
    /// What early drafts call `mediatype`. Some files have both.
    mimetype: Value,
}

#[derive(Deserialize)]
struct Member {
    body: Option<IgnoredAny>,
}

impl<A> Outline<A> {
    /// Tells the forms of a vCon apart by their members, as the draft does.
    fn check(&self) -> Result<(), Skip> {
        let has_parts = self.parties.is_some()
            || self.dialog.is_some()
            || self.analysis.is_some()
            || self.attachments.is_some();
        if self.ciphertext.is_some() {
            Err(Reason::Encrypted.because("it is encrypted, and this plugin holds no keys"))
        } else if self.payload.is_some() && self.signatures.is_some() {
            Err(Reason::Signed.because("it is signed, and this plugin can't verify signatures"))
        } else if !(has_parts || self.vcon.is_some() && self.uuid.is_string()) {
            Err(Reason::NotAVcon.because("it has no parties, dialog, analysis or attachments"))
        } else if let Some(extension) = self.critical.iter().flatten().next() {
            // The draft forbids processing a vCon without the extensions that it calls critical.
            Err(Reason::CriticalExtension.because(format!("it needs the extension {extension:?}")))
        } else {
            Ok(())
        }
    }
}

impl Vcon {
    pub fn parse(source: &Source) -> Result<Self, Skip> {
        match source {
            Source::Streamed { size, .. } if *size > MOST_WITH_SENTIMENT => {
                Self::new::<Unopened>(source.parse()?)
            }
            _ => Self::new::<Stated>(source.parse()?),
        }
    }

    fn new<A: Into<Stated>>(outline: Outline<A>) -> Result<Self, Skip> {
        outline.check()?;

        let dialogs = || outline.dialog.iter().flatten().flatten();
        let moment = |value| text(value).and_then(Moment::parse);
        let created = moment(&outline.created_at);
        let time = created
            .or_else(|| dialogs().filter_map(|it| moment(&it.start)).min_by_key(|start| start.at));
        let durations = dialogs().map(|it| number(&it.duration).filter(|seconds| *seconds >= 0.0));
        let mut media_types: Vec<_> =
            dialogs().filter_map(|it| text(&it.mediatype).or(text(&it.mimetype))).collect();
        media_types.sort_unstable();
        media_types.dedup();
        let analyses = outline.analysis.into_iter().flatten().flatten();
        let stated: Vec<_> = analyses.filter_map(|it| it.into().0).collect();
        let sentiment = Sentiment::combine(&stated);

        Ok(Self {
            uuid: text(&outline.uuid).and_then(|uuid| uuid.trim().parse().ok()),
            subject: text(&outline.subject).map(Into::into),
            time,
            dated_by_dialog: created.is_none() && time.is_some(),
            duration: Sum::of(durations).total(),
            media_types: media_types.into_iter().map(Into::into).collect(),
            sentiment,
            unread_sentiment: !stated.is_empty() && sentiment == Sentiment::default(),
            holds_others: outline.group.iter().flatten().flatten().any(|it| it.body.is_some()),
            parties: (outline.parties)
                .map(|parties| parties.into_iter().map(Option::unwrap_or_default).collect()),
        })
    }

    /// Its time, if that is known and in the window.
    pub fn time_in(&self, window: Window) -> Option<Timestamp> {
        self.time.map(|time| time.at).filter(|at| window.contains(*at))
    }

    /// The names and addresses of all of its parties.
    pub fn party_identifiers(&self) -> impl Iterator<Item = &str> {
        self.parties.iter().flatten().flat_map(Party::identifiers)
    }

    /// What to call each party that has a name or an address.
    pub fn party_names(&self) -> impl Iterator<Item = &str> {
        self.parties.iter().flatten().filter_map(|party| party.identifiers().next())
    }
}

/// Whether a body with this `encoding` is bytes, such as a recording.
pub fn is_binary(encoding: &Value) -> bool {
    text(encoding).is_some_and(|encoding| encoding.starts_with("base64"))
}

fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// A number, even if it is in quotes.
pub(super) fn number(value: &Value) -> Option<f64> {
    value.as_f64().or_else(|| serde_json::from_str(value.as_str()?).ok())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::Scratch;

    #[test]
    fn the_sentiment_of_a_huge_file_is_reported_as_unread() {
        let analysis = json!([{ "body": 0.5, "type": "sentiment" }]);
        let scratch = Scratch::with([("a.json", json!({ "analysis": analysis }))]);
        for (size, score) in [(MOST_WITH_SENTIMENT, Some(0.5)), (MOST_WITH_SENTIMENT + 1, None)] {
            let vcon =
                Vcon::parse(&Source::Streamed { path: scratch.path("a.json"), size }).unwrap();
            assert_eq!((vcon.sentiment.score, vcon.unread_sentiment), (score, score.is_none()));
        }
    }
}
