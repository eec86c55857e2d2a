use toolbay_sdk::prelude::*;

/// Misspells an option.
#[tool(readonly)]
fn misspelt() -> Result<()> {
    Ok(())
}

/// States two effects.
#[tool(read_only, write)]
fn undecided() -> Result<()> {
    Ok(())
}

/// Keeps its old name for ever.
#[tool(renamed(from = "old"))]
fn renamed() -> Result<()> {
    Ok(())
}

/// Has a template that can't be read back.
#[resource(uri = "notes://{?query}")]
fn searched() -> Result<String> {
    Ok(String::new())
}

plugin!(misspelt, setting = Value);

fn main() {}
