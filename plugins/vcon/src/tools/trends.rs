//! How metrics move over a range: each period's value, and the second half against the first.

use std::collections::BTreeMap;

use toolbay_sdk::prelude::*;
use toolbay_sdk::time::{Date, jiff};

use crate::figures::{Figures, round};
use crate::help;
use crate::read::{Coverage, Folder};
use crate::time::{GroupBy, Range, Window};

/// With fewer vCons than this behind a half, a change is too likely chance to advise on.
const ENOUGH_VCONS: u64 = 5;

/// A change smaller than this part of the first half's value is called steady.
const STEADY_WITHIN: f64 = 0.1;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// How far back from the end to look.
    #[serde(default)]
    period: Period,
    /// What to measure. Defaults to all.
    #[schemars(length(min = 1))]
    metrics: Option<Vec<Metric>>,
    /// The length of each step, in UTC. Weeks start on Monday.
    #[serde(default)]
    group_by: GroupBy,
    /// The last date or time to include, in ISO 8601. Defaults to now.
    end_date: Option<String>,
}

#[derive(Clone, Copy, Default, Deserialize, Serialize, JsonSchema)]
enum Period {
    #[serde(rename = "7d")]
    Week,
    #[default]
    #[serde(rename = "30d")]
    Month,
    #[serde(rename = "90d")]
    Quarter,
    #[serde(rename = "1y")]
    Year,
}

impl Period {
    fn days(self) -> i64 {
        match self {
            Self::Week => 7,
            Self::Month => 30,
            Self::Quarter => 90,
            Self::Year => 365,
        }
    }
}

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Metric {
    Volume,
    Sentiment,
    Duration,
    Parties,
}

impl Metric {
    const ALL: [Self; 4] = [Self::Volume, Self::Sentiment, Self::Duration, Self::Parties];

    fn measure(self, figures: &Figures) -> Measure {
        let sum = match self {
            Self::Volume => {
                return Measure { value: Some(figures.count as f64), vcons: figures.count };
            }
            Self::Sentiment => figures.sentiment,
            Self::Duration => figures.duration,
            Self::Parties => figures.parties,
        };
        Measure { value: sum.mean(), vcons: sum.known }
    }

    fn title(self) -> &'static str {
        match self {
            Self::Volume => "The number of conversations",
            Self::Sentiment => "Average sentiment",
            Self::Duration => "Average duration in seconds",
            Self::Parties => "The average number of parties",
        }
    }
}

#[derive(Serialize, JsonSchema)]
pub struct Trends {
    period: Period,
    range: Range,
    /// One for each metric.
    trends: Vec<Trend>,
    insights: Vec<String>,
    recommendations: Vec<String>,
    coverage: Coverage,
}

#[derive(Serialize, JsonSchema)]
struct Trend {
    metric: Metric,
    direction: Option<Direction>,
    first_half: Measure,
    second_half: Measure,
    /// The second half's value less the first's.
    change: Option<f64>,
    /// The periods that have a vCon, oldest first.
    points: Vec<Point>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
enum Direction {
    Rising,
    Steady,
    Falling,
}

#[derive(Clone, Copy, Serialize, JsonSchema)]
struct Measure {
    /// A count for volume, and otherwise an average.
    value: Option<f64>,
    /// How many vCons it rests on.
    vcons: u64,
}

#[derive(Serialize, JsonSchema)]
struct Point {
    /// Its first day.
    period: Date,
    #[serde(flatten)]
    measure: Measure,
}

impl Trend {
    fn new(
        metric: Metric,
        halves: &[Figures; 2],
        periods: &BTreeMap<jiff::civil::Date, Figures>,
    ) -> Self {
        let [first_half, second_half] = halves.each_ref().map(|half| metric.measure(half));
        let values = first_half.value.zip(second_half.value);
        let direction = values.map(|(first, second)| match second - first {
            change if change.abs() <= first.abs() * STEADY_WITHIN => Direction::Steady,
            change if change > 0.0 => Direction::Rising,
            _ => Direction::Falling,
        });
        let change = values.map(|(first, second)| round(second - first));
        let points = (periods.iter())
            .map(|(day, figures)| Point { period: Date(*day), measure: metric.measure(figures) })
            .collect();
        Self { metric, direction, first_half, second_half, change, points }
    }

    fn insight(&self) -> String {
        let title = self.metric.title();
        let values = self.first_half.value.zip(self.second_half.value);
        let Some(((first, second), direction)) = values.zip(self.direction) else {
            let (first, second) = (self.first_half.vcons, self.second_half.vcons);
            return format!(
                "{title} has no trend: vCons that state it number {first} in the first half and {second} in the second."
            );
        };
        let verb = match direction {
            Direction::Rising => "rose",
            Direction::Steady => "held steady",
            Direction::Falling => "fell",
        };
        format!("{title} {verb}, from {first} in the first half to {second} in the second.")
    }

