//! `toolbay check`: what in a plugin would trouble a client or a model, each with its fix.

use std::sync::LazyLock;

use regex::Regex;
use serde::Serialize;
use serde_json::Value;

use super::{Catalog, Entry};
use crate::config::PluginId;
use crate::manifest::Effect;
use crate::schema::{summary, walk};
use crate::text::fold;

/// Cursor allows 60 characters for the server's name and the tool's together.
const PORTABLE_NAME: usize = 50;

#[derive(Debug, Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub severity: Severity,
    /// The name of the lint.
    pub lint: &'static str,
    pub tool: String,
    /// What is wrong, and then the fix.
    pub message: String,
}

impl Catalog {
    pub fn lint(&self, plugin: &PluginId) -> Vec<Finding> {
        let left_out = self.left_out.iter().filter(|it| it.plugin == *plugin).map(|it| Finding {
            severity: Severity::Error,
            lint: "not-served",
            tool: it.name.clone(),
            message: it.reason.clone(),
        });
        let mut findings: Vec<_> = left_out.collect();
        for entry in
            self.tools.values().chain(&self.withheld).filter(|entry| entry.plugin() == plugin)
        {
            let mut linter = Linter { entry, findings: &mut findings };
            linter.name(self.brand.0.as_deref());
            linter.retirement();
            // A retired name repeats its replacement, whose findings say it all.
            if entry.deprecation().is_none() {
                linter.schemas();
                linter.descriptions();
                linter.examples();
                linter.confirmation();
            }
        }
        findings
    }
}

struct Linter<'a> {
    entry: &'a Entry,
    findings: &'a mut Vec<Finding>,
}

