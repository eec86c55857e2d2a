use std::cmp::Reverse;
use std::collections::BTreeMap;

use toolbay_sdk::prelude::*;

#[derive(Deserialize, JsonSchema)]
struct TopWords {
    /// The text to read.
    text: String,
    /// The most words to list.
    #[serde(default = "default_limit")]
    #[schemars(range(min = 1, max = 100))]
    limit: usize,
}

fn default_limit() -> usize {
    10
}

#[derive(Serialize, JsonSchema)]
struct Ranking {
    /// How many words the text has.
    total: usize,
    words: Vec<Word>,
}

#[derive(Serialize, JsonSchema)]
struct Word {
    word: String,
    count: usize,
}

/// List the most frequent words of a text, with exact counts.
#[tool(read_only, idempotent, help = help())]
fn top_words(args: TopWords) -> Result<Ranking> {
    let mut counts = BTreeMap::<String, usize>::new();
    for word in args.text.split(|c: char| c.is_whitespace() || ".,;:!?\"()".contains(c)) {
        if !word.is_empty() {
            *counts.entry(word.to_lowercase()).or_default() += 1;
        }
    }
    if counts.is_empty() {
        return Err(Error::new("no_words", "The text has no words.").with_hint("Give some prose."));
    }
    let total = counts.values().sum();
    let mut words: Vec<_> = counts.into_iter().map(|(word, count)| Word { word, count }).collect();
    words.sort_by_key(|word| Reverse(word.count));
    words.truncate(args.limit);
    Ok(Ranking { total, words })
}

fn help() -> Help {
    Help::new()
        .when_to_use("To see what a text dwells on, or which words it overuses.")
        .when_not_to_use("For a language that puts no spaces between its words.")
        .example("Find the top word", json!({ "text": "tea for tea", "limit": 1 }), "`tea`, twice")
}

plugin!(top_words);
