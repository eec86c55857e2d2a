//! Exact work on text, which a model can only estimate. It needs no grant.

mod count;
mod diff;
mod extract;
mod hash;

toolbay_sdk::plugin!(count::count_text, diff::diff_text, extract::extract_matches, hash::hash_text);
