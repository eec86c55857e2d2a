//! How much room JSON takes, as text and as values.

use serde_json::Value;

/// The most values in one message or result. Each costs some thirty times its text.
pub const MAX_VALUES: usize = 1_000_000;

/// Whether JSON `text` holds more than [`MAX_VALUES`], found without building any.
pub fn has_too_many_values(text: &[u8]) -> bool {
    let is_mark = |byte: &&u8| matches!(byte, b',' | b'[' | b'{');
    // Most large texts have too few marks for it to matter which are inside strings.
    if text.len() <= MAX_VALUES
        || memchr::memchr3_iter(b',', b'[', b'{', text).nth(MAX_VALUES).is_none()
    {
        return false;
    }
    let (mut in_string, mut is_escaped) = (false, false);
    let outside_strings = text.iter().filter(|&&byte| {
        in_string ^= byte == b'"' && !is_escaped;
        is_escaped = byte == b'\\' && !is_escaped;
        !in_string
    });
    outside_strings.filter(is_mark).nth(MAX_VALUES).is_some()
}

/// About how much memory `value` takes.
pub fn weight(value: &Value) -> usize {
    size_of::<Value>()
        + match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(weight).sum(),
            Value::Object(members) => {
                members.iter().map(|(name, it)| name.len() + weight(it)).sum()
            }
            _ => 0,
        }
}

/// Several times faster than `to_string`, which writes through a formatter.
pub fn json_text(value: &Value) -> String {
    serde_json::to_string(value).expect("a JSON value has a text")
}

#[cfg(test)]
#[test]
fn only_marks_outside_strings_count() {
    let many = "0,".repeat(MAX_VALUES + 1);
    for (text, too_many) in [
        (format!("[{many}0]"), true),
        (format!(r#"["{many}"]"#), false),
        (format!(r#"["\"{many}"]"#), false),
        (format!(r#"["\\",{many}0]"#), true),
    ] {
        assert_eq!(has_too_many_values(text.as_bytes()), too_many, "{text:.8}");
    }
}
