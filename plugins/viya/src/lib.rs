//! SAS Viya, through its REST APIs. The host signs in, so no credential passes through here.

mod api;
mod cas;
mod collection;
mod compute;
mod help;
mod modules;
mod program;
mod score;
#[cfg(test)]
mod tests;

use toolbay_sdk::prelude::*;

plugin!(
    modules::list_mas_modules,
    modules::describe_mas_module,
    score::score_mas_module,
    cas::list_caslibs,
    program::run_sas_program,
    settings = Settings,
    needs = [Need::connection(api::CONNECTION, "To score modules, list caslibs and run programs.")]
);

#[derive(Deserialize, Serialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    /// The name of the CAS server whose libraries are listed.
    #[schemars(length(min = 1))]
    cas: String,
    /// The name of the compute context that programs run in.
    #[schemars(length(min = 1))]
    sas: String,
}

impl Default for Settings {
    fn default() -> Self {
        Self { cas: "cas-shared-default".into(), sas: "SAS Job Execution compute context".into() }
    }
}

/// Gives an error with the code `not_found` this hint, and leaves others as they are.
fn if_not_found(hint: &str) -> impl Fn(Error) -> Error {
    move |error| if error.code() == "not_found" { error.with_hint(hint) } else { error }
}