impl Linter<'_> {
    fn report(&mut self, severity: Severity, lint: &'static str, message: String) {
        self.findings.push(Finding {
            severity,
            lint,
            tool: self.entry.tool().name.clone(),
            message,
        });
    }

    fn name(&mut self, brand: Option<&str>) {
        let served = &self.entry.served;
        if served.len() > PORTABLE_NAME {
            let message = format!(
                "some clients reject `{served}` with the server's name before it. Keep to {PORTABLE_NAME} characters"
            );
            self.report(Severity::Warning, "long-name", message);
        }
        if let Some(brand) = brand
            .filter(|brand| self.entry.names.declared.starts_with(&format!("{}-", fold(brand))))
        {
            let message = format!(
                "it is served as `{served}`, since the host adds the brand. Take `{brand}` out of the name"
            );
            self.report(Severity::Error, "brand-in-name", message);
        }
    }

    fn retirement(&mut self) {
        let Some(deprecation) = self.entry.deprecation() else { return };
        let (now, due) = (&self.entry.manifest.version, &deprecation.removed_in);
        let message = match (version(now), version(due)) {
            (Some(now), Some(due)) if now < due => return,
            (Some(_), Some(_)) => format!(
                "this retired name was to go in {due}, and the plugin is at {now}. Remove it"
            ),
            _ => format!(
                "`removed_in` ({due:?}) can't be compared with the version ({now:?}). Write both like 1.2.0"
            ),
        };
        self.report(Severity::Error, "overdue-alias", message);
    }

    fn schemas(&mut self) {
        let tool = self.entry.tool();
        for (role, schema) in [("input", Some(&tool.input)), ("output", tool.output.as_ref())] {
            let Some(root) = schema.map(|schema| schema.json()) else { continue };
            walk(&root, &mut |at, schema| {
                if let Some(trouble) = unportable(at, schema) {
                    self.report(
                        Severity::Warning,
                        "unportable-schema",
                        format!("its {role} schema, at `#{at}`: some clients reject {trouble}"),
                    );
                }
                // A branch may require what its parent declares.
                let is_branch = at.rsplit('/').take(2).any(|it| {
                    ["allOf", "anyOf", "oneOf", "if", "then", "else", "not"].contains(&it)
                });
                let required =
                    schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
                for name in
                    required.filter(|name| !is_branch && schema["properties"].get(name).is_none())
                {
                    let message = format!(
                        "its {role} schema, at `#{at}`, requires `{name}` but has no such property. \
                         Add it, or drop the name"
                    );
                    self.report(Severity::Error, "required-without-property", message);
                }
            });
        }
    }

    fn descriptions(&mut self) {
        static MENTIONS_A_DEFAULT: LazyLock<Regex> = LazyLock::new(|| {
            // A default that is worked out at each call, such as "now", can't stand in a schema.
            let value = r#"["'`]|(?:-?[\d.]+|[\w-]+)\s*(?:[.,;)]|$)"#;
            Regex::new(&format!(r"(?i)\bdefault(?:s to| is|\s*[:=])\s*(?:{value})"))
                .expect("a valid pattern")
        });
        static COMPUTED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"(?i)\bdefault\w*\W+(?:\w+ )?(?:now|today|all|none)\b")
                .expect("a valid pattern")
        });

        let tool = self.entry.tool();
        let name = fold(&tool.name);
        let words =
            tool.description.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        // Some scripts put no spaces between words.
        let telling = words
            .filter(|word| !name.split('-').any(|part| part == fold(word)))
            .map(|word| word.len().div_ceil(15));
        if telling.sum::<usize>() < 3 {
            let message = "its description is missing, or says little beyond its name. \
                           Say what it does and returns, and when to use it";
            self.report(Severity::Warning, "vague-description", message.into());
        }
        walk(&tool.input.json(), &mut |at, schema| {
            let Some((parents, parameter)) =
                at.rsplit_once("/properties/").filter(|(_, name)| !name.contains('/'))
            else {
                return;
            };
            let description = schema["description"].as_str().unwrap_or_default();
            if parents.is_empty() && description.trim().is_empty() {
                self.report(
                    Severity::Warning,
                    "vague-description",
                    format!("`{parameter}` has no description. Say what it is for"),
                );
            }
            if schema.get("default").is_none()
                && MENTIONS_A_DEFAULT.is_match(description)
                && !COMPUTED.is_match(description)
            {
                let message = format!(
                    "the description of `{parameter}` mentions a default that its schema lacks. \
                     Add `default` to the schema"
                );
                self.report(Severity::Warning, "missing-default", message);
            }
        });
    }

    fn examples(&mut self) {
        let tool = self.entry.tool();
        for example in tool.help().into_iter().flat_map(|help| help.examples) {
            if let Err(mismatches) = tool.input.verify(&example.arguments) {
                let message = format!(
                    "the example {:?} fails the schema: {}. Correct one of them",
                    example.description,
                    summary(&mismatches)
                );
                self.report(Severity::Error, "bad-example", message);
            }
        }
    }

    fn confirmation(&mut self) {
        if self.entry.effect == Effect::Destructive
            && self.entry.tool().input.json()["properties"].get("confirm").is_none()
        {
            let message = "it is destructive, and has no `confirm` parameter. Add one, or state a milder effect";
            self.report(Severity::Warning, "unconfirmed-destruction", message.into());
        }
    }
}

/// The shape of `schema` that real clients reject, and what to write instead.
fn unportable(at: &str, schema: &Value) -> Option<&'static str> {
    let has = |keywords: &[&str]| keywords.iter().any(|keyword| schema.get(keyword).is_some());
    if has(&["$ref", "$defs", "definitions"]) {
        Some("references. Write the schema out in place")
    } else if schema["type"].is_array() {
        Some("a list of types. Use `anyOf`")
    } else if schema.is_boolean() && at.rsplit('/').nth(1) == Some("properties") {
        Some("a boolean as a schema. Write an object")
    } else if at.is_empty() && has(&["anyOf", "oneOf", "allOf"]) {
        Some("a union at the root. Move it into a property")
    } else if schema["type"] == "array" && !has(&["items"]) {
        Some("an array with no `items`. Add them")
    } else {
        None
    }
}

/// Reads `2`, `2.1` and `v2.1.0` alike.
fn version(text: &str) -> Option<semver::Version> {
    let text = text.trim().trim_start_matches('v');
    ["", ".0", ".0.0"].iter().find_map(|padding| format!("{text}{padding}").parse().ok())
}
