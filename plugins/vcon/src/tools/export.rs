//! Exporting chosen vCons as one document.

use std::collections::BTreeMap;

use serde::de::IgnoredAny;
use serde_json::Map;
use toolbay_sdk::Uuid;
use toolbay_sdk::prelude::*;

use super::formats::{Document, Format};
use crate::help;
use crate::read::{Folder, Selected, Selection, Skipped};

const MOST_VCONS: usize = 1000;

/// Half of the host's default bound on a result, which leaves room for escaping it as a string.
const MOST_BYTES: usize = 8 << 20;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// The uuids of the vCons to export.
    #[serde(default)]
    #[schemars(length(max = MOST_VCONS))]
    uuids: Vec<Uuid>,
    /// Paths from search_vcons, for vCons that have no uuid or share one.
    #[serde(default)]
    #[schemars(length(max = MOST_VCONS))]
    files: Vec<String>,
    /// The format of `data`.
    format: Format,
    /// Whether to include dialog, analysis and attachments.
    #[serde(default = "included")]
    include_components: bool,
}

fn included() -> bool {
    true
}

#[derive(Serialize, JsonSchema)]
pub struct Export {
    /// How many vCons are in `data`.
    count: usize,
    format: Format,
    data: String,
    /// The uuids and paths that match no readable vCon.
    not_found: Vec<String>,
    /// Each uuid that several files have, with those files. All of them are in `data`.
    repeated: BTreeMap<String, Vec<String>>,
    skipped: Skipped,
}

/// Naming the components makes the parser pass over them, however large they are.
#[derive(Default, Deserialize)]
#[serde(default)]
struct WithoutComponents {
    #[serde(rename = "dialog")]
    _dialog: IgnoredAny,
    #[serde(rename = "analysis")]
    _analysis: IgnoredAny,
    #[serde(rename = "attachments")]
    _attachments: IgnoredAny,
    #[serde(flatten)]
    rest: Map<String, Value>,
}

/// Export up to 1,000 conversations (vCons), named by uuid or file, as JSON, CSV or XML text.
/// Nothing is written to disk.
#[tool(read_only, idempotent, title = "Export vCons", help = help::export())]
pub fn export_vcons_batch(args: Arguments, context: &AppContext) -> Result<Export> {
    run(args, &Folder::granted(context)?)
}

fn run(args: Arguments, folder: &Folder) -> Result<Export> {
    let Selection { found, not_found, repeated, skipped } =
        Selection::find(folder, &args.uuids, &args.files, MOST_VCONS)?;
    let mut document = Document::new(args.format, args.include_components)?;
    for (done, Selected { file, .. }) in found.iter().enumerate() {
        let (vcon, source) = folder.read_again(file)?;
        let members = if args.include_components {
            source.whole(file)?;
            source.parse()
        } else {
            source.parse().map(|it: WithoutComponents| it.rest)
        };
        document.add(file, &vcon, members.map_err(|skip| skip.into_error(file))?)?;
        if document.size() > MOST_BYTES {
            let (most, asked) = (MOST_BYTES >> 20, found.len());
            let message = format!("Only the first {done} of {asked} vCons fit in {most} MiB.");
            return Err(Error::new("too_large", message)
                .with_hint("Export fewer at a time, or set `include_components` to false."));
        }
    }
    let (count, format, data) = (found.len(), args.format, document.finish()?);
    Ok(Export { count, format, data, not_found, repeated, skipped })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{A, B, Scratch, arguments, call};

    #[test]
    fn json_gives_back_each_file_once_in_the_order_asked() {
        let [a, b, twin] = [call(A, "One"), call(B, "Two"), call(A, "Three")];
        let scratch = Scratch::with([("a.json", &a), ("b.json", &b), ("twin.json", &twin)]);
        let args = json!({ "uuids": [B, A, B], "files": ["a.json", "../x"], "format": "json" });
        let export = run(arguments(args), &scratch.folder()).unwrap();
        assert_eq!(serde_json::from_str::<Value>(&export.data).unwrap(), json!([b, a, twin]));
        assert_eq!(export.not_found, ["../x"]);
        assert_eq!(export.repeated[A], ["a.json", "twin.json"]);
    }

    #[test]
    fn a_large_recording_can_be_left_out() {
        let vcon = json!({ "uuid": A, "dialog": [{ "body": "A".repeat(MOST_BYTES) }] });
        let scratch = Scratch::with([("big.json", vcon)]);
        let export = |include: bool| {
            let args = json!({ "uuids": [A], "format": "json", "include_components": include });
            run(arguments(args), &scratch.folder())
        };
        assert_eq!(export(true).err().unwrap().code(), "too_large");
        assert_eq!(export(false).unwrap().data, format!("[\n{}\n]\n", json!({ "uuid": A })));
    }
}
