//! Asking a plugin what it offers, and checking the form of its answer.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use wasmtime::Store;
use wasmtime::component::Instance;
use wasmtime_wasi::WasiCtxBuilder;

use super::bindings::{self, tools};
use super::engine::Code;
use super::instance::{State, new_store};
use super::{Budget, Fault, Listeners};
use crate::config::{Limits, PluginId};
use crate::manifest::{APP_CONTEXT, Deprecation, Effect, Help, Manifest, Need, Tool};
use crate::schema::Schema;
use crate::text::clip;

/// The first list waits for every plugin, so describing gets less time than a call.
const MAX_TIME: Duration = Duration::from_secs(5);
const MAX_TOOLS: usize = 1000;
const MAX_DESCRIPTION_BYTES: usize = 16 << 10;

pub const REBUILD: &str = "Rebuild it against this version's `wit/plugin.wit`";

/// The plugin's manifest, and what it printed meanwhile. It runs with no grants.
pub async fn describe(code: &Code, limits: Limits) -> (Result<Manifest>, String) {
    let (id, wasi) = (PluginId::new(""), WasiCtxBuilder::new());
    let mut store = new_store(code, id, limits, &Budget::default(), wasi, Listeners::default());
    let _ticking = code.ticker.start();
    let time = limits.timeout.min(MAX_TIME);
    let manifest = tokio::time::timeout(time, ask(code, &mut store)).await.unwrap_or_else(|_| {
        bail!(
            "`describe` did not return within {}. Make it return at once",
            humantime::format_duration(time)
        )
    });
    (manifest, store.data().printed.text())
}

async fn ask(code: &Code, store: &mut Store<State>) -> Result<Manifest> {
    let component = code.pre.component();
    let interface = component.component_type();
    let imports: Vec<String> =
        interface.imports(component.engine()).map(|(name, _)| name.into()).collect();
    let exports: Vec<String> =
        interface.exports(component.engine()).map(|(name, _)| name.into()).collect();
    ensure!(
        component.get_export_index(None, bindings::TOOLS).is_some(),
        "it doesn't export `{}`, only {exports:?}. Build it with toolbay-sdk, or against `wit/plugin.wit`",
        bindings::TOOLS,
    );
    let has_content = component.get_export_index(None, bindings::CONTENT).is_some();

    let failed = |error, store: &Store<State>| {
        anyhow!("`describe` failed. {}", Fault::of_guest(&error, store.data()))
    };
    let instance =
        code.pre.instantiate_async(&mut *store).await.map_err(|error| failed(error, store))?;
    check_types(store, instance, has_content).map_err(|error| anyhow!("{error:#}. {REBUILD}"))?;
    let described =
        bindings::DESCRIBE.call(store, instance, ()).await.map_err(|error| failed(error, store))?;
    let mut manifest = Manifest { imports, exports, ..vet(described)? };
    if has_content {
        let content = bindings::DESCRIBE_CONTENT
            .call(store, instance, ())
            .await
            .map_err(|error| failed(error, store))?;
        manifest.content = Some(parse(&content, "its list of resources and prompts")?);
    }
    Ok(manifest)
}

fn check_types(store: &mut Store<State>, instance: Instance, has_content: bool) -> Result<()> {
    bindings::DESCRIBE.find(store, instance)?;
    bindings::CALL.find(store, instance)?;
    if has_content {
        bindings::DESCRIBE_CONTENT.find(store, instance)?;
        bindings::LIST_RESOURCES.find(store, instance)?;
        bindings::READ_RESOURCE.find(store, instance)?;
        bindings::GET_PROMPT.find(store, instance)?;
        bindings::COMPLETE.find(store, instance)?;
    }
    Ok(())
}

