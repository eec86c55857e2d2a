//! Resources: describing, listing and reading them.

use serde_json::{Value, json};

use super::{Entry, template};
use crate::json::{Strings, without_nulls};
use crate::{AppContext, Contents, Error, Plugin, ResourceLink, Result};

type List = fn(Option<&str>, &AppContext) -> Result<Page>;

/// One page of the resources that exist now under a template.
#[derive(Clone, Debug, Default)]
pub struct Page {
    /// The resources. One with no media type gets the template's.
    pub resources: Vec<ResourceLink>,
    /// Passed back to your function for the next page. None on the last.
    pub next_cursor: Option<String>,
}

/// A resource or a template, as `#[resource]` declares it.
#[doc(hidden)]
pub struct Resource {
    pub entry: Entry,
    pub uri: &'static str,
    pub mime_type: Option<&'static str>,
    pub list: Option<List>,
    pub run: fn(&Strings, &AppContext) -> Result<Contents>,
}

#[diagnostic::on_unimplemented(
    message = "a resource cannot return `{Self}`",
    note = "return `Result<String>`, `Result<Vec<u8>>` or `Result<Contents>`"
)]
pub trait ResourceResult {
    fn into_contents(self) -> Result<Contents>;
}

#[diagnostic::do_not_recommend]
impl<T: Into<Contents>, E: Into<Error>> ResourceResult for Result<T, E> {
    fn into_contents(self) -> Result<Contents> {
        self.map(Into::into).map_err(Into::into)
    }
}

#[doc(hidden)]
pub fn finish_resource<R: ResourceResult>(result: R) -> Result<Contents> {
    result.into_contents()
}

impl Resource {
    pub(super) fn is_template(&self) -> bool {
        self.uri.contains('{')
    }

    pub(super) fn describe(&self) -> Value {
        let address = if self.is_template() { "uriTemplate" } else { "uri" };
        self.entry.describe([(address, json!(self.uri)), ("mimeType", json!(self.mime_type))])
    }
}

impl Plugin {
    /// MCP's result for reading `uri`: `{contents}`. A fixed URI wins over a template that it fits.
    pub fn read_resource(&self, uri: &str, context: &AppContext) -> Result<Value> {
        let (resource, variables) = (self.resources.iter())
            .filter_map(|resource| Some((resource, template::variables(resource.uri, uri)?)))
            .min_by_key(|(resource, _)| resource.is_template())
            .ok_or_else(|| Error::not_found(format!("There is no resource `{uri}`.")))?;
        let contents = (resource.run)(&variables, context)?.into_json(uri, resource.mime_type);
        Ok(Value::from_iter([("contents", vec![contents])]))
    }

    /// One page of the resources under the plugin's templates: `{resources, nextCursor?}`.
    pub fn list_resources(&self, cursor: Option<&str>, context: &AppContext) -> Result<Value> {
        let listed: Vec<_> =
            self.resources.iter().filter_map(|it| Some((it.list?, it.mime_type))).collect();
        // A cursor is a template's position, then `:` and that template's own cursor if it has begun.
        let cursor = cursor.unwrap_or("0");
        let (position, mut own) =
            cursor.split_once(':').map_or((cursor, None), |(at, own)| (at, Some(own)));
        let position: usize = position.parse().map_err(|_| {
            Error::invalid_params(format!("`{cursor}` is not a cursor of this listing."))
                .with_hint("List again with no cursor.")
        })?;

        let (mut resources, mut next_cursor) = (Vec::new(), None);
        for (position, (list, mime_type)) in listed.into_iter().enumerate().skip(position) {
            if !resources.is_empty() {
                next_cursor = Some(position.to_string());
                break;
            }
            let page = list(own.take(), context)?;
            resources.extend(page.resources.into_iter().map(|link| link.into_json(mime_type)));
            if let Some(own) = page.next_cursor {
                next_cursor = Some(format!("{position}:{own}"));
                break;
            }
        }
        Ok(without_nulls(json!({ "resources": resources, "nextCursor": next_cursor })))
    }
}
