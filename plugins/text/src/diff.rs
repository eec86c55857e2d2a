use similar::{ChangeTag, TextDiff};
use toolbay_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Compare {
    /// The text before the change.
    old: String,
    /// The text after the change.
    new: String,
    /// How many unchanged lines to show around each change.
    #[serde(default = "default_context_lines")]
    #[schemars(range(max = 100))]
    context_lines: usize,
}

fn default_context_lines() -> usize {
    3
}

#[derive(Serialize, JsonSchema)]
pub struct Difference {
    /// Whether the texts are the same, byte for byte.
    identical: bool,
    /// How many lines were added.
    added: usize,
    /// How many lines were removed.
    removed: usize,
    /// The changes as a unified diff; empty where there are none.
    diff: String,
}

/// Compare two texts line by line, and show every change as a unified diff.
#[tool(read_only, idempotent, title = "Diff text", help = help())]
pub fn diff_text(args: Compare, context: &AppContext) -> Result<Difference> {
    // Out of time, the search settles for a longer diff that is still correct.
    let diff =
        TextDiff::configure().timeout(context.time_left() / 2).diff_lines(&args.old, &args.new);
    let count = |tag| diff.iter_all_changes().filter(|change| change.tag() == tag).count();
    Ok(Difference {
        identical: args.old == args.new,
        added: count(ChangeTag::Insert),
        removed: count(ChangeTag::Delete),
        diff: diff
            .unified_diff()
            .context_radius(args.context_lines)
            .header("old", "new")
            .to_string(),
    })
}

fn help() -> Help {
    Help::new()
        .when_to_use("To find every difference between two versions of a document, a configuration or some code.")
        .when_not_to_use("To compare meaning, or JSON whose keys are in another order: it compares lines as written.")
        .example(
            "Find a changed setting",
            json!({ "old": "host = a\nport = 80\n", "new": "host = a\nport = 8080\n" }),
            "One line removed and one added, with `-port = 80` and `+port = 8080` in `diff`",
        )
        .pattern("After rewriting a text, diff it against the original to check that nothing else changed.")
        .parameter("context_lines", "0 shows the changed lines alone, which is shortest.")
        .troubleshoot("Every line differs.", "One text may end its lines with CRLF and the other with LF. Make them agree.")
        .troubleshoot("A whole paragraph shows as changed.", "It is one line. Put each sentence on a line of its own.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shows_and_counts_changes() {
        for (old, new, counts, hunks) in [
            ("a\n", "a\n", (0, 0), ""),
            ("a\nb\nc\n", "a\nB\nc\n", (1, 1), "@@ -2 +2 @@\n-b\n+B\n"),
            ("", "a\nb\n", (2, 0), "@@ -0,0 +1,2 @@\n+a\n+b\n"),
            ("a\n", "a", (1, 1), "@@ -1 +1 @@\n-a\n+a\n\\ No newline at end of file\n"),
        ] {
            let args = Compare { old: old.into(), new: new.into(), context_lines: 0 };
            let found = diff_text(args, &AppContext::for_test()).unwrap();
            assert_eq!(found.diff.trim_start_matches("--- old\n+++ new\n"), hunks);
            assert_eq!((found.added, found.removed), counts);
            assert_eq!(found.identical, hunks.is_empty());
        }
    }
}
