//! What `get_tool_help` says about the tool.

use toolbay_sdk::prelude::*;

pub fn fetch_url() -> Help {
    Help::new()
        .when_to_use("To read an article, documentation, a text file or a JSON API whose address you have.")
        .when_not_to_use("To search the web, to sign in or send a form, or to read a PDF or an image.")
        .example("Read a page", json!({ "url": "https://example.com/" }), "Its title, and its text as Markdown")
        .example(
            "Glance at a page",
            json!({ "url": "https://example.com/", "max_chars": 40 }),
            "Its first lines, and `next_start` to go on from",
        )
        .pattern("While the result has `next_start` and you need more, call again with it as `start`.")
        .pattern("Links in the Markdown are absolute, so any of them can be the next `url`.")
        .parameter("start", "Each call downloads the page again. If `total_chars` changes, so has the page.")
        .parameter("max_chars", "A part may be shorter than this, so as to end with a whole line.")
        .troubleshoot(
            "The error is denied.",
            "The operator has not granted that address, or one that it redirects to. Try https in place of http.",
        )
        .troubleshoot("The page is nearly empty.", "Scripts are not run. Look for the site's API or feed.")
        .troubleshoot("The error is unsupported_content.", "It is not served as text. Look for an HTML version.")
        .troubleshoot("Some letters show as \u{fffd}.", "The page is not in UTF-8, the only encoding that is read.")
}
