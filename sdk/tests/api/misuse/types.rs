use toolbay_sdk::prelude::*;

struct Plain {}

/// Takes a type with no derives.
#[tool]
fn takes(_args: Plain) -> Result<()> {
    Ok(())
}

/// Returns a type with no derives.
#[tool]
fn returns() -> Result<Plain> {
    Ok(Plain {})
}

fn main() {}
