//! What `get_tool_help` says about each tool.

use toolbay_sdk::prelude::*;

const EXAMPLE_UUID: &str = "0195a1b2-0001-8000-8000-00000000000a";

const DATES: &str = "Such as 2025-03-01 or 2025-03-01T09:30:00-05:00. A time with no zone is UTC. \
                     The end is included, and a date with no time counts in full.";

const FILES: &str = "The `file` of a search result, exactly as given. It counts towards the same \
                     limit as `uuids`.";

/// What goes wrong in the same way for every tool.
fn common() -> Help {
    Help::new()
        .troubleshoot("The error is folder_unavailable.", "The operator must grant a folder as /vcons, under the plugin's `dirs`.")
        .troubleshoot("A vCon that is in the folder is missed.", "See `skipped` in the result. Signed, encrypted and broken files are counted there, and not read.")
        .troubleshoot("The call times out.", "Every call reads the whole folder. The operator can grant a smaller one, or raise the plugin's `timeout`.")
}

pub fn search() -> Help {
    common()
        .when_to_use("To find conversations, and to get the uuids or files that export and delete take.")
        .when_not_to_use("To count by period: get_vcon_statistics does that in one call.")
        .example("List the latest", json!({}), "Up to 20 vCons, and in `coverage` the dates that the folder spans")
        .example("Find by words", json!({ "query": "refund kettle", "limit": 5 }), "vCons that have both words")
        .example("One person's March", json!({ "party": "varga", "start_date": "2025-03-01", "end_date": "2025-03-31" }), "Those with a party whose name or address has `varga`")
        .pattern("While `next_offset` isn't null, call again with it as `offset`.")
        .pattern("To read a result in full, export it as JSON, or read the resource vcon://{uuid}.")
        .parameter("query", "Words may come in any order, and match inside longer words. Attachments and base64 bodies are not searched.")
        .parameter("party", "Its words must all be in one name or address. A telephone number is compared as text, so part it with spaces, not dashes.")
        .parameter("end_date", DATES)
        .troubleshoot("`partly_searched` isn't 0.", "In a file of 8 MiB or more, only the subject, parties and uuid are searched. Try `party` or dates.")
}

pub fn statistics() -> Help {
    common()
        .when_to_use("For how many conversations there were, and how long, in each day, week or month.")
        .when_not_to_use("To learn whether things are getting better or worse: use analyze_conversation_trends.")
        .example("The last 30 days", json!({}), "One entry in `statistics` for each day that has a vCon")
        .example("A year by month", json!({ "start_date": "2025-01-01", "end_date": "2025-12-31", "group_by": "month" }), "Up to 12 periods, each with its `count`, and `totals`")
        .pattern("Before quoting an average, compare `with_duration` or `with_sentiment` with `count`.")
        .parameter("end_date", DATES)
        .parameter("group_by", "A period is named by its first day, even where the range starts later and so covers only part of it.")
        .troubleshoot("`statistics` is empty.", "The range is the last 30 days unless you give one. `coverage` has the folder's earliest and latest times.")
}

pub fn trends() -> Help {
    common()
        .when_to_use("To see whether volume, sentiment, duration or the number of parties is rising or falling.")
        .when_not_to_use("For exact counts over a range of your choice: use get_vcon_statistics.")
        .example("The last 30 days", json!({}), "A trend and an insight for each of the four metrics")
        .example("Sentiment in a past quarter", json!({ "period": "90d", "end_date": "2025-03-31", "metrics": ["sentiment"], "group_by": "week" }), "Weekly averages, and the change between the quarter's halves")
        .pattern("Find a period that stands out in `points`, then call search_vcons with its dates.")
        .parameter("period", "It is cut into two halves of equal length. A change of up to 10% between them is steady. `1y` is 365 days.")
        .parameter("metrics", "Sentiment scores are averaged on whatever scale their vendor used, so mixing vendors can mislead.")
        .parameter("end_date", DATES)
        .troubleshoot("`direction` is null.", "In one half, no vCon states that metric. Move `end_date`, or choose another `period`.")
}

pub fn export() -> Help {
    common()
        .when_to_use("To read whole conversations, or to hand them to a spreadsheet or another system.")
        .when_not_to_use("To browse: search_vcons gives short summaries, and an export can be long.")
        .example("Read one in full", json!({ "uuids": [EXAMPLE_UUID], "format": "json" }), "`data` is the text of a JSON array")
        .example("A table", json!({ "uuids": [EXAMPLE_UUID], "format": "csv", "include_components": false }), "A header, then one row for each vCon")
        .pattern("Search first, then pass each `uuid`, or the `file` where the uuid is null. Check `not_found`.")
        .parameter("files", FILES)
        .parameter("format", "JSON and XML have every member. CSV has a summary, and each component as JSON in one cell; text that a spreadsheet would take for a formula or a number starts with an apostrophe.")
        .troubleshoot("The error is too_large.", "An export holds up to 8 MiB. Ask for fewer, or set `include_components` to false.")
}

pub fn delete() -> Help {
    common()
        .when_to_use("The user asks for particular conversations to be erased.")
        .when_not_to_use("To hide or archive: there is no undo. Export first if a copy may be needed.")
        .example("Delete one", json!({ "uuids": [EXAMPLE_UUID], "confirm": true }), "`deleted` has the uuid and file of what was removed")
        .pattern("Search, show the user what will go, delete, then report `deleted`, `failed` and `not_found`.")
        .parameter("files", FILES)
        .parameter("confirm", "Unless it is true, nothing is deleted. Where the client can ask the user, they are also shown the files and must agree.")
        .troubleshoot("The error is ambiguous_uuid or holds_other_vcons.", "The uuid doesn't stand for exactly one conversation, so nothing was deleted. Name what the user means in `files`.")
        .troubleshoot("The error is not_deleted.", "Usually the folder is read-only. The operator must grant /vcons under `writable_dirs`.")
}
