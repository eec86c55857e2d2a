//! Tools over a folder of vCons, the IETF's JSON records of conversations.
//!
//! The files are the only state: each call reads them afresh, one at a time.

mod content;
mod figures;
mod help;
mod read;
#[cfg(test)]
mod testing;
mod time;
mod tools;

use toolbay_sdk::prelude::*;

plugin!(
    tools::search::search_vcons,
    tools::statistics::get_vcon_statistics,
    tools::trends::analyze_conversation_trends,
    tools::export::export_vcons_batch,
    tools::delete::delete_vcons_batch,
    resources = [content::conversation],
    prompts = [content::review_conversation],
    needs = [
        Need::dir(read::ROOT, "To read the vCon files."),
        Need::writable_dir(read::ROOT, "Only for delete_vcons_batch, to remove files.").optional(),
    ],
);
