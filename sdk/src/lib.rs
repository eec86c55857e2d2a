//! Write MCP tools as plain functions, and build them into a plugin that toolbay serves.
//!
//! This is a whole plugin. Its schema comes from the types, and its descriptions from the doc
//! comments:
//!
//! ```
//! use toolbay_sdk::prelude::*;
//!
//! #[derive(Deserialize, JsonSchema)]
//! struct Greet {
//!     /// Who to greet.
//!     name: String,
//! }
//!
//! /// Greet someone by name.
//! #[tool(read_only)]
//! fn greet(args: Greet, context: &AppContext) -> Result<String> {
//!     Ok(format!("Hello {}, from {}", args.name, context.caller.subject))
//! }
//!
//! plugin!(greet);
//! # fn main() {}
//! ```
//!
//! Make the crate a `cdylib` that depends on `toolbay-sdk` and `serde`, and build it with
//! `cargo build --target wasm32-wasip2`. Each call runs in a fresh instance, so a `static` keeps
//! nothing: state goes in [`Ext`].
//!
//! | To | See |
//! |---|---|
//! | Declare tools | [`#[tool]`](macro@tool), [`plugin!`](macro@plugin), [`Help`], [`Need`] |
//! | Return a value or a failure | [`Output`], [`Content`], [`Error`] |
//! | Read settings, keep state, log, report progress | [`AppContext`], [`Ext`] |
//! | Ask the user or the client's model | [`input`] |
//! | Serve resources and prompts | [`#[resource]`](macro@resource), [`#[prompt]`](macro@prompt) |
//! | Test without a host | [`testing`] |
//!
//! # Features
//!
//! | Feature | Adds |
//! |---|---|
//! | `http` | The `http` module: a blocking client on `wasi:http` |
//! | `jiff` | The `time` module: `Timestamp` and `Date`, with the formats `date-time` and `date` |
//! | `uuid` | `Uuid`, with the format `uuid` |

#![warn(missing_docs)]

mod bindings;
mod content;
mod context;
mod error;
#[cfg(target_family = "wasm")]
mod exports;
mod ext;
mod help;
mod host;
#[cfg(feature = "http")]
pub mod http;
pub mod input;
mod json;
mod need;
mod output;
mod plugin;
mod provider;
mod schema;
#[cfg(not(target_family = "wasm"))]
pub mod testing;
#[cfg(feature = "jiff")]
pub mod time;
mod tool;

pub use bindings::host::{Caller, Connection, Level};
pub use content::{Content, Contents, ResourceLink};
pub use context::{AppContext, ClientInfo};
pub use error::{Error, Result};
pub use ext::Ext;
pub use help::Help;
pub use need::Need;
pub use output::Output;
pub use plugin::Plugin;
pub use provider::{Message, Page, Typing, encode_uri_part};
#[cfg(feature = "uuid")]
pub use uuid::Uuid;
pub use {schemars, serde_json};

/// Declares a function as a tool. List it in [`plugin!`](macro@plugin) to serve it.
///
/// The function takes `args`, a struct that derives `Deserialize` and `JsonSchema`, then
/// `context: &AppContext`; either may be left out. Its doc comment is the tool's description. It
/// returns a `Result` of one of these:
///
/// | Value | The client gets |
/// |---|---|
/// | `String`, `&'static str` | Text |
/// | A struct that derives `Serialize` and `JsonSchema` | That object with `success: true`, and an output schema |
/// | A list, a number, or another such value | `{success: true, result: value}`, and an output schema |
/// | `()` | `{success: true}` |
/// | [`Content`] | That block |
/// | [`Output`] | Its value, with a hint or more content |
///
/// | Option | Meaning |
/// |---|---|
/// | `read_only`, `write`, `destructive` | Its effect. A tool that states none is destructive. |
/// | `idempotent` | Repeating a call changes nothing more. |
/// | `name = "..."` | Its name, where that isn't the function's. |
/// | `title = "..."` | A name for people to read. |
/// | `category = "..."` | Decides which toolsets carry it. The default is the plugin's name. |
/// | `help = expr` | Its [`Help`]. |
/// | `renamed(from = "old", removed_in = "2.0.0")` | Also answers to an old name, which is deprecated. May repeat. |
/// | `deprecated(replacement = "new", removed_in = "2.0.0")` | Retires this tool, which keeps its own body. Both take a `note`. |
/// | `input_schema = expr`, `output_schema = expr` | A JSON value, served as written in place of the derived schema. |
/// | `extra = expr` | A JSON object of further members of MCP's definition, such as `icons` and `_meta`. |
///
/// The macro also defines a hidden type with the function's name, so that name can't be a module's
/// in the same scope. `plugin!(search::search)` is fine.
pub use toolbay_sdk_macros::tool;

