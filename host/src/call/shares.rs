//! Fair shares: each signed-in caller's rate, and its calls in flight.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::json;

use super::{Caller, Snapshot, Standing};
use crate::config::Rate;
use crate::failure::Failure;

#[derive(Default)]
pub struct Shares(Mutex<HashMap<Arc<str>, Share>>);

struct Share {
    in_flight: usize,
    /// When the caller's allowance is whole again.
    whole_at: Instant,
}

/// One call in flight.
pub struct InFlight<'a>(&'a Shares, Arc<str>);

impl Shares {
    /// Refuses at once, and never queues: a waiting call would still take room from others.
    pub async fn admit(
        &self,
        caller: &Caller,
        snapshot: &Snapshot,
    ) -> Result<Option<InFlight<'_>>, Failure> {
        if caller.standing != Standing::SignedIn {
            return Ok(None);
        }
        let (subject, limits) = (&caller.subject, snapshot.contents.config.limits);
        let (most, rate) = (limits.caller_concurrency, limits.caller_rate);
        let in_flight = self.with(subject, |share| {
            share.in_flight += 1;
            share.in_flight
        });
        let admitted = InFlight(self, subject.clone());
        if in_flight > most {
            return Err(refusal(
                format!("You have {most} calls in flight, which is your limit."),
                Duration::from_secs(1),
            ));
        }
        // Where replicas can't reach their store, each counts for itself.
        let shared = Box::pin(snapshot.contents.services.store.throttle(subject, rate)).await;
        let wait = shared
            .unwrap_or_else(|| self.with(subject, |share| share.throttle(rate, Instant::now())));
        if !wait.is_zero() {
            let period = humantime::format_duration(rate.period);
            return Err(refusal(
                format!("You have used your {} calls in {period}.", rate.calls),
                wait,
            ));
        }
        Ok(Some(admitted))
    }

    fn with<T>(&self, subject: &Arc<str>, change: impl FnOnce(&mut Share) -> T) -> T {
        let (mut shares, now) = (self.0.lock(), Instant::now());
        if shares.len() == shares.capacity() {
            shares.retain(|_, share| share.in_flight > 0 || share.whole_at > now);
            let kept = shares.len();
            shares.reserve(kept + 1);
        }
        change(shares.entry(subject.clone()).or_insert(Share { in_flight: 0, whole_at: now }))
    }
}

impl Share {
    /// The generic cell rate algorithm: how long to wait, or zero if the call is admitted.
    fn throttle(&mut self, rate: Rate, now: Instant) -> Duration {
        let whole_at = self.whole_at.max(now) + rate.period / rate.calls;
        let wait = (whole_at - now).saturating_sub(rate.period);
        if wait.is_zero() {
            self.whole_at = whole_at;
        }
        wait
    }
}

impl Drop for InFlight<'_> {
    fn drop(&mut self) {
        self.0.with(&self.1, |share| share.in_flight -= 1);
    }
}

fn refusal(message: String, wait: Duration) -> Failure {
    let milliseconds = wait.as_micros().div_ceil(1000) as u64;
    let hint = format!(
        "Try again in {}.",
        humantime::format_duration(Duration::from_millis(milliseconds))
    );
    Failure::new("rate_limited", message)
        .details(json!({ "retry_after_ms": milliseconds }))
        .hint(hint)
}

#[cfg(test)]
#[test]
fn a_whole_allowance_may_come_at_once_and_then_refills_evenly() {
    let (start, rate) = (Instant::now(), Rate { calls: 2, period: Duration::from_secs(10) });
    let mut share = Share { in_flight: 0, whole_at: start };
    for (at, wait) in [(0, 0), (0, 0), (0, 5), (4, 1), (5, 0), (5, 5), (60, 0), (60, 0), (60, 5)] {
        assert_eq!(
            share.throttle(rate, start + Duration::from_secs(at)).as_secs(),
            wait,
            "at {at} s"
        );
    }
}
