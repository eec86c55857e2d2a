//! Samples, their medians, and tables of them in Markdown.

use std::time::{Duration, Instant};

/// How long one turn of load lasts.
pub const WINDOW: Duration = Duration::from_millis(250);

#[derive(Default)]
pub struct Table {
    pub rows: Vec<(String, &'static str)>,
    pub columns: Vec<String>,
    samples: Vec<(usize, usize, f64)>,
}

pub fn timed<T>(work: impl FnOnce() -> T) -> Duration {
    let started = Instant::now();
    let outcome = work();
    let elapsed = started.elapsed();
    drop(outcome);
    elapsed
}

pub fn percentile<T: Copy + PartialOrd>(mut samples: Vec<T>, share: f64) -> Option<T> {
    samples.sort_by(|a, b| a.partial_cmp(b).unwrap());
    samples.get((samples.len() as f64 * share) as usize).copied()
}

/// Three significant digits.
pub fn figure(value: f64) -> String {
    let digits = 2 - value.max(0.01).log10().floor() as i32;
    format!(
        "{:.*}",
        digits.max(0) as usize,
        (value * 10f64.powi(digits)).round() / 10f64.powi(digits)
    )
}

fn place<T: PartialEq>(items: &mut Vec<T>, item: T) -> usize {
    items.iter().position(|it| *it == item).unwrap_or_else(|| {
        items.push(item);
        items.len() - 1
    })
}

impl Table {
    pub fn add(&mut self, row: &str, unit: &'static str, column: &str, value: f64) {
        self.samples.push((
            place(&mut self.rows, (row.into(), unit)),
            place(&mut self.columns, column.into()),
            value,
        ));
    }

    pub fn add_time(&mut self, row: &str, time: Duration) {
        self.add(row, "ms", "", time.as_secs_f64() * 1e3);
    }

    fn values(&self, row: usize, column: usize) -> impl Iterator<Item = f64> {
        self.samples.iter().filter(move |it| (it.0, it.1) == (row, column)).map(|it| it.2)
    }

    pub fn median(&self, row: usize, column: usize) -> Option<f64> {
        percentile(self.values(row, column).collect(), 0.5)
    }

    /// The median, over the rounds, of the first column as a multiple of this one.
    fn ratio(&self, row: usize, column: usize) -> Option<f64> {
        percentile(
            self.values(row, 0)
                .zip(self.values(row, column))
                .map(|(first, it)| first / it)
                .collect(),
            0.5,
        )
    }

    /// A column for each server. Beside each other's figure stands the first one's as a multiple of it.
    pub fn comparison(&self) -> String {
        let mut text = format!(
            "| Work | {} |\n|---|{}\n",
            self.columns.join(" | "),
            "---|".repeat(self.columns.len())
        );
        for (row, (name, unit)) in self.rows.iter().enumerate() {
            let cell = |column| match (self.median(row, column), self.ratio(row, column)) {
                (Some(value), Some(ratio)) if column > 0 => {
                    format!("{} ({ratio:.2}x)", figure(value))
                }
                (value, _) => value.map(figure).unwrap_or_default(),
            };
            text += &format!(
                "| {name}, {unit} | {} |\n",
                (0..self.columns.len()).map(cell).collect::<Vec<_>>().join(" | ")
            );
        }
        text
    }

    pub fn list(&self) -> String {
        let line = |(row, (name, unit)): (usize, &(String, &str))| {
            format!("| {name} | {} {unit} |\n", figure(self.median(row, 0).unwrap()))
        };
        format!(
            "| Work | Median |\n|---|---|\n{}",
            self.rows.iter().enumerate().map(line).collect::<String>()
        )
    }
}
