//! Notes that last between conversations. Each is a string in `ext`, under its own key.

mod help;
#[cfg(test)]
mod tests;

use toolbay_sdk::prelude::*;

plugin!(remember, recall, forget);

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Remember {
    /// A short name to find the note by, such as `project/deadline`.
    #[schemars(length(min = 1, max = 200))]
    key: String,
    /// What to remember.
    #[schemars(length(min = 1, max = 10_000))]
    text: String,
}

#[derive(Serialize, JsonSchema)]
struct Remembered {
    /// The note's key.
    key: String,
    /// The text that this one replaced; null for a new note.
    previous: Option<String>,
}

/// Save a note under a key, to recall in later conversations. It replaces any note with that key.
#[tool(write, idempotent, title = "Remember a note", help = help::remember())]
fn remember(Remember { key, text }: Remember, context: &AppContext) -> Result<Remembered> {
    let mut previous = None;
    context.ext.update(&key, |old| {
        previous = old;
        text.clone()
    })?;
    Ok(Remembered { key, previous })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Recall {
    /// Return only the note with exactly this key.
    #[schemars(length(min = 1, max = 200))]
    key: Option<String>,
    /// Return only notes whose key or text has all of these words, in any letter case.
    query: Option<String>,
    /// Continue after this key: the `next` of the previous result.
    after: Option<String>,
    /// The most notes to return.
    #[serde(default = "default_limit")]
    #[schemars(range(min = 1, max = 100))]
    limit: usize,
}

fn default_limit() -> usize {
    20
}

#[derive(Serialize, JsonSchema)]
struct Recalled {
    /// The notes found, in key order.
    notes: Vec<Note>,
    /// Where there are more, pass this as `after` to get them.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
}

#[derive(Serialize, JsonSchema)]
struct Note {
    /// The note's key.
    key: String,
    /// What the note says.
    text: String,
}

impl Note {
    fn has_all(&self, lowercase_words: &str) -> bool {
        let searched = format!("{} {}", self.key, self.text).to_lowercase();
        lowercase_words.split_whitespace().all(|word| searched.contains(word))
    }
}

/// Read saved notes: one by its key, those that match a search, or all of them when given neither.
#[tool(read_only, idempotent, title = "Recall notes", help = help::recall())]
fn recall(args: Recall, context: &AppContext) -> Result<Output<Recalled>> {
    let keys: Box<dyn Iterator<Item = Result<String>>> = match &args.key {
        Some(key) => Box::new(std::iter::once(Ok(key.clone()))),
        None => Box::new(context.ext.keys_after("", args.after.as_deref())),
    };
    let words = args.query.unwrap_or_default().to_lowercase();

    let mut notes: Vec<Note> = Vec::new();
    for key in keys {
        let key = key?;
        let note = context.ext.get(&key)?.map(|text| Note { key, text });
        let Some(note) = note.filter(|note| note.has_all(&words)) else { continue };
        if notes.len() == args.limit {
            let next = notes.last().map(|note| note.key.clone());
            return Ok(Output::new(Recalled { notes, next })
                .with_hint("There are more. Pass `next` as `after`."));
        }
        notes.push(note);
    }

    let missed = notes.is_empty() && (args.key.is_some() || !words.is_empty());
    let output = Output::new(Recalled { notes, next: None });
    Ok(if missed {
        output.with_hint("No note matches. Leave out `key` and `query` to list them all.")
    } else {
        output
    })
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Forget {
    /// The exact key of the note to delete.
    #[schemars(length(min = 1, max = 200))]
    key: String,
    /// Must be true, to show that the user wants the note deleted.
    #[serde(default)]
    confirm: bool,
}

/// Delete a saved note for good, and return what it said.
#[tool(destructive, idempotent, title = "Forget a note", help = help::forget())]
fn forget(Forget { key, confirm }: Forget, context: &AppContext) -> Result<Note> {
    if !confirm {
        return Err(Error::new(
            "confirmation_required",
            format!("`{key}` was not deleted, as `confirm` is not true."),
        )
        .with_hint("If the user wants it deleted, call again with `confirm` set to true."));
    }
    match context.ext.take(&key)? {
        Some(text) => Ok(Note { key, text }),
        None => Err(Error::not_found(format!("There is no note `{key}`."))
            .with_hint("Recall the notes to see their keys.")),
    }
}
