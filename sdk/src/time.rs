//! Dates and times for arguments and results.
//!
//! schemars has no schemas for jiff 1, so these wrap its types. Each dereferences to the one inside.

use std::borrow::Cow;

pub use jiff;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

macro_rules! formatted_string {
    ($(#[$doc:meta])* $name:ident($inner:ty), $format:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub $inner);

        impl JsonSchema for $name {
            fn schema_name() -> Cow<'static, str> {
                stringify!($inner).into()
            }

            fn json_schema(_: &mut SchemaGenerator) -> Schema {
                json_schema!({ "type": "string", "format": $format })
            }
        }

        impl From<$inner> for $name {
            fn from(inner: $inner) -> Self {
                Self(inner)
            }
        }

        impl std::ops::Deref for $name {
            type Target = $inner;

            fn deref(&self) -> &$inner {
                &self.0
            }
        }
    };
}

formatted_string! {
    /// An instant, written as `2026-03-01T09:30:00Z` or with an offset.
    Timestamp(jiff::Timestamp), "date-time"
}

formatted_string! {
    /// A day of the calendar, written as `2026-03-01`.
    Date(jiff::civil::Date), "date"
}
