//! The component's exports, each of which hands over to the [`Plugin`].

use crate::bindings::content_world::exports::toolbay::plugin::content_provider::{self, Reply};
use crate::bindings::host;
use crate::bindings::tools::{self, Manifest, Outcome};
use crate::bindings::types::{Failure, InputRequest};
use crate::{AppContext, Plugin, Result, json};

/// Ties the type that `plugin!` exports to its [`Plugin`].
#[doc(hidden)]
pub trait Exported {
    const PLUGIN: &'static Plugin;
}

impl<E: Exported> tools::Guest for E {
    fn describe() -> Manifest {
        E::PLUGIN.manifest()
    }

    fn call(
        name: String,
        arguments: String,
        context: host::AppContext,
    ) -> Result<Outcome, Failure> {
        resumable(context, Outcome::NeedsInput, |context| {
            E::PLUGIN.run_tool(&name, &arguments, context).map(Outcome::Done)
        })
    }
}

impl<E: Exported> content_provider::Guest for E {
    fn describe() -> String {
        E::PLUGIN.describe_content().to_string()
    }

    fn list_resources(
        cursor: Option<String>,
        context: host::AppContext,
    ) -> Result<String, Failure> {
        Ok(E::PLUGIN
            .list_resources(cursor.as_deref(), &AppContext::from_host(context))?
            .to_string())
    }

    fn read_resource(uri: String, context: host::AppContext) -> Result<Reply, Failure> {
        resumable(context, Reply::NeedsInput, |context| {
            Ok(Reply::Done(E::PLUGIN.read_resource(&uri, context)?.to_string()))
        })
    }

    fn get_prompt(
        name: String,
        arguments: String,
        context: host::AppContext,
    ) -> Result<Reply, Failure> {
        resumable(context, Reply::NeedsInput, |context| {
            let prompt =
                E::PLUGIN.get_prompt(&name, json::parse_arguments(&arguments)?, context)?;
            Ok(Reply::Done(prompt.to_string()))
        })
    }

    fn complete(params: String, context: host::AppContext) -> Result<String, Failure> {
        Ok(E::PLUGIN
            .complete(json::parse_arguments(&params)?, &AppContext::from_host(context))?
            .to_string())
    }
}

/// Runs a handler that may stop to ask the client for input.
fn resumable<T>(
    context: host::AppContext,
    needs_input: impl FnOnce(InputRequest) -> T,
    handler: impl FnOnce(&AppContext) -> Result<T>,
) -> Result<T, Failure> {
    let context = AppContext::from_host(context);
    match handler(&context) {
        Err(error) if error.needs_input() => Ok(needs_input(context.input_request())),
        result => Ok(result?),
    }
}