fn vet(described: tools::Manifest) -> Result<Manifest> {
    let count = described.tools.len();
    ensure!(
        count <= MAX_TOOLS,
        "it declares {count} tools, and the limit is {MAX_TOOLS}. Split it up"
    );
    ensure!(
        described.needs.len() <= MAX_TOOLS,
        "it declares more than {MAX_TOOLS} needs. Declare fewer"
    );
    let need = |need: tools::Need| Need {
        kind: serde_json::from_value(need.kind.into()).expect("any string is a kind"),
        target: need.target,
        reason: clip(&need.reason, 500).into(),
        optional: need.optional,
    };
    let mut manifest = Manifest {
        version: clip(&described.version, 100).into(),
        description: clip(&described.description, 2000).into(),
        needs: described.needs.into_iter().map(need).collect(),
        settings: described
            .settings_schema
            .map(|text| schema(&text, "settings", |_| Ok(())))
            .transpose()?,
        ..Manifest::default()
    };
    for tool in described.tools {
        let name = clip(&tool.name, 200).into();
        match vet_tool(tool) {
            Ok(tool) => manifest.tools.push(tool),
            Err(error) => manifest.rejected.push((name, format!("{error:#}"))),
        }
    }
    Ok(manifest)
}

fn vet_tool(tool: tools::Tool) -> Result<Tool> {
    let short = tool.description.len() <= MAX_DESCRIPTION_BYTES;
    ensure!(
        short,
        "its description is above {} KiB; move detail to its help",
        MAX_DESCRIPTION_BYTES >> 10
    );
    let help = tool.help.map(|text| parse::<Help>(&text, "its help")).transpose()?;
    Ok(Tool {
        name: clip(&tool.name, 200).into(),
        title: tool.title,
        description: tool.description,
        input: schema(&tool.input_schema, "input", prepare_input)?,
        output: tool
            .output_schema
            .map(|text| schema(&text, "output", prepare_output))
            .transpose()?,
        effect: match tool.effect {
            tools::Effect::ReadOnly => Effect::ReadOnly,
            tools::Effect::Write => Effect::Write,
            tools::Effect::Destructive => Effect::Destructive,
        },
        idempotent: tool.idempotent,
        category: tool.category.filter(|category| !category.trim().is_empty()),
        help: help.map(|help| serde_json::value::to_raw_value(&help)).transpose()?,
        deprecated: (tool.deprecated).map(|it| Deprecation {
            replacement: it.replacement,
            removed_in: it.removed_in,
            note: it.note,
        }),
        extra: tool.extra.map(|text| parse(&text, "its `extra`")).transpose()?.unwrap_or_default(),
    })
}

fn schema(text: &str, role: &str, prepare: fn(&mut Value) -> Result<()>) -> Result<Schema> {
    let vet = || {
        let mut json: Value = serde_json::from_str(text).context("it is not JSON")?;
        ensure!(json.is_object(), "it must be a JSON object");
        prepare(&mut json)?;
        Schema::vet(&json).map_err(|reason| anyhow!(reason))
    };
    vet().with_context(|| format!("its {role} schema is invalid"))
}

fn prepare_input(schema: &mut Value) -> Result<()> {
    ensure!(schema["type"] == "object", r#"MCP requires "type": "object" at its root; add that"#);
    if let Some(Value::Object(properties)) = schema.get_mut("properties") {
        properties.shift_remove(APP_CONTEXT);
    }
    if let Some(Value::Array(required)) = schema.get_mut("required") {
        required.retain(|name| name != APP_CONTEXT);
    }
    Ok(())
}

fn prepare_output(schema: &mut Value) -> Result<()> {
    if schema["type"] == "object"
        && let Some(root) = schema.as_object_mut()
        && let Value::Object(properties) = root.entry("properties").or_insert(json!({}))
    {
        properties.entry("_hint").or_insert(json!({ "type": "string" }));
        properties.entry("_deprecated").or_insert(json!({ "type": "object" }));
    }
    Ok(())
}

fn parse<T: DeserializeOwned>(text: &str, what: &str) -> Result<T> {
    serde_json::from_str(text)
        .map_err(|error| anyhow!("{what} has the wrong form: {}", clip(&error.to_string(), 300)))
}
