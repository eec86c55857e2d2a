//! What `get_tool_help` says about each tool.

use toolbay_sdk::prelude::*;

pub fn remember() -> Help {
    Help::new()
        .when_to_use("The user states a preference, a decision or a fact that a later conversation will need.")
        .when_not_to_use("For passwords and other secrets, or for what matters only in this conversation.")
        .example(
            "Save a preference",
            json!({ "key": "user/units", "text": "Prefers metric units." }),
            "The key, and `previous` as null if the note is new",
        )
        .pattern("To add to a note, recall it, then remember the old and new text together under the same key.")
        .parameter("key", "Letter case matters. A shared start, such as `project/`, keeps related notes together.")
        .troubleshoot("A note was replaced by mistake.", "The result's `previous` has the old text. Remember it again.")
        .troubleshoot("The error is quota_exceeded.", "Forget notes that are no longer needed, or shorten them.")
}

pub fn recall() -> Help {
    Help::new()
        .when_to_use("At the start of a task, or when the user refers to something from an earlier conversation.")
        .when_not_to_use("To search files or the web: it finds only notes that this caller has saved.")
        .example("List the notes", json!({}), "Up to 20 notes in key order, and `next` if there are more")
        .example("Read one note", json!({ "key": "user/units" }), "That note, or an empty list if there is none")
        .example("Search", json!({ "query": "metric units", "limit": 5 }), "Notes that have both words")
        .pattern("While the result has `next`, call again with it as `after`.")
        .parameter("query", "Words may come in any order, and match inside longer words. Synonyms don't match.")
        .troubleshoot("A note that was saved isn't found.", "Search for one word, or list them all. Each caller has their own.")
}

pub fn forget() -> Help {
    Help::new()
        .when_to_use("The user asks you to forget something, or a note is no longer true.")
        .when_not_to_use("To correct a note: remember the new text under the same key.")
        .example(
            "Delete a note",
            json!({ "key": "user/units", "confirm": true }),
            "The key and text of the deleted note",
        )
        .pattern("Recall first, to get the exact key and to show the user what will go.")
        .parameter(
            "confirm",
            "Unless it is true, the call fails with confirmation_required and deletes nothing.",
        )
        .troubleshoot(
            "The error is not_found.",
            "Keys must match exactly, letter case included. Recall the notes to see them.",
        )
}
