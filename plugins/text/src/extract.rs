use std::collections::BTreeMap;

use regex::{Captures, Regex, RegexBuilder};
use toolbay_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Extract {
    /// The text to search.
    text: String,
    /// A regular expression, without look-around or backreferences. `^` and `$` match at each line.
    #[schemars(length(min = 1))]
    pattern: String,
    /// Whether upper and lower case count as the same.
    #[serde(default)]
    ignore_case: bool,
    /// The most matches to return. All are counted.
    #[serde(default = "default_limit")]
    #[schemars(range(max = 1000))]
    limit: usize,
}

fn default_limit() -> usize {
    100
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Matches {
    /// How many matches the whole text has.
    total: usize,
    /// The first of them, in order.
    matches: Vec<Match>,
}

#[derive(Debug, Serialize, JsonSchema)]
struct Match {
    /// The text that matched.
    text: String,
    /// The line that it starts on, counted from 1.
    line: usize,
    /// What each group captured, by its name or else its number; null where it took no part.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    groups: BTreeMap<String, Option<String>>,
}

/// Find every match of a regular expression in a text, with its line number and captured groups.
#[tool(read_only, idempotent, title = "Extract matches", help = help())]
pub fn extract_matches(args: Extract) -> Result<Output<Matches>> {
    let regex = compile(&args.pattern, args.ignore_case)?;
    let (mut line, mut counted_to) = (1, 0);
    let matches = regex.captures_iter(&args.text).take(args.limit).map(|captures| {
        let whole = captures.get_match();
        line += args.text[counted_to..whole.start()].matches('\n').count();
        counted_to = whole.start();
        Match { text: whole.as_str().into(), line, groups: groups(&regex, &captures) }
    });
    let found = Matches { matches: matches.collect(), total: regex.find_iter(&args.text).count() };

    if found.total > found.matches.len() {
        return Ok(Output::new(found)
            .with_hint("There are more matches. Raise `limit`, or narrow the pattern."));
    }
    Ok(Output::new(found))
}

fn compile(pattern: &str, ignore_case: bool) -> Result<Regex> {
    RegexBuilder::new(pattern).case_insensitive(ignore_case).multi_line(true).crlf(true).build().map_err(|error| {
        Error::invalid_params(format!("`pattern` cannot be used: {error}"))
            .with_hint("Put a backslash before a literal bracket or dot. In place of look-around, capture a group.")
    })
}

fn groups(regex: &Regex, captures: &Captures) -> BTreeMap<String, Option<String>> {
    let group = |(number, name): (usize, Option<&str>)| {
        (
            name.map_or_else(|| number.to_string(), Into::into),
            captures.get(number).map(|it| it.as_str().into()),
        )
    };
    regex.capture_names().enumerate().skip(1).map(group).collect()
}

fn help() -> Help {
    Help::new()
        .when_to_use("To pull every date, address or identifier out of a long text, or to try a pattern out.")
        .when_not_to_use("To parse nested formats such as JSON or HTML, or to count a plain string: use count_text.")
        .example(
            "Find dates",
            json!({ "text": "Due 2026-03-01, paid 2026-03-04.", "pattern": r"\d{4}-\d{2}-\d{2}" }),
            "Two matches, both on line 1",
        )
        .example(
            "Capture named parts",
            json!({ "text": "a=1\nb=2", "pattern": r"^(?<key>\w+)=(?<value>.*)$" }),
            "Two matches, each with `key` and `value` in its `groups`",
        )
        .pattern("Set `limit` to 0 to get only the number of matches.")
        .parameter("pattern", "The syntax of Rust's regex crate. Start with `(?s)` to let `.` match a newline.")
        .troubleshoot("Look-around is refused.", "Match the surroundings too, and capture the part that you want.")
        .troubleshoot("A match runs too far.", "`.*` takes all that it can. Use `.*?`, or a class such as `[^,]*`.")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn extract(text: &str, pattern: &str, limit: usize) -> Result<Output<Matches>> {
        extract_matches(Extract {
            text: text.into(),
            pattern: pattern.into(),
            ignore_case: true,
            limit,
        })
    }

    #[test]
    fn gives_lines_and_groups() {
        let found = extract("A=1\r\n\r\nb=\r\n", r"^(?<key>[a-z])=(\d)?$", 10).unwrap();
        let expected = json!([
            { "text": "A=1", "line": 1, "groups": { "key": "A", "2": "1" } },
            { "text": "b=", "line": 3, "groups": { "key": "b", "2": null } },
        ]);
        assert_eq!(json!(found.value.matches), expected);
        assert_eq!(found.hint, None);
    }

    #[test]
    fn counts_past_the_limit_and_says_so() {
        let found = extract("1 2 3", r"\d", 2).unwrap();
        assert_eq!((found.value.total, found.value.matches.len()), (3, 2));
        assert!(found.hint.unwrap().contains("limit"));
    }

    #[test]
    fn explains_a_bad_pattern() {
        for (pattern, cause) in [("(a", "unclosed group"), ("a(?=b)", "look-around")] {
            let error = extract("", pattern, 1).unwrap_err();
            assert_eq!(error.code(), "invalid_params");
            assert!(error.message().contains(cause), "{error}");
        }
    }
}
