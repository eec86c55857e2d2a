//! Finding the files that a caller means. A file's name says nothing of its uuid, so all are read.

use std::collections::{BTreeMap, BTreeSet};

use toolbay_sdk::Uuid;
use toolbay_sdk::prelude::*;

use super::{Folder, Skipped};

/// A file that was asked for.
pub struct Selected {
    pub file: String,
    pub uuid: Option<Uuid>,
    /// It was asked for by its path, and not just by its uuid.
    pub named: bool,
    pub holds_others: bool,
}

pub struct Selection {
    /// Each file once, in the order asked for: uuids, then paths.
    pub found: Vec<Selected>,
    /// The uuids and paths that match no readable vCon.
    pub not_found: Vec<String>,
    /// The uuids asked for that several files have.
    pub repeated: BTreeMap<String, Vec<String>>,
    pub skipped: Skipped,
}

impl Selection {
    /// `files` are only compared with the paths of the scan, so none can lead outside it.
    pub fn find(folder: &Folder, uuids: &[Uuid], files: &[String], most: usize) -> Result<Self> {
        let asked = uuids.len() + files.len();
        if !(1..=most).contains(&asked) {
            return Err(Error::invalid_params(format!(
                "`uuids` and `files` name {asked} vCons, and must name from 1 to {most}."
            ))
            .with_hint(
                "Find them with search_vcons, and split a longer list over several calls.",
            ));
        }

        let mut holders: BTreeMap<_, _> = uuids.iter().map(|uuid| (*uuid, Vec::new())).collect();
        let paths: BTreeSet<_> = files.iter().map(String::as_str).collect();
        let mut matches = BTreeMap::new();
        let skipped = folder.scan(|file, vcon, _| {
            let holder = vcon.uuid.and_then(|uuid| holders.get_mut(&uuid));
            let named = paths.contains(file);
            if holder.is_some() || named {
                holder.into_iter().for_each(|files| files.push(file.to_owned()));
                let (uuid, holds_others) = (vcon.uuid, vcon.holds_others);
                matches.insert(
                    file.to_owned(),
                    Selected { file: file.into(), uuid, named, holds_others },
                );
            }
        });

        let absent = holders.iter().filter(|(_, files)| files.is_empty());
        let not_found = (absent.map(|(uuid, _)| uuid.to_string()))
            .chain(paths.into_iter().filter(|it| !matches.contains_key(*it)).map(Into::into))
            .collect();
        let in_order = uuids.iter().flat_map(|uuid| &holders[uuid]).chain(files);
        let found: Vec<_> = in_order.filter_map(|file| matches.remove(file)).collect();
        let shared = holders.into_iter().filter(|(_, files)| files.len() > 1);
        let repeated = shared.map(|(uuid, files)| (uuid.to_string(), files)).collect();
        Ok(Self { found, not_found, repeated, skipped })
    }

    /// Fails if a uuid could mean more than one file.
    pub fn unambiguous(self) -> Result<Self> {
        let Some((uuid, files)) = self.repeated.first_key_value() else { return Ok(self) };
        let message = format!("{} files have the uuid {uuid}, so it is ambiguous.", files.len());
        Err(Error::new("ambiguous_uuid", message)
            .with_details(json!({ "repeated": self.repeated }))
            .with_hint("Compare them with export_vcons_batch, then name those you mean in `files` and leave the uuid out."))
    }
}
