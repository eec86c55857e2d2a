//! Types generated from the WIT, and the lookup of a plugin's functions.

use std::sync::Arc;

use anyhow::{Context, Result};
use wasmtime::Store;
use wasmtime::component::{ComponentNamedList, Instance, Lift, Lower, TypedFunc};

pub use self::exports::toolbay::plugin::content_provider::Reply;
pub use self::exports::toolbay::plugin::tools::{self, Content, Outcome, Output};
pub use self::toolbay::plugin::host::{self, AppContext, Level, Resumption};
pub use self::toolbay::plugin::types::{self, Failure, InputRequest};
use super::instance::State;

wasmtime::component::bindgen!({
    path: "wit",
    world: "content-plugin",
    imports: { default: async },
    exports: { default: async },
});

pub const TOOLS: &str = "toolbay:plugin/tools@0.1.0";
pub const CONTENT: &str = "toolbay:plugin/content-provider@0.1.0";

/// An exported function with its type. The generated `Guest` would check the type of every
/// function for each instance; a call needs only one.
pub struct Export<Params, Returns> {
    interface: &'static str,
    name: &'static str,
    signature: std::marker::PhantomData<fn(Params) -> Returns>,
}

const fn export<Params, Returns>(
    interface: &'static str,
    name: &'static str,
) -> Export<Params, Returns> {
    Export { interface, name, signature: std::marker::PhantomData }
}

type Fallible<T> = Result<T, Failure>;

pub const DESCRIBE: Export<(), tools::Manifest> = export(TOOLS, "describe");
pub const CALL: Export<(String, Arc<String>, AppContext), Fallible<Outcome>> =
    export(TOOLS, "call");
pub const DESCRIBE_CONTENT: Export<(), String> = export(CONTENT, "describe");
pub const LIST_RESOURCES: Export<(Option<String>, AppContext), Fallible<String>> =
    export(CONTENT, "list-resources");
pub const READ_RESOURCE: Export<(String, AppContext), Fallible<Reply>> =
    export(CONTENT, "read-resource");
pub const GET_PROMPT: Export<(String, Arc<String>, AppContext), Fallible<Reply>> =
    export(CONTENT, "get-prompt");
pub const COMPLETE: Export<(String, AppContext), Fallible<String>> = export(CONTENT, "complete");

impl<Params: ComponentNamedList + Lower + Send + Sync, Returns: Lift + Send + Sync + 'static>
    Export<Params, Returns>
{
    pub fn find(
        &self,
        store: &mut Store<State>,
        instance: Instance,
    ) -> Result<TypedFunc<Params, (Returns,)>> {
        let Self { interface, name, .. } = self;
        let index = instance.get_export_index(&mut *store, None, interface);
        let index =
            index.and_then(|index| instance.get_export_index(&mut *store, Some(&index), name));
        let index = index.with_context(|| format!("`{interface}` has no function `{name}`"))?;
        let func = instance.get_typed_func(store, index).map_err(anyhow::Error::from);
        func.with_context(|| format!("the function `{name}` of `{interface}` has another type"))
    }

    pub async fn call(
        &self,
        store: &mut Store<State>,
        instance: Instance,
        params: Params,
    ) -> wasmtime::Result<Returns> {
        let func = self.find(store, instance).map_err(wasmtime::Error::from_anyhow)?;
        Ok(func.call_async(store, params).await?.0)
    }
}
