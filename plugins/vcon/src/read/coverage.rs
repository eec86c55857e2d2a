//! What an answer rests on: how much of the folder was read, and what had to be assumed.

use std::collections::HashSet;

use toolbay_sdk::prelude::*;
use toolbay_sdk::time::Timestamp;

use super::{Folder, Skipped, Source, Vcon};

/// The whole folder, whatever range or filter was asked for.
#[derive(Debug, Default, Serialize, JsonSchema)]
pub struct Coverage {
    /// Files read as vCons.
    vcons: u64,
    earliest: Option<Timestamp>,
    latest: Option<Timestamp>,
    /// vCons with no readable time, which are in no date range.
    undated: u64,
    /// vCons with no readable `created_at`, dated by their first dialog.
    dated_by_dialog: u64,
    /// vCons whose time has no zone.
    assumed_utc: u64,
    without_uuid: u64,
    /// vCons with the uuid of an earlier file. Each file is counted.
    repeated_uuids: u64,
    /// vCons whose sentiment analysis has no readable score or label.
    unread_sentiment: u64,
    skipped: Skipped,
}

impl Coverage {
    /// Scans the folder, taking stock on the way.
    pub fn scan(folder: &Folder, mut visit: impl FnMut(&str, &Vcon, &Source)) -> Self {
        let (mut coverage, mut uuids) = (Self::default(), HashSet::new());
        coverage.skipped = folder.scan(|file, vcon, source| {
            coverage.add(&vcon);
            coverage.repeated_uuids += u64::from(vcon.uuid.is_some_and(|it| !uuids.insert(it)));
            visit(file, &vcon, source);
        });
        coverage
    }

    fn add(&mut self, vcon: &Vcon) {
        self.vcons += 1;
        self.dated_by_dialog += u64::from(vcon.dated_by_dialog);
        self.without_uuid += u64::from(vcon.uuid.is_none());
        self.unread_sentiment += u64::from(vcon.unread_sentiment);
        let Some(time) = vcon.time else {
            self.undated += 1;
            return;
        };
        let at = Timestamp(time.at);
        self.assumed_utc += u64::from(time.assumed_utc);
        self.earliest = Some(self.earliest.map_or(at, |earliest| earliest.min(at)));
        self.latest = self.latest.max(Some(at));
    }

    /// What to try when a call matched nothing.
    pub fn advice(&self) -> String {
        match (self.earliest.zip(self.latest), self.vcons) {
            (Some((earliest, latest)), _) => format!(
                "No vCon matches. Those in the folder date from {} to {}.",
                *earliest, *latest
            ),
            (None, 0) => "The folder has no vCon that can be read. See `coverage.skipped`.".into(),
            (None, _) => "No vCon matches, and none has a date. Search with no dates.".into(),
        }
    }
}
