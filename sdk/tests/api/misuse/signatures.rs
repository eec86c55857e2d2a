use toolbay_sdk::prelude::*;

/// Waits.
#[tool]
async fn waits() -> Result<()> {
    Ok(())
}

/// Takes a bare argument.
#[tool]
fn bare(_name: String) -> Result<()> {
    Ok(())
}

/// Takes the context first.
#[tool]
fn backwards(_context: &AppContext, _args: Value) -> Result<()> {
    Ok(())
}

/// Returns nothing.
#[tool]
fn silent() {}

#[tool]
fn undocumented() -> Result<()> {
    Ok(())
}

plugin!(waits, bare, backwards, silent, undocumented);

fn main() {}
