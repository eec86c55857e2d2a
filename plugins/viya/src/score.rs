//! Running one step of a Micro Analytic Score module.

use toolbay_sdk::prelude::*;
use toolbay_sdk::serde_json::Map;

use crate::api::Viya;
use crate::help;
use crate::modules::{self, SERVICE, Step, Variable};

/// The step that SAS gives a published model, and the one that it gives a published decision.
const USUAL_STEPS: [&str; 2] = ["score", "execute"];

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Score {
    /// The module's `id`, from list_mas_modules.
    #[schemars(length(min = 1))]
    module: String,
    /// The step to run. Leave it out for the module's only step, or its `score` or `execute`.
    step: Option<String>,
    /// A value for each of the step's inputs, by name. Null is SAS's missing value.
    inputs: Map<String, Value>,
}

#[derive(Serialize, JsonSchema)]
pub struct Scored {
    /// The step that ran.
    step: String,
    /// Its outputs, by name. A binary value is in base64.
    outputs: Map<String, Value>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Execution {
    execution_state: Option<String>,
    // SAS's examples use both names.
    #[serde(alias = "output")]
    outputs: Option<Vec<Named>>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
    #[serde(default)]
    value: Value,
}

/// Score one record with a model or decision that is published to MAS, and return its outputs.
#[tool(read_only, title = "Score with a MAS module", help = help::score_mas_module())]
pub fn score_mas_module(args: Score, context: &AppContext) -> Result<Scored> {
    let viya = Viya::connect(context)?;
    let steps = modules::steps(viya, &args.module)?;
    let step = choose(&steps, args.step.as_deref())?;
    let inputs = bind(step.inputs.as_deref().unwrap_or_default(), args.inputs)?;

    let request = viya.request("POST", &[SERVICE, "modules", &args.module, "steps", &step.id]);
    let execution: Execution = viya.send(request.json(&json!({ "inputs": inputs })))?.json()?;
    if let Some(state) = execution.execution_state.filter(|state| state != "completed") {
        let message = format!("The step `{}` gave no result: its state is `{state}`.", step.id);
        return Err(Error::new("sas_error", message).with_hint("Try again in a moment."));
    }
    let outputs = execution.outputs.into_iter().flatten().map(|it| (it.name, it.value)).collect();
    Ok(Scored { step: step.id.clone(), outputs })
}

fn choose<'a>(steps: &'a [Step], wanted: Option<&str>) -> Result<&'a Step> {
    let find = |id: &str| steps.iter().find(|step| same_name(&step.id, id));
    let chosen = match (wanted, steps) {
        (Some(id), _) => find(id),
        (None, [only]) => Some(only),
        (None, _) => USUAL_STEPS.into_iter().find_map(find),
    };
    chosen.ok_or_else(|| {
        let id = wanted.unwrap_or(USUAL_STEPS[0]);
        Error::invalid_params(format!("The module has no step `{id}`."))
            .with_details(json!({ "steps": steps.iter().map(|it| &it.id).collect::<Vec<_>>() }))
            .with_hint("Set `step` to one of `steps` in the details.")
    })
}

/// Pairs the values with the step's inputs. None may be left out or left over, since a misspelt
/// name would otherwise be scored as a missing value, and give a plausible but wrong result.
fn bind(variables: &[Variable], mut values: Map<String, Value>) -> Result<Vec<Value>> {
    let (mut inputs, mut missing) = (Vec::new(), Vec::new());
    for Variable { name, r#type, .. } in variables {
        let key = values.keys().find(|key| same_name(key, name)).cloned();
        match key.and_then(|key| values.remove(&key)) {
            Some(value) if r#type.contains("binary") => {
                inputs.push(json!({ "name": name, "value": value, "encoding": "b64" }));
            }
            Some(value) => inputs.push(json!({ "name": name, "value": value })),
            None => missing.push(name),
        }
    }
    if missing.is_empty() && values.is_empty() {
        return Ok(inputs);
    }
    let unknown: Vec<_> = values.keys().collect();
    Err(Error::invalid_params("`inputs` doesn't have exactly the names that the step takes.")
        .with_details(json!({ "missing": missing, "unknown": unknown }))
        .with_hint(
            "Add each of `missing`, as null if it has no value, and drop each of `unknown`.",
        ))
}

/// SAS names ignore letter case, and a signature may pad them with spaces.
fn same_name(a: &str, b: &str) -> bool {
    a.trim().to_lowercase() == b.trim().to_lowercase()
}
