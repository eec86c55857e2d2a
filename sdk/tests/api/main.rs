//! The SDK as a plugin author meets it.

mod content;
mod context;
mod http;
mod input;
mod schemas;
mod tools;

/// After changing a message, or the compiler, refresh the `.stderr` files with `TRYBUILD=overwrite`.
#[test]
fn misuse_gives_a_readable_compile_error() {
    trybuild::TestCases::new().compile_fail("tests/api/misuse/*.rs");
}
