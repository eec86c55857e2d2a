//! Which failures are worth another attempt, and after how long.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, SystemTime};

use super::Response;
use crate::Result;

const FIRST_BACKOFF: Duration = Duration::from_millis(200);
const LONGEST_BACKOFF: Duration = Duration::from_secs(5);

pub(super) fn is_idempotent(method: &str) -> bool {
    matches!(method, "GET" | "HEAD" | "PUT" | "DELETE" | "OPTIONS" | "TRACE")
}

/// How long to wait before trying again, if that could help.
pub(super) fn delay(outcome: &Result<Response>, retried: u32) -> Option<Duration> {
    match outcome {
        Ok(response) if matches!(response.status, 408 | 429 | 502..=504) => {
            let asked = response
                .headers
                .get("retry-after")
                .and_then(|value| retry_after(value, SystemTime::now()));
            Some(asked.unwrap_or_else(|| backoff(retried)))
        }
        Err(error) if matches!(error.code(), "timeout" | "unavailable") => Some(backoff(retried)),
        _ => None,
    }
}

fn retry_after(value: &str, now: SystemTime) -> Option<Duration> {
    match value.trim().parse() {
        Ok(seconds) => Some(Duration::from_secs(seconds)),
        Err(_) => {
            Some(httpdate::parse_http_date(value).ok()?.duration_since(now).unwrap_or_default())
        }
    }
}

/// Doubles each time, less up to a quarter, so that calls which failed together don't return together.
fn backoff(retried: u32) -> Duration {
    let full = FIRST_BACKOFF.saturating_mul(2u32.saturating_pow(retried)).min(LONGEST_BACKOFF);
    let random = RandomState::new().hash_one(retried) as u8;
    full - full * u32::from(random) / 1024
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_retry_after() {
        let now = SystemTime::UNIX_EPOCH + Duration::from_secs(60);
        for (value, seconds) in [
            ("7", Some(7)),
            ("Thu, 01 Jan 1970 00:01:30 GMT", Some(30)),
            ("Thu, 01 Jan 1970 00:00:30 GMT", Some(0)),
            ("-1", None),
            ("soon", None),
        ] {
            assert_eq!(retry_after(value, now), seconds.map(Duration::from_secs), "{value}");
        }
    }

    #[test]
    fn backoff_doubles_up_to_a_bound() {
        for (retried, millis) in
            [(0, 150..=200), (1, 300..=400), (2, 600..=800), (u32::MAX, 3750..=5000)]
        {
            assert!(millis.contains(&backoff(retried).as_millis()), "after {retried}");
        }
    }
}
