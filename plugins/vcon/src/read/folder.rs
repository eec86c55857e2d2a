//! Walking the folder, and opening its files.

use std::fs::{self, File};
use std::io::{self, BufReader, Read};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::de::DeserializeOwned;
use toolbay_sdk::prelude::*;
use walkdir::{DirEntry, WalkDir};

use super::skip::{Reason, Skip, Skipped};
use super::vcon::Vcon;

/// Where the operator's folder is in the sandbox.
pub const ROOT: &str = "/vcons";

/// Parsing from memory is the faster way, so only a file of this size or more is streamed.
const MOST_HELD: usize = 8 << 20;

/// Each read is a call to the host, so this is enough to get most files in one.
const READ_SIZE: usize = 64 << 10;

const FILES_PER_REPORT: usize = 5000;

pub struct Folder<'a> {
    root: PathBuf,
    pub context: &'a AppContext,
}

impl<'a> Folder<'a> {
    pub fn granted(context: &'a AppContext) -> Result<Self> {
        Self::at(ROOT, context)
    }

    pub fn at(root: impl Into<PathBuf>, context: &'a AppContext) -> Result<Self> {
        let root = root.into();
        fs::read_dir(&root).map_err(|error| {
            Error::new("folder_unavailable", format!("Can't read {}: {error}.", root.display()))
                .with_hint(format!("The operator must grant a folder of vCons as {ROOT}."))
        })?;
        Ok(Self { root, context })
    }

    /// Each file's path within the folder, in order, and whether it is one to open.
    pub fn files(&self) -> impl Iterator<Item = (String, Result<(), Skip>)> {
        // Siblings differ only in their names, and whole paths are cheaper to compare.
        let by_name = |a: &DirEntry, b: &DirEntry| a.path().as_os_str().cmp(b.path().as_os_str());
        let mut walk = WalkDir::new(&self.root).min_depth(1).sort_by(by_name).into_iter();
        std::iter::from_fn(move || {
            loop {
                let entry = match walk.next()? {
                    Ok(entry) => entry,
                    Err(error) => {
                        let file = self.name(error.path().unwrap_or(&self.root));
                        return Some((file, Err(Reason::Unreadable.because(error))));
                    }
                };
                if entry.file_type().is_dir() {
                    if !is_hidden(&entry) {
                        continue;
                    }
                    walk.skip_current_dir();
                }
                return Some((self.name(entry.path()), admit(&entry)));
            }
        })
    }

    /// Shows `visit` each vCon in turn, and returns what it could not be shown.
    pub fn scan(&self, mut visit: impl FnMut(&str, Vcon, &Source)) -> Skipped {
        let mut skipped = Skipped::default();
        for (done, (file, admitted)) in (1..).zip(self.files()) {
            match admitted.and_then(|()| self.read(&file)) {
                Ok((vcon, source)) => visit(&file, vcon, &source),
                Err(skip) => skipped.add(&file, skip),
            }
            if done % FILES_PER_REPORT == 0 {
                self.context.progress(done as f64, None, Some("files read"));
            }
        }
        skipped
    }

    /// Reads a file that [`files`](Self::files) gave.
    pub fn read(&self, file: &str) -> Result<(Vcon, Source), Skip> {
        let source = Source::open(self.root.join(file))?;
        Ok((Vcon::parse(&source)?, source))
    }

    /// Reads a file that a scan has already read, so that a failure means that it has changed.
    pub fn read_again(&self, file: &str) -> Result<(Vcon, Source)> {
        self.read(file).map_err(|skip| skip.into_error(file))
    }

    pub fn remove(&self, file: &str) -> io::Result<()> {
        fs::remove_file(self.root.join(file))
    }

    fn name(&self, path: &Path) -> String {
        path.strip_prefix(&self.root).unwrap_or(path).to_string_lossy().into()
    }
}

fn is_hidden(entry: &DirEntry) -> bool {
    entry.file_name().as_encoded_bytes().starts_with(b".")
}

fn admit(entry: &DirEntry) -> Result<(), Skip> {
    let extension = entry.path().extension().unwrap_or_default();
    if is_hidden(entry) {
        Err(Reason::Hidden.because("its name starts with a dot"))
    } else if !entry.file_type().is_file() {
        // Following a link would count its target twice, and deleting it would leave the vCon.
        Err(Reason::NotAFile.because("it is a link or a special file"))
    } else if !["json", "vcon"].iter().any(|it| extension.eq_ignore_ascii_case(it)) {
        Err(Reason::OtherExtension.because("its name doesn't end in .json or .vcon"))
    } else {
        Ok(())
    }
}

/// The JSON of one file.
pub enum Source {
    Held(String),
    Streamed { path: PathBuf, size: u64 },
}

