//! `toolbay catalog`: the whole surface, in a stable order, for review and for reference.

use minijinja::{AutoEscape, Environment};
use serde_json::{Value, json};

use super::{Catalog, Toolsets};
use crate::config::Tools;

impl Catalog {
    /// Everything under the operator's ceiling. It holds no digest, so a rebuild alone changes nothing.
    pub fn surface(&self) -> Value {
        let view = self.view(None, Toolsets::from([Tools::ALL.into()]));
        let tools = view.list().into_iter().map(|definition| {
            let mut tool = json!(definition);
            match self.tools.get(&*definition.name) {
                Some(entry) => {
                    tool["plugin"] = json!(entry.plugin());
                    tool["effect"] = json!(entry.effect);
                    tool["toolsets"] = if entry.deprecation().is_some() {
                        json!([])
                    } else {
                        json!(entry.toolsets)
                    };
                    tool["help"] = json!(entry.tool().help());
                }
                None => tool["toolsets"] = json!([Tools::SERVER_INFO]),
            }
            tool
        });
        let plugins = self.sources.iter().map(|(name, source)| {
            let manifest = &source.manifest;
            json!({
                "name": name,
                "version": manifest.version,
                "description": manifest.description,
                "needs": manifest.needs,
                "settings": manifest.settings,
            })
        });
        let retired = view
            .ceiling()
            .filter_map(|entry| Some((entry.served.to_string(), json!(entry.deprecation()?))));
        json!({
            "brand": self.brand.0,
            "plugins": plugins.collect::<Vec<_>>(),
            "toolsets": view.toolsets(),
            "tools": tools.collect::<Vec<_>>(),
            "deprecated": retired.collect::<Value>(),
            "resources": view.fixed_resources(),
            "resourceTemplates": view.templates(),
            "prompts": view.prompts(),
        })
    }
}

pub fn markdown(surface: &Value) -> Result<String, minijinja::Error> {
    render(include_str!("templates/reference.md"), AutoEscape::None, surface)
}

pub fn html(surface: &Value) -> Result<String, minijinja::Error> {
    render(include_str!("templates/reference.html"), AutoEscape::Html, surface)
}

fn render(template: &str, escape: AutoEscape, surface: &Value) -> Result<String, minijinja::Error> {
    let mut surface = surface.clone();
    for tool in surface["tools"].as_array_mut().into_iter().flatten() {
        tool["parameters"] = parameters(&tool["inputSchema"]);
        for example in
            tool.pointer_mut("/help/examples").and_then(Value::as_array_mut).into_iter().flatten()
        {
            example["arguments"] = example["arguments"].to_string().into();
        }
    }
    let mut environment = Environment::new();
    environment.set_auto_escape_callback(move |_| escape.clone());
    environment.add_filter("text", as_markdown_text);
    let page = environment
        .render_str(template, minijinja::Value::from(minijinja::value::Serde(&surface)))?;
    Ok(page.trim().to_owned() + "\n")
}

/// A row for each parameter of an input schema.
fn parameters(schema: &Value) -> Value {
    let row = |(name, property): (&String, &Value)| {
        json!({
            "name": name,
            "type": type_of(property),
            "required": schema["required"].as_array().is_some_and(|required| required.contains(&json!(name))),
            "default": property.get("default").map(Value::to_string).unwrap_or_default(),
            "description": property["description"].as_str().unwrap_or_default(),
        })
    };
    schema["properties"].as_object().into_iter().flatten().map(row).collect()
}

fn type_of(schema: &Value) -> String {
    let either = |options: &Vec<Value>, name: fn(&Value) -> String| {
        options.iter().map(name).collect::<Vec<_>>().join(" or ")
    };
    if let Some(options) = schema["enum"].as_array().filter(|options| options.len() <= 6) {
        either(options, Value::to_string)
    } else if let Some(branches) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
        either(branches, type_of)
    } else if let Some(constant) = schema.get("const") {
        constant.to_string()
    } else if schema["type"] == "array" {
        format!("array of {}", type_of(&schema["items"]))
    } else {
        schema["format"].as_str().or(schema["type"].as_str()).unwrap_or("any").into()
    }
}

/// One line in which nothing is markup.
fn as_markdown_text(text: &str) -> String {
    let line = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let starts_a_block = |index: usize, c: char| {
        "-+=.)".contains(c) && line[..index].chars().all(|it| it.is_ascii_digit())
    };
    let escape = |(index, c)| {
        ("\\`*_[]<>|#&~".contains(c) || starts_a_block(index, c))
            .then_some('\\')
            .into_iter()
            .chain([c])
    };
    line.char_indices().flat_map(escape).collect()
}
