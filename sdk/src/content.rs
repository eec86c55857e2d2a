//! MCP's content blocks, and the resources that they embed or link to.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::bindings::tools::{Content as Block, Media};
use crate::json::without_nulls;

/// One block of a tool's result or a prompt's message. A string converts into a text block.
#[derive(Clone, Debug)]
pub struct Content(pub(crate) Block);

impl Content {
    /// Plain text.
    pub fn text(text: impl Into<String>) -> Self {
        Self(Block::Text(text.into()))
    }

    /// An image, as the bytes of its file.
    pub fn image(mime_type: impl Into<String>, data: impl Into<Vec<u8>>) -> Self {
        Self(Block::Image(Media { mime_type: mime_type.into(), data: data.into() }))
    }

    /// A recording, as the bytes of its file.
    pub fn audio(mime_type: impl Into<String>, data: impl Into<Vec<u8>>) -> Self {
        Self(Block::Audio(Media { mime_type: mime_type.into(), data: data.into() }))
    }

    /// A resource, embedded whole.
    pub fn resource(uri: &str, contents: impl Into<Contents>) -> Self {
        Self::raw(json!({ "type": "resource", "resource": contents.into().into_json(uri, None) }))
    }

    /// A link to a resource, which the client may read if it wants to.
    pub fn link(link: ResourceLink) -> Self {
        let mut block = link.into_json(None);
        block["type"] = "resource_link".into();
        Self::raw(block)
    }

    /// Any content block, in MCP's own shape.
    pub fn raw(block: Value) -> Self {
        Self(Block::Other(block.to_string()))
    }

    pub(crate) fn into_json(self) -> Value {
        let media = |kind, Media { mime_type, data }| {
            let data = BASE64_STANDARD.encode(data);
            json!({ "type": kind, "mimeType": mime_type, "data": data })
        };
        match self.0 {
            Block::Text(text) => json!({ "type": "text", "text": text }),
            Block::Image(image) => media("image", image),
            Block::Audio(audio) => media("audio", audio),
            Block::Other(block) => {
                serde_json::from_str(&block).expect("`raw` wrote it from a JSON value")
            }
        }
    }
}

impl From<String> for Content {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Self {
        Self::text(text)
    }
}

/// What a resource holds. A `String` or a `Vec<u8>` converts into it.
#[derive(Clone, Debug)]
pub struct Contents {
    /// `text` or `blob`.
    member: &'static str,
    data: String,
    mime_type: Option<String>,
}

impl Contents {
    /// Text.
    pub fn text(text: impl Into<String>) -> Self {
        Self { member: "text", data: text.into(), mime_type: None }
    }

    /// Binary data.
    pub fn bytes(data: impl AsRef<[u8]>) -> Self {
        Self { member: "blob", data: BASE64_STANDARD.encode(data), mime_type: None }
    }

    /// Sets the media type, in place of any that `#[resource]` declares.
    #[must_use]
    pub fn with_mime_type(self, mime_type: impl Into<String>) -> Self {
        Self { mime_type: Some(mime_type.into()), ..self }
    }

    pub(crate) fn into_json(self, uri: &str, declared_type: Option<&str>) -> Value {
        let mut contents =
            json!({ "uri": uri, "mimeType": self.mime_type.as_deref().or(declared_type) });
        contents[self.member] = self.data.into();
        without_nulls(contents)
    }
}

impl From<String> for Contents {
    fn from(text: String) -> Self {
        Self::text(text)
    }
}

impl From<Vec<u8>> for Contents {
    fn from(data: Vec<u8>) -> Self {
        Self::bytes(data)
    }
}

/// Names a resource, in a listing or in a tool's result.
#[derive(Clone, Debug, Default)]
pub struct ResourceLink {
    /// Where to read it.
    pub uri: String,
    /// A short name.
    pub name: String,
    /// A name for people to read.
    pub title: Option<String>,
    /// What it holds.
    pub description: Option<String>,
    /// Its media type.
    pub mime_type: Option<String>,
}

impl ResourceLink {
    /// A link with only the members that MCP requires.
    pub fn new(uri: impl Into<String>, name: impl Into<String>) -> Self {
        Self { uri: uri.into(), name: name.into(), ..Self::default() }
    }

    pub(crate) fn into_json(self, declared_type: Option<&str>) -> Value {
        without_nulls(json!({
            "uri": self.uri,
            "name": self.name,
            "title": self.title,
            "description": self.description,
            "mimeType": self.mime_type.as_deref().or(declared_type),
        }))
    }
}
