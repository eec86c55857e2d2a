//! Small helpers for the names and messages that people and models read.

use std::borrow::Cow;

/// The form in which names are compared where letter case, `-` and `_` don't matter.
pub fn fold(name: &str) -> String {
    name.trim().to_lowercase().replace('_', "-")
}

/// At most `limit` bytes of `text`, with a mark where it was cut.
pub fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit {
        text.into()
    } else {
        format!("{}…", &text[..text.floor_char_boundary(limit)]).into()
    }
}

/// `text` without the control characters with which it could steer a terminal.
pub fn printable(text: &str) -> String {
    text.chars().filter(|&c| !c.is_control() || c == '\n' || c == '\t').collect()
}

/// The candidate that `wanted` most resembles, if any does.
pub fn nearest<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let wanted = fold(&clip(wanted, 128));
    candidates
        .into_iter()
        .map(|candidate| (strsim::jaro_winkler(&wanted, &fold(candidate)), candidate))
        .filter(|(likeness, _)| *likeness > 0.7)
        .max_by(|a, b| a.0.total_cmp(&b.0).then(b.1.cmp(a.1)))
        .map(|(_, candidate)| candidate)
}

/// A sentence that suggests the nearest candidate, with a leading space, or nothing.
pub fn did_you_mean<'a>(wanted: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(wanted, candidates).map(|name| format!(" Did you mean `{name}`?")).unwrap_or_default()
}

/// "`a`, `b`, `c`", cut short where there are many.
pub fn quoted_list(names: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    const MOST: usize = 50;
    let mut names = names.into_iter();
    let shown: Vec<_> =
        names.by_ref().take(MOST).map(|name| format!("`{}`", name.as_ref())).collect();
    match names.count() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}

/// "1 tool", "2 tools".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The lines that differ, with `-` for `old` and `+` for `new`.
pub fn diff(old: &str, new: &str) -> String {
    clip(
        &similar::TextDiff::from_lines(old, new)
            .unified_diff()
            .missing_newline_hint(false)
            .to_string(),
        8 << 10,
    )
    .into()
}

/// Lower-case hexadecimal SHA-256.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    use sha2::Digest;
    sha2::Sha256::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn clips_between_characters() {
        for (text, limit, clipped) in [("abc", 3, "abc"), ("abcd", 3, "abc…"), ("aé", 2, "a…")]
        {
            assert_eq!(clip(text, limit), clipped);
        }
    }

    #[test]
    fn suggests_only_what_is_near() {
        let keys = ["timeout", "memory"];
        for (typed, meant) in
            [("timout", Some("timeout")), ("MEMORY", Some("memory")), ("zzz", None)]
        {
            assert_eq!(nearest(typed, keys), meant);
        }
    }
}
