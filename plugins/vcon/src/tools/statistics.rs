//! Counts and averages for each period of a range.

use std::collections::BTreeMap;

use toolbay_sdk::prelude::*;
use toolbay_sdk::time::Date;

use crate::figures::Figures;
use crate::help;
use crate::read::{Coverage, Folder};
use crate::time::{GroupBy, Range, Window};

const DEFAULT_DAYS: i64 = 30;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// The first date or time to count, in ISO 8601. If left out, 30 days before the end.
    start_date: Option<String>,
    /// The last date or time to count, in ISO 8601. Defaults to now.
    end_date: Option<String>,
    /// The length of each period, in UTC. Weeks start on Monday.
    #[serde(default)]
    group_by: GroupBy,
}

#[derive(Serialize, JsonSchema)]
pub struct Statistics {
    /// The periods that have a vCon, oldest first.
    statistics: Vec<Period>,
    /// The same figures for the whole range.
    totals: Summary,
    period: Range,
    coverage: Coverage,
}

#[derive(Serialize, JsonSchema)]
struct Period {
    /// Its first day.
    period: Date,
    #[serde(flatten)]
    summary: Summary,
}

#[derive(Serialize, JsonSchema)]
struct Summary {
    count: u64,
    /// How many of them state a duration.
    with_duration: u64,
    total_duration_seconds: Option<f64>,
    average_duration_seconds: Option<f64>,
    average_parties: Option<f64>,
    /// How many of them have a sentiment score.
    with_sentiment: u64,
    average_sentiment: Option<f64>,
}

impl From<Figures> for Summary {
    fn from(Figures { count, duration, parties, sentiment }: Figures) -> Self {
        Self {
            count,
            with_duration: duration.known,
            total_duration_seconds: duration.total(),
            average_duration_seconds: duration.mean(),
            average_parties: parties.mean(),
            with_sentiment: sentiment.known,
            average_sentiment: sentiment.mean(),
        }
    }
}

/// Count the conversations (vCons) in a date range by day, week or month, with their average
/// duration, parties and sentiment. A figure that no vCon states is null.
#[tool(read_only, idempotent, title = "Get vCon statistics", help = help::statistics())]
pub fn get_vcon_statistics(args: Arguments, context: &AppContext) -> Result<Output<Statistics>> {
    run(args, &Folder::granted(context)?)
}

fn run(args: Arguments, folder: &Folder) -> Result<Output<Statistics>> {
    let window = Window::days_up_to(DEFAULT_DAYS, args.end_date.as_deref())?
        .starting(args.start_date.as_deref())?;
    let (mut periods, mut totals) = (BTreeMap::<_, Figures>::new(), Figures::default());
    let coverage = Coverage::scan(folder, |_, vcon, _| {
        if let Some(at) = vcon.time_in(window) {
            periods.entry(args.group_by.period(at)).or_default().add(vcon);
            totals.add(vcon);
        }
    });

    let hint = periods.is_empty().then(|| coverage.advice());
    let statistics = (periods.into_iter())
        .map(|(first_day, figures)| Period { period: first_day.into(), summary: figures.into() })
        .collect();
    let period = window.grouped(args.group_by);
    let mut output =
        Output::new(Statistics { statistics, totals: totals.into(), period, coverage });
    output.hint = hint;
    Ok(output)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Scratch, arguments};

    #[test]
    fn unknown_values_stay_out_of_averages() {
        let scratch = Scratch::with([
            ("a.json", json!({ "created_at": "2025-03-01", "dialog": [{ "duration": 0 }] })),
            ("b.json", json!({ "created_at": "2025-03-01", "dialog": [{ "duration": "9" }] })),
            ("c.json", json!({ "created_at": "2025-03-01", "dialog": [{ "duration": -1 }, null] })),
            ("d.json", json!({ "created_at": "01/03/2025", "dialog": [{ "duration": 100 }] })),
        ]);
        let output = run(arguments(json!({ "end_date": "2025-03-01" })), &scratch.folder());
        let Statistics { totals, coverage, .. } = output.unwrap().value;
        assert_eq!((totals.count, totals.with_duration), (3, 2));
        assert_eq!(totals.average_duration_seconds, Some(4.5));
        assert_eq!((totals.average_parties, totals.average_sentiment), (None, None));
        assert_eq!(json!(coverage)["undated"], 1);
    }
}
