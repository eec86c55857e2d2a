//! Sentiment. The draft leaves an analysis's body to its vendor, so this reads the common shapes.

use serde_json::value::RawValue;
use toolbay_sdk::prelude::*;

use super::vcon::number;
use crate::figures::Sum;

/// Where vendors put their verdict, the most specific first.
const MEMBERS: [&str; 7] =
    ["overall", "overall_sentiment", "sentiment_score", "sentiment", "compound", "score", "label"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Label {
    Positive,
    Neutral,
    Negative,
    Mixed,
}

impl Label {
    pub fn name(self) -> &'static str {
        match self {
            Self::Positive => "positive",
            Self::Neutral => "neutral",
            Self::Negative => "negative",
            Self::Mixed => "mixed",
        }
    }

    fn parse(word: &str) -> Option<Self> {
        [Self::Positive, Self::Neutral, Self::Negative, Self::Mixed]
            .into_iter()
            .find(|label| word.trim().eq_ignore_ascii_case(label.name()))
    }
}

/// A label is never turned into a score, since no number is the right one for it.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Sentiment {
    pub score: Option<f64>,
    pub label: Option<Label>,
}

impl Sentiment {
    /// The mean of the scores. Labels that disagree are mixed.
    pub fn combine(all: &[Self]) -> Self {
        let labels = all.iter().filter_map(|it| it.label);
        Self {
            score: Sum::of(all.iter().map(|it| it.score)).mean(),
            label: labels.reduce(|a, b| if a == b { a } else { Label::Mixed }),
        }
    }

    fn read(body: &Value) -> Self {
        match body {
            Value::String(text) => match serde_json::from_str(text) {
                Ok(json) => Self::read(&json),
                Err(_) => Self { score: None, label: Label::parse(text) },
            },
            Value::Array(parts) => Self::combine(&parts.iter().map(Self::read).collect::<Vec<_>>()),
            Value::Object(members) => {
                let found: Vec<_> =
                    MEMBERS.iter().filter_map(|it| members.get(*it)).map(Self::read).collect();
                let label = found.iter().find_map(|it| it.label);
                // A high number beside "negative" is a classifier's confidence, not a sentiment.
                let agrees = |score: &f64| label != Some(Label::Negative) || *score <= 0.5;
                Self { score: found.iter().find_map(|it| it.score).filter(agrees), label }
            }
            other => Self { score: number(other), label: None },
        }
    }
}

/// An analysis, cut down as it is parsed to the sentiment that it states, if it is of that type.
#[derive(Default, Deserialize)]
#[serde(from = "Analysis")]
pub struct Stated(pub Option<Sentiment>);

#[derive(Deserialize)]
struct Analysis {
    #[serde(rename = "type", default)]
    kind: Value,
    // Kept as text, since `type` may come after it, and most bodies are long transcripts.
    body: Option<Box<RawValue>>,
}

impl From<Analysis> for Stated {
    fn from(Analysis { kind, body }: Analysis) -> Self {
        let is_sentiment = kind.as_str().is_some_and(|it| it.to_lowercase().contains("sentiment"));
        Self(is_sentiment.then(|| {
            let body = body.and_then(|body| serde_json::from_str(body.get()).ok());
            Sentiment::read(&body.unwrap_or_default())
        }))
    }
}

/// An analysis whose body is passed over, as it might not fit in memory.
#[derive(Default, Deserialize)]
pub struct Unopened {
    #[serde(rename = "type", default)]
    kind: Value,
}

impl From<Unopened> for Stated {
    fn from(Unopened { kind }: Unopened) -> Self {
        Analysis { kind, body: None }.into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_vendors_write_and_guesses_nothing() {
        for (body, score, label) in [
            (json!(-0.25), Some(-0.25), None),
            (json!(r#"{"overall": 0.74, "positive": 4}"#), Some(0.74), None),
            (json!({ "sentiment": { "score": "0" } }), Some(0.0), None),
            (json!("Positive"), None, Some(Label::Positive)),
            (json!({ "label": "negative", "score": -0.6 }), Some(-0.6), Some(Label::Negative)),
            (json!({ "label": "NEGATIVE", "score": 0.98 }), None, Some(Label::Negative)),
            (json!([{ "score": 1 }, { "score": 0 }, {}]), Some(0.5), None),
            (json!(["positive", "negative"]), None, Some(Label::Mixed)),
            (json!("not positive at all"), None, None),
        ] {
            assert_eq!(Sentiment::read(&body), Sentiment { score, label }, "{body}");
        }
    }
}
