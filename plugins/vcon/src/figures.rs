//! Running totals over vCons, in which an unknown value is left out and never counted as zero.

use crate::read::Vcon;

#[derive(Clone, Copy, Default)]
pub struct Sum {
    total: f64,
    /// How many values went into the total.
    pub known: u64,
}

impl Sum {
    pub fn of(values: impl IntoIterator<Item = Option<f64>>) -> Self {
        let mut sum = Self::default();
        values.into_iter().for_each(|value| sum.add(value));
        sum
    }

    fn add(&mut self, value: Option<f64>) {
        if let Some(value) = value {
            self.total += value;
            self.known += 1;
        }
    }

    pub fn total(self) -> Option<f64> {
        (self.known > 0).then(|| round(self.total))
    }

    pub fn mean(self) -> Option<f64> {
        (self.known > 0).then(|| round(self.total / self.known as f64))
    }
}

/// Three decimals keep milliseconds, and drop the noise of floating-point sums.
pub fn round(value: f64) -> f64 {
    (value * 1000.0).round() / 1000.0
}

#[derive(Default)]
pub struct Figures {
    pub count: u64,
    pub duration: Sum,
    pub parties: Sum,
    pub sentiment: Sum,
}

impl Figures {
    pub fn add(&mut self, vcon: &Vcon) {
        self.count += 1;
        self.duration.add(vcon.duration);
        self.parties.add(vcon.parties.as_ref().map(|parties| parties.len() as f64));
        self.sentiment.add(vcon.sentiment.score);
    }
}
