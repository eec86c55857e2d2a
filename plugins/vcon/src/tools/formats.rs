//! Writing vCons as JSON, CSV or XML, so that what people wrote in them stays text.

use std::io;

use quick_xml::events::BytesText;
use serde_json::Map;
use toolbay_sdk::prelude::*;

use crate::read::{COMPONENTS, Vcon};

const COLUMNS: [&str; 7] =
    ["uuid", "file", "created_at", "subject", "parties", "duration_seconds", "sentiment"];

#[derive(Clone, Copy, Deserialize, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Json,
    Csv,
    Xml,
}

/// An export that grows by one vCon at a time.
pub struct Document {
    format: Format,
    /// The members that get a CSV column of their own.
    components: &'static [&'static str],
    bytes: Vec<u8>,
}

impl Document {
    pub fn new(format: Format, include_components: bool) -> Result<Self> {
        let components = if include_components { &COMPONENTS[..] } else { &[] };
        let mut bytes = Vec::new();
        match format {
            Format::Json => bytes.push(b'['),
            Format::Csv => write_row(&mut bytes, COLUMNS.iter().chain(components))?,
            Format::Xml => bytes.extend(b"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<vcons>\n"),
        }
        Ok(Self { format, components, bytes })
    }

    pub fn add(&mut self, file: &str, vcon: &Vcon, members: Map<String, Value>) -> Result<()> {
        let bytes = &mut self.bytes;
        match self.format {
            Format::Json => {
                bytes.extend(if bytes == b"[" { "\n" } else { ",\n" }.as_bytes());
                serde_json::to_writer(bytes, &members)?;
            }
            Format::Csv => {
                let components = (self.components.iter())
                    .map(|name| members.get(*name).map(|json| as_text(&json.to_string())));
                let cells = cells(file, vcon).into_iter().chain(components);
                write_row(bytes, cells.map(Option::unwrap_or_default))?;
            }
            Format::Xml => {
                write_element(&mut quick_xml::Writer::new(&mut *bytes), "vcon", &members.into())?;
                bytes.push(b'\n');
            }
        }
        Ok(())
    }

    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    pub fn finish(self) -> Result<String> {
        let end = match self.format {
            Format::Json => "\n]\n",
            Format::Csv => "",
            Format::Xml => "</vcons>\n",
        };
        Ok(String::from_utf8(self.bytes)? + end)
    }
}

fn cells(file: &str, vcon: &Vcon) -> [Option<String>; COLUMNS.len()] {
    [
        vcon.uuid.map(|uuid| uuid.to_string()),
        Some(as_text(file)),
        vcon.time.map(|time| time.at.to_string()),
        vcon.subject.as_deref().map(as_text),
        Some(as_text(&vcon.party_names().collect::<Vec<_>>().join("; "))),
        vcon.duration.map(|seconds| seconds.to_string()),
        vcon.sentiment.score.map(|score| score.to_string()),
    ]
}

fn write_row(bytes: &mut Vec<u8>, cells: impl Iterator<Item = impl AsRef<[u8]>>) -> Result<()> {
    // Quoting every cell keeps it whole in a spreadsheet that splits on semicolons too.
    let mut writer =
        csv::WriterBuilder::new().quote_style(csv::QuoteStyle::Always).from_writer(bytes);
    writer.write_record(cells)?;
    Ok(writer.flush()?)
}

/// Puts an apostrophe before what a spreadsheet would run as a formula, or read as a number or date.
fn as_text(cell: &str) -> String {
    let bare = cell.trim();
    let is_formula = bare.starts_with(['=', '+', '-', '@']) || cell.starts_with(['\t', '\r']);
    let is_numeric = bare.starts_with(|c: char| c.is_ascii_digit())
        && bare.chars().all(|c| c.is_ascii_digit() || " .,:/%-+eE".contains(c));
    if is_formula || is_numeric { format!("'{cell}") } else { cell.into() }
}

fn write_element(
    writer: &mut quick_xml::Writer<&mut Vec<u8>>,
    name: &str,
    value: &Value,
) -> io::Result<()> {
    // A JSON member can have any name, so one that isn't plainly an XML name goes in an attribute.
    let is_plain = name.starts_with(|c: char| c.is_ascii_alphabetic())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
    let element = if is_plain {
        writer.create_element(name)
    } else {
        writer.create_element("member").with_attribute(("name", &*xml_characters(name)))
    };
    match value {
        Value::Null => element.with_attribute(("null", "true")).write_empty(),
        Value::String(text) => element.write_text_content(BytesText::new(&xml_characters(text))),
        Value::Array(items) => element.write_inner_content(|writer| {
            items.iter().try_for_each(|item| write_element(writer, "item", item))
        }),
        Value::Object(members) => element.write_inner_content(|writer| {
            members.iter().try_for_each(|(name, member)| write_element(writer, name, member))
        }),
        scalar => element.write_text_content(BytesText::new(&scalar.to_string())),
    }
    .map(drop)
}

/// XML 1.0 has no way to write most control characters, even escaped.
fn xml_characters(text: &str) -> String {
    let forbidden = |c| matches!(c, '\0'..='\x08' | '\x0b' | '\x0c' | '\x0e'..='\x1f' | '\u{fffe}' | '\u{ffff}');
    text.replace(forbidden, "\u{fffd}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_stay_text() {
        for cell in ["=1+1", " @SUM(A1)", "+15550100", "-2", "\tx", "007", "1/2", "1e5"] {
            assert_eq!(as_text(cell), format!("'{cell}"));
        }
        for cell in ["", "Refund", "2025 renewal", "a=b", "[]"] {
            assert_eq!(as_text(cell), cell);
        }
    }

    #[test]
    fn neither_names_nor_text_become_markup() {
        let mut xml = Vec::new();
        let value = json!({ "subject": "</subject>&\u{7}", "a\"><b": [1, null] });
        write_element(&mut quick_xml::Writer::new(&mut xml), "vcon", &value).unwrap();
        assert_eq!(
            String::from_utf8(xml).unwrap(),
            "<vcon><subject>&lt;/subject&gt;&amp;\u{fffd}</subject>\
             <member name=\"a&quot;&gt;&lt;b\"><item>1</item><item null=\"true\"/></member></vcon>"
        );
    }
}
