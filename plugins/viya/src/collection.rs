//! Viya's paged collections, and the part of one that a tool returns.

use serde::de::DeserializeOwned;
use toolbay_sdk::prelude::*;

use crate::api::Viya;

/// Viya's own default is 10, which would take a request for every few lines of a log.
const PAGE_SIZE: usize = 1000;

/// The items of a collection. Each page is requested when its first item is wanted.
pub struct Items<'a, T> {
    viya: Viya<'a>,
    path: &'a [&'a str],
    page: std::vec::IntoIter<T>,
    next_start: Option<usize>,
}

#[derive(Deserialize)]
struct Page<T> {
    items: Vec<T>,
    count: Option<i64>,
    #[serde(default)]
    links: Vec<Link>,
}

#[derive(Deserialize)]
struct Link {
    rel: String,
}

impl<'a, T: DeserializeOwned> Items<'a, T> {
    pub fn new(viya: Viya<'a>, path: &'a [&'a str]) -> Self {
        Self { viya, path, page: Vec::new().into_iter(), next_start: Some(0) }
    }

    fn load(&mut self, start: usize) -> Result<()> {
        let request = (self.viya.request("GET", self.path))
            .header("accept", "application/vnd.sas.collection+json")
            .query("start", start)
            .query("limit", PAGE_SIZE);
        let Page { items, count, links } = self.viya.send(request)?.json()?;

        // The `next` link only says that there is more. Its address is Viya's own view of itself,
        // which behind a gateway is not the connection's.
        let end = start.saturating_add(items.len());
        let has_more = links.iter().any(|link| link.rel == "next") || count > Some(end as i64);
        self.next_start = (has_more && !items.is_empty()).then_some(end);
        self.page = items.into_iter();
        Ok(())
    }
}

impl<T: DeserializeOwned> Iterator for Items<'_, T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        if self.page.as_slice().is_empty() {
            let start = self.next_start.take()?;
            if let Err(error) = self.load(start) {
                return Some(Err(error));
            }
        }
        self.page.next().map(Ok)
    }
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Selection {
    /// Return only those whose name contains this text, in any letter case.
    name: Option<String>,
    /// Where to continue: the `next_start` of the previous result.
    #[serde(default)]
    start: usize,
    /// The most to return.
    #[serde(default = "default_limit")]
    #[schemars(range(min = 1, max = 500))]
    limit: usize,
}

fn default_limit() -> usize {
    50
}

#[derive(Serialize, JsonSchema)]
pub struct Selected<T> {
    /// What was found, in Viya's order.
    items: Vec<T>,
    /// Where there are more, pass this as `start` to get them.
    #[serde(skip_serializing_if = "Option::is_none")]
    next_start: Option<usize>,
}

impl Selection {
    /// Names are matched here, so that the model's text never enters Viya's filter language.
    pub fn take<T: DeserializeOwned>(
        self,
        collection: Items<T>,
        name_of: fn(&T) -> &str,
    ) -> Result<Selected<T>> {
        let wanted = self.name.unwrap_or_default().to_lowercase();
        let mut items = Vec::new();
        for (index, item) in (Items { next_start: Some(self.start), ..collection }).enumerate() {
            let item = item?;
            if !name_of(&item).to_lowercase().contains(&wanted) {
                continue;
            }
            if items.len() == self.limit {
                return Ok(Selected { items, next_start: Some(self.start + index) });
            }
            items.push(item);
        }
        Ok(Selected { items, next_start: None })
    }
}
