//! The part of URI templates (RFC 6570) that can be read back: `{name}` and `{+name}`.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};

/// Percent-encodes a value, so that it can stand for a `{name}` in a URI.
///
/// ```
/// assert_eq!(toolbay_sdk::encode_uri_part("a b/c.txt"), "a%20b%2Fc.txt");
/// ```
pub fn encode_uri_part(value: &str) -> String {
    const RESERVED: &AsciiSet =
        &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    utf8_percent_encode(value, RESERVED).to_string()
}

/// The template's variables, decoded, if `uri` fits it.
///
/// A variable ends where the text after it first appears, and the last takes all that it can. That
/// needs no backtracking, so a long URI costs no more than reading it.
pub(super) fn variables(template: &str, uri: &str) -> Option<Vec<(String, String)>> {
    let mut parts = template.split('{').peekable();
    let mut rest = uri.strip_prefix(parts.next()?)?;
    let mut variables = Vec::new();
    while let Some(part) = parts.next() {
        let (name, literal) = part.split_once('}')?;
        let value;
        (value, rest) = if parts.peek().is_some() {
            rest.split_once(literal)?
        } else {
            (rest.strip_suffix(literal)?, "")
        };
        if value.is_empty() || (!name.starts_with('+') && value.contains(['/', '?', '#'])) {
            return None;
        }
        let value = percent_decode_str(value).decode_utf8().ok()?;
        variables.push((name.trim_start_matches('+').into(), value.into()));
    }
    rest.is_empty().then_some(variables)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_variables_from_a_uri_that_fits() {
        for (template, uri, expected) in [
            ("a://b", "a://b", Some("")),
            ("a://b", "a://bc", None),
            ("a://{id}", "a://x%20y%2F", Some("id=x y/")),
            ("a://{id}", "a://x/y", None),
            ("a://{id}", "a://", None),
            ("a://{id}", "a://%FF", None),
            ("a://{id}.json", "a://x.json.json", Some("id=x.json")),
            ("a://{id}/data", "a://7/other", None),
            ("a://{user}/{+path}", "a://ada/x/y.txt", Some("user=ada,path=x/y.txt")),
        ] {
            let found = variables(template, uri).map(|pairs| {
                pairs
                    .iter()
                    .map(|(name, value)| format!("{name}={value}"))
                    .collect::<Vec<_>>()
                    .join(",")
            });
            assert_eq!(found.as_deref(), expected, "{uri} against {template}");
        }
    }
}
