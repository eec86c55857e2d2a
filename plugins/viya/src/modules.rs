//! The modules published to SAS Micro Analytic Score, and their steps.

use toolbay_sdk::prelude::*;

use crate::api::Viya;
use crate::collection::{Items, Selected, Selection};
use crate::{help, if_not_found};

pub const SERVICE: &str = "microanalyticScore";

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Module {
    /// What the other tools take as `module`.
    id: String,
    /// The name that it was published under.
    name: String,
    /// What its author says about it.
    description: Option<String>,
    /// `public` or `private`. Only a public module can be scored.
    scope: Option<String>,
    /// Rises each time that it is published again.
    revision: Option<u64>,
}

/// List the models and decisions that are published to SAS Micro Analytic Score (MAS) for scoring.
#[tool(read_only, idempotent, title = "List MAS modules", help = help::list_mas_modules())]
pub fn list_mas_modules(selection: Selection, context: &AppContext) -> Result<Selected<Module>> {
    let modules = Items::new(Viya::connect(context)?, &[SERVICE, "modules"]);
    selection.take(modules, |module: &Module| &module.name)
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Describe {
    /// The module's `id`, from list_mas_modules.
    #[schemars(length(min = 1))]
    module: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Described {
    /// What can be run.
    steps: Vec<Step>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Step {
    /// What score_mas_module takes as `step`.
    pub id: String,
    /// What its author says about it.
    description: Option<String>,
    /// The values that it takes; null where it takes none.
    pub inputs: Option<Vec<Variable>>,
    /// The values that it gives; null where it gives none.
    outputs: Option<Vec<Variable>>,
}

#[derive(Deserialize, Serialize, JsonSchema)]
pub struct Variable {
    /// The variable's name.
    pub name: String,
    /// Such as `string`, `integer`, `decimal` or `decimalArray`.
    pub r#type: String,
    /// The length of an array; 0 for a single value.
    dim: Option<u64>,
    /// The most characters in a string.
    size: Option<u64>,
}

/// Show the steps of a MAS module, with the name and type of each input and output.
#[tool(read_only, idempotent, title = "Describe a MAS module", help = help::describe_mas_module())]
pub fn describe_mas_module(args: Describe, context: &AppContext) -> Result<Described> {
    Ok(Described { steps: steps(Viya::connect(context)?, &args.module)? })
}

pub fn steps(viya: Viya, module: &str) -> Result<Vec<Step>> {
    Items::new(viya, &[SERVICE, "modules", module, "steps"])
        .collect::<Result<_>>()
        .map_err(if_not_found("Call list_mas_modules, and pass a module's `id`."))
}