    fn recommendation(&self) -> Option<String> {
        let (metric, direction) = (self.metric, self.direction?);
        if self.first_half.vcons.min(self.second_half.vcons) < ENOUGH_VCONS {
            let title = metric.title();
            return Some(format!(
                "{title} rests on fewer than {ENOUGH_VCONS} vCons in one half. Try another `period` or `end_date` before acting on it."
            ));
        }
        let advice = match (metric, direction) {
            (Metric::Volume, Direction::Rising) => "Search the busiest periods for a common cause.",
            (Metric::Volume, Direction::Falling) => {
                "Check that recent vCons are reaching the folder."
            }
            (Metric::Sentiment, Direction::Falling) => {
                "Review conversations from the periods with the lowest sentiment."
            }
            (Metric::Duration, Direction::Rising) => {
                "Review the longest recent conversations for what prolongs them."
            }
            (Metric::Parties, Direction::Rising) => {
                "Check recent conversations for transfers and escalations."
            }
            _ => return None,
        };
        Some(advice.into())
    }
}

/// Show how conversation volume, sentiment, duration and number of parties changed over the last
/// week, month, quarter or year, by comparing its two halves.
#[tool(read_only, idempotent, title = "Analyze conversation trends", help = help::trends())]
pub fn analyze_conversation_trends(
    args: Arguments,
    context: &AppContext,
) -> Result<Output<Trends>> {
    run(args, &Folder::granted(context)?)
}

fn run(args: Arguments, folder: &Folder) -> Result<Output<Trends>> {
    let window = Window::days_up_to(args.period.days(), args.end_date.as_deref())?;
    let (mut periods, mut halves) = (BTreeMap::<_, Figures>::new(), <[Figures; 2]>::default());
    let mut labels = BTreeMap::<_, u64>::new();
    let coverage = Coverage::scan(folder, |_, vcon, _| {
        let Some(at) = vcon.time_in(window) else { return };
        periods.entry(args.group_by.period(at)).or_default().add(vcon);
        halves[usize::from(window.in_second_half(at))].add(vcon);
        if let Some(label) = vcon.sentiment.label {
            *labels.entry(label).or_default() += 1;
        }
    });

    let metrics = args.metrics.as_deref().unwrap_or(&Metric::ALL);
    let wanted = Metric::ALL.into_iter().filter(|metric| metrics.contains(metric));
    let trends: Vec<_> = wanted.map(|metric| Trend::new(metric, &halves, &periods)).collect();
    let mut insights: Vec<_> = trends.iter().map(Trend::insight).collect();
    if metrics.contains(&Metric::Sentiment) && !labels.is_empty() {
        let counts: Vec<_> =
            labels.iter().map(|(label, count)| format!("{count} {}", label.name())).collect();
        insights.push(format!("Sentiment labels: {}.", counts.join(", ")));
    }

    let hint = periods.is_empty().then(|| coverage.advice());
    let mut output = Output::new(Trends {
        period: args.period,
        range: window.grouped(args.group_by),
        insights,
        recommendations: trends.iter().filter_map(Trend::recommendation).collect(),
        trends,
        coverage,
    });
    output.hint = hint;
    Ok(output)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{Scratch, arguments};

    #[test]
    fn compares_the_halves_and_advises_on_what_worsened() {
        let days = [("2025-03-02", 0.8); 5].into_iter().chain([("2025-03-06", -0.2); 5]);
        let scratch = Scratch::with(days.enumerate().map(|(index, (day, score))| {
            let analysis = json!([{ "type": "sentiment", "body": score }]);
            (format!("{index}.json"), json!({ "created_at": day, "analysis": analysis }))
        }));
        let args = arguments(json!({ "period": "7d", "end_date": "2025-03-07" }));
        let result = run(args, &scratch.folder()).unwrap().value;

        let found: Vec<_> = result.trends.iter().map(|it| (it.direction, it.change)).collect();
        let (steady, falling) = (Some(Direction::Steady), Some(Direction::Falling));
        assert_eq!(found, [(steady, Some(0.0)), (falling, Some(-1.0)), (None, None), (None, None)]);
        assert!(result.insights[1].contains("fell, from 0.8 in the first half to -0.2"));
        assert!(matches!(&result.recommendations[..], [one] if one.contains("lowest sentiment")));
    }
}