/// Declares a function as a resource or a resource template. List it in `plugin!(resources = [...])`.
///
/// It is written like a tool, and returns a `Result` of a `String`, a `Vec<u8>` or [`Contents`]. Its
/// `args` are the template's variables, percent-decoded: treat them as you would any argument, since
/// they can hold `/` and `..`. Fail with [`Error::not_found`] where they name nothing.
///
/// | Option | Meaning |
/// |---|---|
/// | `uri = "..."` | A URI, or a template with `{name}` for one segment and `{+name}` for several. Required. |
/// | `mime_type = "..."` | The media type of what it returns. |
/// | `name = "..."`, `title = "..."` | As for a tool. |
/// | `list = function` | Lists what exists now: `fn(cursor: Option<&str>, &AppContext) -> Result<Page>`. |
/// | `complete = function` | As for a [prompt](macro@prompt). |
pub use toolbay_sdk_macros::resource;

/// Declares a function as a prompt. List it in `plugin!(prompts = [...])`.
///
/// It is written like a tool, and returns a `Result` of a `String`, which is one message from the
/// user, or of a `Vec` of [`Message`]. MCP sends each argument as a string, from which numbers,
/// booleans and enums are read; an empty one counts as left out.
///
/// | Option | Meaning |
/// |---|---|
/// | `name = "..."`, `title = "..."` | As for a tool. |
/// | `complete = function` | Suggests values: `fn(&Typing, &AppContext) -> Result<Vec<String>>`. Enums complete themselves. |
pub use toolbay_sdk_macros::prompt;

/// Lists what the plugin serves, and exports it from the component. Use it once in a crate.
///
/// It takes the paths of `#[tool]` functions, and any of these options, all separated by commas. The
/// plugin's version is the package's. It defines the constant `PLUGIN`, a [`Plugin`] for tests.
///
/// | Option | Meaning |
/// |---|---|
/// | `settings = Type` | The type of [`AppContext::settings`], whose schema the host checks at load. |
/// | `needs = [...]` | Each [`Need`] that the operator should grant. |
/// | `resources = [...]`, `prompts = [...]` | `#[resource]` and `#[prompt]` functions. |
/// | `description = "..."` | In place of the package's description. |
pub use toolbay_sdk_macros::plugin;

/// What most plugins use.
pub mod prelude {
    // The derive of `JsonSchema` names `schemars`, so this spares a plugin the dependency.
    pub use schemars::{self, JsonSchema};
    pub use serde::{Deserialize, Serialize};
    pub use serde_json::{Value, json};
    pub use toolbay_sdk_macros::{plugin, prompt, resource, tool};

    pub use crate::{AppContext, Content, Error, Help, Level, Message, Need, Output, Result};
}

/// What the macros expand to. It may change in any release.
#[doc(hidden)]
pub mod __private {
    pub use crate::bindings::tools::Effect;
    pub use crate::bindings::{content_world, tools_world};
    #[cfg(target_family = "wasm")]
    pub use crate::exports::Exported;
    pub use crate::json::{parse_arguments, parse_strings};
    pub use crate::output::{finish_tool, output_schema};
    pub use crate::plugin::Declares;
    pub use crate::provider::{Entry, Prompt, Resource, finish_prompt, finish_resource};
    pub use crate::schema::{empty_schema, input_schema};
    pub use crate::tool::{Definition, Doc, Retirement, Tool};
}

/// Runs the code blocks of the authors' guide. The file is a link, so that packaging copies it in.
#[cfg(doctest)]
#[doc = include_str!("../GUIDE.md")]
struct Guide;
