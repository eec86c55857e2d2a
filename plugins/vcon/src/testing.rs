//! A temporary folder of vCons, for tests.

use std::fmt::Display;
use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use tempfile::TempDir;
use toolbay_sdk::prelude::*;

use crate::read::Folder;

pub const A: &str = "aaaaaaaa-0000-8000-8000-000000000001";
pub const B: &str = "bbbbbbbb-0000-8000-8000-000000000002";

pub fn call(uuid: &str, subject: &str) -> Value {
    json!({ "uuid": uuid, "subject": subject, "parties": [], "dialog": [{ "body": "Hello" }] })
}

pub fn arguments<T: DeserializeOwned>(json: Value) -> T {
    serde_json::from_value(json).unwrap()
}

pub struct Scratch {
    dir: TempDir,
    pub context: AppContext,
}

impl Scratch {
    pub fn with(files: impl IntoIterator<Item = (impl AsRef<Path>, impl Display)>) -> Self {
        let scratch = Self { dir: TempDir::new().unwrap(), context: AppContext::for_test() };
        for (file, contents) in files {
            let path = scratch.path(file);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, contents.to_string()).unwrap();
        }
        scratch
    }

    pub fn path(&self, file: impl AsRef<Path>) -> PathBuf {
        self.dir.path().join(file)
    }

    pub fn folder(&self) -> Folder<'_> {
        Folder::at(self.dir.path(), &self.context).unwrap()
    }

    pub fn files(&self) -> Vec<String> {
        self.folder().files().map(|(file, _)| file).collect()
    }
}
