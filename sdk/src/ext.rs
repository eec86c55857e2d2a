//! Typed access to the values that the host keeps between calls.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::host::Store;
use crate::{Error, Result, json};

/// A durable map from strings to JSON, private to one plugin and one caller.
///
/// Its errors have the code `quota_exceeded`, `unavailable` or `invalid_params`.
pub struct Ext(pub(crate) Store);

impl Ext {
    /// The value under `key`.
    pub fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        decode(key, self.get_json(key)?.as_deref())
    }

    /// Stores `value` under `key`, whatever was there.
    pub fn set(&self, key: &str, value: &(impl Serialize + ?Sized)) -> Result<()> {
        self.0.set(key, &serde_json::to_string(value)?).map_err(Error::from_host)
    }

    /// Removes `key`, if it is there.
    pub fn delete(&self, key: &str) -> Result<()> {
        self.0.delete(key).map_err(Error::from_host)
    }

    /// Every key that starts with `prefix`, in order.
    pub fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        self.keys_after(prefix, None).collect()
    }

    /// The keys that start with `prefix` and come after `after`, in order. They are fetched a page
    /// at a time, so stopping early saves work.
    pub fn keys_after(
        &self,
        prefix: &str,
        after: Option<&str>,
    ) -> impl Iterator<Item = Result<String>> {
        let mut after = after.map(str::to_owned);
        let mut page = Vec::new().into_iter();
        let mut failed = false;
        std::iter::from_fn(move || {
            if page.len() == 0 && !failed {
                match self.0.keys(prefix, after.as_deref()) {
                    Ok(keys) => {
                        after = Some(keys.last()?.clone());
                        page = keys.into_iter();
                    }
                    Err(failure) => {
                        failed = true;
                        return Some(Err(Error::from_host(failure)));
                    }
                }
            }
            page.next().map(Ok)
        })
    }

    /// Replaces the value under `key` with what `change` makes of it, and returns the new value.
    ///
    /// No concurrent write is lost: where another call gets in between, `change` runs again.
    ///
    /// ```
    /// # let context = toolbay_sdk::AppContext::for_test();
    /// let visits = context.ext.update("visits", |count: Option<u64>| count.unwrap_or(0) + 1)?;
    /// assert_eq!(visits, 1);
    /// # Ok::<(), toolbay_sdk::Error>(())
    /// ```
    pub fn update<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        mut change: impl FnMut(Option<T>) -> T,
    ) -> Result<T> {
        self.swap(key, |old| {
            let new = change(old);
            Ok((Some(serde_json::to_string(&new)?), new))
        })
    }

    /// Removes `key` and returns what it held. Of several concurrent calls, only one gets it.
    pub fn take<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>> {
        self.swap(key, |old| Ok((None, old)))
    }

    /// Repeats `attempt`, which gives the JSON to store and a result, until no other write gets in
    /// between. Each repeat means that another call succeeded, and the deadline bounds them.
    fn swap<T: DeserializeOwned, R>(
        &self,
        key: &str,
        mut attempt: impl FnMut(Option<T>) -> Result<(Option<String>, R)>,
    ) -> Result<R> {
        loop {
            let old = self.get_json(key)?;
            let (new, result) = attempt(decode(key, old.as_deref())?)?;
            if self.0.swap(key, old.as_deref(), new.as_deref()).map_err(Error::from_host)? {
                return Ok(result);
            }
        }
    }

    fn get_json(&self, key: &str) -> Result<Option<String>> {
        self.0.get(key).map_err(Error::from_host)
    }
}

fn decode<T: DeserializeOwned>(key: &str, stored: Option<&str>) -> Result<Option<T>> {
    (stored.map(|stored| json::parse(stored.as_bytes())).transpose()).map_err(|reason| {
        Error::internal(format!("The value stored under `{key}` has another shape: {reason}"))
    })
}