impl Source {
    fn open(path: PathBuf) -> Result<Self, Skip> {
        let mut start = Vec::with_capacity(READ_SIZE);
        decode(&path)?.take(MOST_HELD as u64).read_to_end(&mut start)?;
        // Serde would fill a struct from a list too, and a list may hold many vCons.
        if start.trim_ascii_start().starts_with(b"[") {
            return Err(Reason::NotAVcon.because("it holds a list; put each vCon in its own file"));
        }
        if start.len() == MOST_HELD {
            return Ok(Self::Streamed { size: path.metadata()?.len(), path });
        }
        String::from_utf8(start)
            .map(Self::Held)
            .map_err(|error| Reason::InvalidJson.because(format!("{error}; save it as UTF-8")))
    }

    pub fn parse<T: DeserializeOwned>(&self) -> Result<T, Skip> {
        Ok(match self {
            Self::Held(json) => serde_json::from_str(json)?,
            Self::Streamed { path, .. } => {
                serde_json::from_reader(BufReader::with_capacity(READ_SIZE, decode(path)?))?
            }
        })
    }

    /// The whole text, unless it is too large to hand to a client.
    pub fn whole(&self, file: &str) -> Result<&str> {
        match self {
            Self::Held(json) => Ok(json),
            Self::Streamed { .. } => {
                let message = format!("`{file}` is {} MiB or larger.", MOST_HELD >> 20);
                Err(Error::new("too_large", message)
                    .with_hint("Export it with `include_components` set to false."))
            }
        }
    }
}

fn decode(path: &Path) -> io::Result<impl Read> {
    let file = BufReader::with_capacity(READ_SIZE, File::open(path)?);
    Ok(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(file))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{A, Scratch, call};

    #[test]
    fn a_missing_folder_is_named() {
        let error = Folder::at("/vcons/missing", &AppContext::for_test()).err().unwrap();
        assert_eq!(error.code(), "folder_unavailable");
        assert!(error.message().contains(ROOT));
    }

    #[test]
    fn a_large_file_is_streamed_to_its_end() {
        let dialog = json!([{ "body": "A".repeat(MOST_HELD), "duration": 12 }]);
        let scratch = Scratch::with([("big.json", json!({ "dialog": dialog, "uuid": A }))]);
        let (vcon, source) = scratch.folder().read("big.json").unwrap();
        assert_eq!((vcon.uuid, vcon.duration), (A.parse().ok(), Some(12.0)));
        assert_eq!(source.whole("big.json").unwrap_err().code(), "too_large");
    }

    #[test]
    fn reads_files_as_windows_saves_them() {
        let text = format!("\u{feff}{}", call(A, "Café"));
        let scratch = Scratch::with([("UTF8.JSON", &text)]);
        let utf16: Vec<_> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        fs::write(scratch.path("utf16.vcon"), utf16).unwrap();
        let mut subjects = Vec::new();
        scratch.folder().scan(|_, vcon, _| subjects.extend(vcon.subject));
        assert_eq!(subjects, ["Café", "Café"]);
    }

    #[test]
    fn gives_each_skipped_file_its_reason() {
        let vcon = call(A, "Hello");
        for (file, text, reason) in [
            ("a.txt", vcon.to_string(), "other_extension"),
            (".trash/a.json", vcon.to_string(), "hidden"),
            ("a.json", String::new(), "invalid_json"),
            ("a.json", format!("{vcon}\n{vcon}"), "invalid_json"),
            ("a.json", format!("[{vcon}]"), "not_a_vcon"),
            ("a.json", json!({ "uuid": A }).to_string(), "not_a_vcon"),
            ("a.json", r#"{"parties": [], "uuid": "a", "uuid": "b"}"#.into(), "not_a_vcon"),
            ("a.json", r#"{"payload": "e30", "signatures": []}"#.into(), "signed"),
            ("a.json", r#"{"ciphertext": "AA", "recipients": []}"#.into(), "encrypted"),
            ("a.json", r#"{"parties": [], "critical": ["x"]}"#.into(), "critical_extension"),
        ] {
            let scratch = Scratch::with([(file, &text)]);
            let skipped = json!(scratch.folder().scan(|_, _, _| panic!("read {text}")));
            assert_eq!((&skipped[0]["reason"], &skipped[0]["count"]), (&json!(reason), &json!(1)));
        }
    }

    #[cfg(unix)]
    #[test]
    fn links_are_not_followed() {
        let scratch = Scratch::with([("a.json", call(A, "Hello"))]);
        std::os::unix::fs::symlink("a.json", scratch.path("b.json")).unwrap();
        let skipped = scratch.folder().scan(|file, _, _| assert_eq!(file, "a.json"));
        assert_eq!(json!(skipped)[0]["reason"], "not_a_file");
    }
}
