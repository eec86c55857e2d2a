//! The answer of `get_tool_help`.

use serde::Serialize;
use serde_json::{Value, json};

use super::{Found, View};
use crate::failure::Failure;
use crate::manifest::Help;
use crate::text::{clip, did_you_mean, fold, quoted_list};

const MAX_EXTENDED_BYTES: usize = 24 << 10;

impl View<'_> {
    pub fn help(&self, name: &str, include_examples: bool) -> Result<Value, Failure> {
        let spellings = [fold(name), fold(&self.catalog.brand.apply(name))];
        let meant = || self.names().into_iter().find(|served| spellings.contains(&fold(served)));
        let found = match self.find(name) {
            Found::Unknown => meant().map_or(Found::Unknown, |served| self.find(served)),
            found => found,
        };
        let (definition, help, deprecation) = match found {
            Found::OnHand(entry) | Found::OutsideHand(entry) => {
                (entry.definition().clone(), entry.tool().help(), entry.deprecation())
            }
            Found::Builtin(builtin, served) => (self.define(builtin, served), None, None),
            Found::Ambiguous(_) | Found::Unknown => {
                let (name, names) = (clip(name, 100), self.names());
                let message = format!(
                    "There is no tool `{name}`.{}",
                    did_you_mean(&name, names.iter().copied())
                );
                return Err(Failure::new("not_found", message)
                    .hint(format!("The tools are {}.", quoted_list(names))));
            }
        };

        let name = &definition.name;
        let mut answer = json!({
            "tool_name": name,
            "basic_info": {
                "name": name,
                "description": definition.description,
                "input_schema": definition.input_schema,
            },
            "extended_info": null,
            "has_extended_info": help.is_some(),
        });
        if let Some(deprecation) = deprecation {
            answer["basic_info"]["deprecated"] = json!(deprecation);
        }
        match help {
            None => {
                answer["message"] = format!("`{name}` has no help beyond its definition.").into()
            }
            Some(mut help) => {
                help.examples.retain(|_| include_examples);
                if !trim(&mut help) {
                    answer["message"] = "The help is long, so part of it is left out.".into();
                }
                answer["extended_info"] = json!(help);
            }
        }
        Ok(answer)
    }
}

/// Drops what doesn't fit, the least useful first, and says whether everything did.
fn trim(help: &mut Help) -> bool {
    let mut room = Room { left: MAX_EXTENDED_BYTES, whole: true };
    help.when_to_use.take_if(|text| !room.takes(text));
    help.when_not_to_use.take_if(|text| !room.takes(text));
    help.parameter_details.retain(|name, text| room.takes(&(name, text)));
    help.examples.retain(|example| room.takes(example));
    help.troubleshooting.retain(|remedy| room.takes(remedy));
    help.common_patterns.retain(|pattern| room.takes(pattern));
    room.whole
}

struct Room {
    left: usize,
    whole: bool,
}

impl Room {
    fn takes(&mut self, item: &impl Serialize) -> bool {
        let left =
            serde_json::to_vec(item).ok().and_then(|text| self.left.checked_sub(text.len() + 1));
        self.left = left.unwrap_or(self.left);
        self.whole &= left.is_some();
        left.is_some()
    }
}
