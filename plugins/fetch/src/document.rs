//! Downloading a URL, and reading the reply according to its media type.

use mime::Mime;
use toolbay_sdk::http::{Client, Response, Url};
use toolbay_sdk::prelude::*;

use crate::html;

const USER_AGENT: &str = concat!("toolbay-fetch/", env!("CARGO_PKG_VERSION"));

/// Text under `application/` that neither is JSON or XML nor ends in `+json` or `+xml`.
const OTHER_TEXT: &[&str] = &["javascript", "sql", "toml", "x-ndjson", "x-sh", "x-yaml", "yaml"];

#[derive(Clone, Copy, PartialEq, Serialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    /// Converted from HTML.
    Markdown,
    /// Unchanged.
    Text,
}

pub struct Document {
    pub url: String,
    pub title: Option<String>,
    pub format: Format,
    pub incomplete: bool,
    pub text: String,
}

impl Document {
    pub fn download(url: &str, context: &AppContext) -> Result<Self> {
        let response = Client::new(context)
            .get(url)
            .header("user-agent", USER_AGENT)
            .header("accept", "text/markdown, text/html;q=0.9, */*;q=0.8")
            .header("accept-encoding", "identity")
            .send()
            .map_err(|error| match error.code() {
                // The client's hint is to ask for less, but `max_chars` doesn't shorten a download.
                "too_large" => error.with_hint("Look for a smaller version of the document."),
                _ => error,
            })?
            .error_for_status()?;

        let format = format_of(&response)?;
        let (text, title, incomplete) = match format {
            Format::Text => (response.text().into_owned(), None, false),
            Format::Markdown => {
                let page = html::convert(&response.text(), Url::parse(&response.url)?)?;
                (page.markdown, page.title, page.incomplete)
            }
        };
        Ok(Self { url: response.url, title, format, incomplete, text })
    }
}

fn format_of(response: &Response) -> Result<Format> {
    let declared = response.headers.get("content-type");
    declared.and_then(|it| readable(&it.parse().ok()?)).ok_or_else(|| {
        let (url, kind) = (&response.url, declared.unwrap_or("of no stated type"));
        Error::new("unsupported_content", format!("{url} is {kind}, which can't be read as text."))
            .with_details(json!({ "content_type": declared, "bytes": response.body.len() }))
            .with_hint("Look for an HTML, plain text, JSON or XML version of it.")
    })
}

fn readable(media: &Mime) -> Option<Format> {
    let syntax = media.suffix().unwrap_or(media.subtype());
    match (media.type_().as_str(), media.subtype().as_str(), syntax.as_str()) {
        ("text", "html", _) | ("application", "xhtml", _) => Some(Format::Markdown),
        ("text", ..) | (.., "json" | "xml") => Some(Format::Text),
        ("application", subtype, _) if OTHER_TEXT.contains(&subtype) => Some(Format::Text),
        _ => None,
    }
}
