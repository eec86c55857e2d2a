//! Reading typed values, with errors that name the field at fault.

use serde::de::{DeserializeOwned, Deserializer};
use serde_json::Value;

use crate::{Error, Result};

/// Names and values, as prompts and URI templates get them.
pub type Strings = [(String, String)];

/// A type that arguments can be read into.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot hold arguments",
    note = "add `#[derive(Deserialize, JsonSchema)]` to `{Self}`"
)]
pub trait Arguments: Sized {
    fn read<'de>(from: impl Deserializer<'de>) -> Result<Self>;
}

#[diagnostic::do_not_recommend]
impl<T: DeserializeOwned> Arguments for T {
    fn read<'de>(from: impl Deserializer<'de>) -> Result<Self> {
        serde_path_to_error::deserialize(from)
            .map_err(|error| Error::invalid_params(format!("Bad arguments: {error}")))
    }
}

#[doc(hidden)]
pub fn parse_arguments<T: Arguments>(json: &str) -> Result<T> {
    T::read(&mut serde_json::Deserializer::from_str(json))
}

/// Reads numbers, booleans and enums from strings, as a query string's would be read.
#[doc(hidden)]
pub fn parse_strings<T: Arguments>(strings: &Strings) -> Result<T> {
    let query = form_urlencoded::Serializer::new(String::new()).extend_pairs(strings).finish();
    T::read(serde_urlencoded::Deserializer::new(form_urlencoded::parse(query.as_bytes())))
}

/// Reads JSON, or gives the reason why not, for the caller to say what it was reading.
pub(crate) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, String> {
    let mut deserializer = serde_json::Deserializer::from_slice(json);
    let value =
        serde_path_to_error::deserialize(&mut deserializer).map_err(|error| error.to_string())?;
    deserializer.end().map_err(|error| error.to_string())?;
    Ok(value)
}

/// MCP leaves out a member that has no value, and strict clients refuse `null` in its place.
pub(crate) fn without_nulls(mut object: Value) -> Value {
    if let Value::Object(members) = &mut object {
        members.retain(|_, value| !value.is_null());
    }
    object
}
