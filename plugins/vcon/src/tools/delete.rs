//! Deleting chosen vCons, and nothing else.

use std::time::Duration;

use toolbay_sdk::Uuid;
use toolbay_sdk::prelude::*;

use crate::read::{Folder, ROOT, Selected, Selection, Skipped};
use crate::{content, help};

const MOST_VCONS: usize = 100;

/// A call that the host cuts off can't say what it removed, so removal stops this much earlier.
const TIME_TO_REPORT: Duration = Duration::from_millis(500);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// The uuids of the vCons to delete.
    #[serde(default)]
    #[schemars(length(max = MOST_VCONS))]
    uuids: Vec<Uuid>,
    /// Paths from search_vcons, for vCons that have no uuid or share one.
    #[serde(default)]
    #[schemars(length(max = MOST_VCONS))]
    files: Vec<String>,
    /// Must be true, to show that the user wants them deleted.
    #[serde(default)]
    confirm: bool,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Deletion {
    /// How many files were removed.
    count: usize,
    deleted: Vec<Deleted>,
    /// The files that were found but are still there.
    failed: Vec<Failed>,
    /// The uuids and paths that match no readable vCon.
    not_found: Vec<String>,
    /// These are never deleted, even if they hold a copy of a deleted vCon.
    skipped: Skipped,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Deleted {
    uuid: Option<Uuid>,
    file: String,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Failed {
    file: String,
    error: String,
}

/// Delete the files of up to 100 conversations (vCons) for good, named by uuid or file. Needs
/// `confirm`, and returns exactly which files were removed.
#[tool(destructive, idempotent, title = "Delete vCons", help = help::delete())]
pub fn delete_vcons_batch(args: Arguments, context: &AppContext) -> Result<Deletion> {
    run(args, &Folder::granted(context)?)
}

fn run(args: Arguments, folder: &Folder) -> Result<Deletion> {
    if !args.confirm {
        return Err(Error::new(
            "confirmation_required",
            "Nothing was deleted, as `confirm` is not true.",
        )
        .with_hint("If the user wants them deleted, call again with `confirm` set to true."));
    }
    let Selection { found, not_found, skipped, .. } =
        Selection::find(folder, &args.uuids, &args.files, MOST_VCONS)?.unambiguous()?;
    if let Some(Selected { file, .. }) = found.iter().find(|it| it.holds_others && !it.named) {
        let message = format!("Nothing was deleted, as `{file}` holds other vCons in its `group`.");
        return Err(Error::new("holds_other_vcons", message)
            .with_hint("If the user wants those deleted too, name it in `files`."));
    }
    ask_user(&found, folder.context)?;

    let (mut deleted, mut failed) = (Vec::new(), Vec::new());
    for target in found {
        match remove(&target, folder) {
            Ok(()) => deleted.push(Deleted { uuid: target.uuid, file: target.file }),
            Err(error) => failed.push(Failed { file: target.file, error }),
        }
    }
    if let ([], [Failed { file, error }, ..]) = (&deleted[..], &failed[..]) {
        return Err(Error::new("not_deleted", format!("Nothing was deleted. `{file}`: {error}."))
            .with_details(json!({ "failed": failed, "not_found": not_found })));
    }
    Ok(Deletion { count: deleted.len(), deleted, failed, not_found, skipped })
}

/// The question lists the files, so an answer lapses if other files match by the time it comes.
fn ask_user(targets: &[Selected], context: &AppContext) -> Result<()> {
    if targets.is_empty() || !context.client().can_elicit() {
        return Ok(());
    }
    let lines = targets.iter().map(|Selected { file, uuid, .. }| match uuid {
        Some(uuid) => format!("\n{file:?} ({uuid})"),
        None => format!("\n{file:?} (no uuid)"),
    });
    let question = format!("Delete these vCon files for good?{}", lines.collect::<String>());
    if context.confirm("delete", &question)? {
        return Ok(());
    }
    Err(Error::new("not_confirmed", "Nothing was deleted, as the user did not agree.")
        .with_hint("Don't try again unless the user asks."))
}

fn remove(target: &Selected, folder: &Folder) -> Result<(), String> {
    // A scan can take seconds, in which the file may have been replaced.
    let (now, _) = folder.read(&target.file).map_err(|skip| skip.detail)?;
    if (now.uuid, now.holds_others) != (target.uuid, target.holds_others) {
        return Err("it changed during the call".into());
    }
    if folder.context.time_left() < TIME_TO_REPORT {
        return Err("the call ran out of time".into());
    }
    (folder.remove(&target.file)).map_err(|error| format!("{error}; {ROOT} must be writable"))?;
    if let Some(uuid) = target.uuid {
        folder.context.resource_updated(&content::uri(uuid));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use toolbay_sdk::testing::Event;

    use super::*;
    use crate::testing::{A, B, Scratch, arguments, call};

    fn delete_a(scratch: &Scratch) -> Result<Deletion> {
        run(arguments(json!({ "uuids": [A], "confirm": true })), &scratch.folder())
    }

    fn asked() -> Scratch {
        let mut scratch = Scratch::with([("a.json", call(A, "One"))]);
        scratch.context = scratch.context.with_capabilities(json!({ "elicitation": {} }));
        assert!(delete_a(&scratch).unwrap_err().needs_input());
        scratch
    }

    fn answer(mut scratch: Scratch, action: &str) -> Scratch {
        let answer = json!({ "delete": { "action": action, "content": { "confirm": true } } });
        scratch.context = scratch.context.answer(answer);
        scratch
    }

    #[test]
    fn goes_by_what_a_file_holds_and_never_by_its_name() {
        let misnamed = format!("{A}.json");
        let scratch = Scratch::with([
            (
                &*misnamed,
                json!({ "uuid": B, "parties": [{ "uuid": A }], "redacted": { "uuid": A } }),
            ),
            ("list.json", json!([call(A, "One"), call(B, "Two")])),
            ("real.json", call(&A.to_uppercase(), "One")),
        ]);
        assert_eq!(
            json!(delete_a(&scratch).unwrap().deleted),
            json!([{ "uuid": A, "file": "real.json" }])
        );
        assert_eq!(scratch.files(), [&misnamed, "list.json"]);
        assert_eq!(scratch.context.events(), [Event::ResourceUpdated(format!("vcon://{A}"))]);
        assert_eq!(delete_a(&scratch).unwrap().not_found, [A]);
    }

    #[test]
    fn a_file_that_may_hold_more_than_was_meant_must_be_named() {
        let group = json!({ "uuid": A, "parties": [], "group": [{ "body": call(B, "Two") }] });
        for (a, b, code) in [
            (call(A, "One"), call(A, "Another"), "ambiguous_uuid"),
            (group, call(B, "Two"), "holds_other_vcons"),
        ] {
            let scratch = Scratch::with([("a.json", a), ("b.json", b)]);
            assert_eq!(delete_a(&scratch).unwrap_err().code(), code);
            assert_eq!(scratch.files(), ["a.json", "b.json"]);
            run(arguments(json!({ "files": ["a.json"], "confirm": true })), &scratch.folder())
                .unwrap();
            assert_eq!(scratch.files(), ["b.json"]);
        }
    }

    #[test]
    fn the_user_decides_where_the_client_can_ask() {
        let declined = answer(asked(), "decline");
        assert_eq!(delete_a(&declined).unwrap_err().code(), "not_confirmed");
        assert_eq!(declined.files(), ["a.json"]);

        let accepted = answer(asked(), "accept");
        assert_eq!(delete_a(&accepted).unwrap().count, 1);
        assert!(accepted.files().is_empty());
    }

    #[test]
    fn an_answer_covers_only_the_files_that_were_shown() {
        let scratch = answer(asked(), "accept");
        std::fs::rename(scratch.path("a.json"), scratch.path("b.json")).unwrap();
        assert!(delete_a(&scratch).unwrap_err().needs_input());
    }

    #[test]
    fn spares_a_file_that_changed_after_the_scan() {
        let scratch = Scratch::with([("a.json", call(B, "Two"))]);
        let target = Selected {
            file: "a.json".into(),
            uuid: A.parse().ok(),
            named: false,
            holds_others: false,
        };
        assert!(remove(&target, &scratch.folder()).unwrap_err().contains("changed"));
        assert_eq!(scratch.files(), ["a.json"]);
    }

    #[test]
    fn removes_nothing_that_it_has_no_time_to_report() {
        let mut scratch = Scratch::with([("a.json", call(A, "One"))]);
        scratch.context = scratch.context.with_time_left(TIME_TO_REPORT / 2);
        assert_eq!(delete_a(&scratch).unwrap_err().code(), "not_deleted");
        assert_eq!(scratch.files(), ["a.json"]);
    }
}
