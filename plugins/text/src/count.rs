use toolbay_sdk::prelude::*;
use unicode_segmentation::UnicodeSegmentation;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Count {
    /// The text to measure.
    text: String,
    /// Also count how often this exact string occurs, without overlaps.
    #[schemars(length(min = 1))]
    substring: Option<String>,
}

#[derive(Serialize, JsonSchema)]
pub struct Counts {
    /// Characters as a reader sees them: an emoji or an accented letter is one.
    characters: usize,
    /// Unicode code points.
    code_points: usize,
    /// Bytes in UTF-8.
    bytes: usize,
    /// Runs of characters between white space.
    words: usize,
    /// Lines; a newline at the very end starts no further one.
    lines: usize,
    /// How often `substring` occurs, where it was given.
    #[serde(skip_serializing_if = "Option::is_none")]
    occurrences: Option<usize>,
}

/// Count the characters, words, lines and bytes of a text exactly, and how often a string occurs in it.
#[tool(read_only, idempotent, title = "Count text", help = help())]
pub fn count_text(Count { text, substring }: Count) -> Result<Counts> {
    Ok(Counts {
        characters: text.graphemes(true).count(),
        code_points: text.chars().count(),
        bytes: text.len(),
        words: text.split_whitespace().count(),
        lines: text.lines().count(),
        occurrences: substring.map(|substring| text.matches(&substring).count()),
    })
}

fn help() -> Help {
    Help::new()
        .when_to_use("A length limit must be met, or someone asks how many words or letters there are.")
        .when_not_to_use("To count tokens, which depend on the model, or to count by a pattern: use extract_matches.")
        .example("Measure a sentence", json!({ "text": "The quick brown fox" }), "4 words, 19 characters, 1 line")
        .example("Count one letter", json!({ "text": "strawberry", "substring": "r" }), "`occurrences` is 3")
        .pattern("Draft, count, trim, and count again until the text fits its limit.")
        .parameter("substring", "Letter case matters. `aa` occurs once in `aaa`, since matches don't overlap.")
        .troubleshoot(
            "Another program reports a different length.",
            "It may count code points or bytes. Compare it with `code_points` and `bytes`.",
        )
        .troubleshoot("Chinese or Japanese text has very few words.", "Words are split at white space. Use `characters`.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counts_each_unit() {
        for (text, expected) in [
            ("", [0, 0, 0, 0, 0]),
            ("one  two\nthree\n", [15, 15, 15, 3, 2]),
            ("a\r\nb", [3, 4, 4, 2, 2]),
            ("e\u{301} 🇳🇴", [3, 5, 12, 2, 1]),
        ] {
            let it = count_text(Count { text: text.into(), substring: None }).unwrap();
            assert_eq!(
                [it.characters, it.code_points, it.bytes, it.words, it.lines],
                expected,
                "{text:?}"
            );
        }
    }

    #[test]
    fn counts_a_substring_without_overlaps() {
        for (text, substring, expected) in
            [("strawberry", "r", 3), ("aaa", "aa", 1), ("abc", "A", 0)]
        {
            let counts =
                count_text(Count { text: text.into(), substring: Some(substring.into()) }).unwrap();
            assert_eq!(counts.occurrences, Some(expected));
        }
    }
}
