//! Times as files and callers write them, and the UTC periods that they fall in.

use toolbay_sdk::prelude::*;
use toolbay_sdk::time::jiff::civil::{Date, Time};
use toolbay_sdk::time::jiff::fmt::temporal::Pieces;
use toolbay_sdk::time::jiff::tz::Offset;
use toolbay_sdk::time::jiff::{SignedDuration, Span, Timestamp};

/// An instant, and what its text left unsaid.
#[derive(Clone, Copy, Debug)]
pub struct Moment {
    pub at: Timestamp,
    pub assumed_utc: bool,
    whole_day: bool,
}

impl Moment {
    /// Reads ISO 8601 alone: `01/02/2025` could be either of two days.
    pub fn parse(text: &str) -> Option<Self> {
        let pieces = Pieces::parse(text.trim()).ok()?;
        let (time, offset) = (pieces.time(), pieces.to_numeric_offset());
        let clock = pieces.date().to_datetime(time.unwrap_or(Time::midnight()));
        let at = offset.unwrap_or(Offset::UTC).to_timestamp(clock).ok()?;
        Some(Self { at, assumed_utc: offset.is_none(), whole_day: time.is_none() })
    }

    fn argument(name: &str, text: &str) -> Result<Self> {
        Self::parse(text).ok_or_else(|| {
            Error::invalid_params(format!("`{name}` is {text:?}, which is not an ISO 8601 date."))
                .with_hint("Write it like 2025-03-01 or 2025-03-01T09:30:00Z.")
        })
    }
}

/// A stretch of time that includes both of its ends.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub start: Timestamp,
    pub end: Timestamp,
}

impl Window {
    /// An end that is left out is open.
    pub fn between(start_date: Option<&str>, end_date: Option<&str>) -> Result<Self> {
        let end = end_date.map(|end| Self::days_up_to(0, Some(end))).transpose()?;
        Self { start: Timestamp::MIN, end: end.map_or(Timestamp::MAX, |it| it.end) }
            .starting(start_date)
    }

    /// The `days` that lead up to `end_date`, or to now. A date with no time counts in full.
    pub fn days_up_to(days: i64, end_date: Option<&str>) -> Result<Self> {
        let end = end_date.map(|text| Moment::argument("end_date", text)).transpose()?;
        let shift = |at: Timestamp, by: SignedDuration| {
            at.checked_add(by).map_err(|error| {
                Error::invalid_params(format!("`end_date` is out of range: {error}."))
                    .with_hint("Give a date nearer to the present.")
            })
        };
        let (edge, end) = match end {
            Some(Moment { at, whole_day: true, .. }) => {
                let midnight = shift(at, SignedDuration::from_hours(24))?;
                (midnight, shift(midnight, SignedDuration::from_nanos(-1))?)
            }
            instant => {
                let at = instant.map_or_else(Timestamp::now, |it| it.at);
                (at, at)
            }
        };
        Ok(Self { start: shift(edge, SignedDuration::from_hours(-24 * days))?, end })
    }

    /// Moves the start to `start_date`, if there is one.
    pub fn starting(self, start_date: Option<&str>) -> Result<Self> {
        let Some(text) = start_date else { return Ok(self) };
        let (start, end) = (Moment::argument("start_date", text)?.at, self.end);
        if start > end {
            return Err(Error::invalid_params(format!(
                "`start_date` ({start}) is after the end of the range ({end})."
            ))
            .with_hint("Give an earlier `start_date` or a later `end_date`."));
        }
        Ok(Self { start, end })
    }

    pub fn contains(self, at: Timestamp) -> bool {
        (self.start..=self.end).contains(&at)
    }

    pub fn in_second_half(self, at: Timestamp) -> bool {
        at.duration_since(self.start) > self.end.duration_since(at)
    }

    pub fn grouped(self, group_by: GroupBy) -> Range {
        Range { start: self.start.into(), end: self.end.into(), group_by }
    }
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Range {
    start: toolbay_sdk::time::Timestamp,
    end: toolbay_sdk::time::Timestamp,
    group_by: GroupBy,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum GroupBy {
    #[default]
    Day,
    Week,
    Month,
}

impl GroupBy {
    /// The first day of the period that holds `at`.
    pub fn period(self, at: Timestamp) -> Date {
        let day = Offset::UTC.to_datetime(at).date();
        match self {
            Self::Day => day,
            Self::Week => {
                day.saturating_sub(Span::new().days(day.weekday().to_monday_zero_offset()))
            }
            Self::Month => day.first_of_month(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_are_in_utc_and_weeks_start_on_monday() {
        for (time, group_by, period) in [
            ("2025-03-02T21:30:00-05:00", GroupBy::Day, "2025-03-03"),
            ("2025-03-02 23:59:59.999999", GroupBy::Week, "2025-02-24"),
            ("2025-03-03", GroupBy::Week, "2025-03-03"),
            ("2026-01-01T12:00:00Z", GroupBy::Week, "2025-12-29"),
            ("2025-03-01T00:30:00+01:00", GroupBy::Month, "2025-02-01"),
        ] {
            assert_eq!(group_by.period(Moment::parse(time).unwrap().at).to_string(), period);
        }
    }

    #[test]
    fn an_end_with_no_time_counts_the_whole_day() {
        let week = Window::days_up_to(7, Some("2025-03-07")).unwrap();
        assert_eq!(week.start.to_string(), "2025-03-01T00:00:00Z");
        assert_eq!(week.end.to_string(), "2025-03-07T23:59:59.999999999Z");
    }

    #[test]
    fn refuses_ambiguous_impossible_and_reversed_dates() {
        for (start, end, blamed) in [
            ("01/02/2025", "2025-03-01", "`start_date`"),
            ("2025-01-01", "2025-02-30", "`end_date`"),
            ("2025-01-01", "9999-12-30", "`end_date`"),
            ("2025-03-02", "2025-03-01", "after the end"),
        ] {
            let error = Window::between(Some(start), Some(end)).unwrap_err();
            assert_eq!(error.code(), "invalid_params");
            assert!(error.message().contains(blamed), "{error}");
        }
    }
}
