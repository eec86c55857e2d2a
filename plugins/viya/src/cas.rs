//! The libraries of a CAS server.

use toolbay_sdk::prelude::*;

use crate::api::Viya;
use crate::collection::{Items, Selected, Selection};
use crate::{Settings, help, if_not_found};

/// A caslib's `attributes` are left out on purpose: they can hold a database's user and password.
#[derive(Deserialize, Serialize, JsonSchema)]
#[schemars(description = "A CAS library.")]
pub struct Caslib {
    /// The name that a program refers to it by.
    name: String,
    /// What its owner says about it.
    description: Option<String>,
    /// The kind of data source, such as `PATH` or `oracle`.
    r#type: Option<String>,
    /// Where its files are, on the server.
    path: Option<String>,
    /// `global` or `session`.
    scope: Option<String>,
}

/// List the libraries (caslibs) of the SAS Viya CAS server, with the data source of each.
#[tool(read_only, idempotent, title = "List CAS libraries", help = help::list_caslibs())]
pub fn list_caslibs(selection: Selection, context: &AppContext) -> Result<Selected<Caslib>> {
    let Settings { cas, .. } = context.settings()?;
    let path = ["casManagement", "servers", &cas, "caslibs"];
    selection
        .take(Items::new(Viya::connect(context)?, &path), |caslib: &Caslib| &caslib.name)
        .map_err(if_not_found("The operator must name a CAS server in the plugin's setting `cas`."))
}
