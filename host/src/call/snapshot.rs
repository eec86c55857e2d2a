//! The directory and its catalog at one moment. A reload swaps the whole.

use super::{Caller, Hand, Standing};
use crate::catalog::{Catalog, Source, View};
use crate::directory::{Contents, Installed};
use crate::text::{counted, printable};

pub struct Snapshot {
    pub contents: Contents,
    pub catalog: Catalog,
    /// False until the plugins that were there at the start have loaded.
    pub is_ready: bool,
}

impl Snapshot {
    pub(super) fn new(contents: Contents, is_ready: bool) -> Self {
        let source = |it: &Installed| Source {
            digest: it.plugin.digest.clone(),
            manifest: it.plugin.manifest.clone(),
        };
        let sources = contents
            .plugins
            .iter()
            .map(|(id, installed)| (id.clone(), source(installed)))
            .collect();
        Self { catalog: Catalog::new(sources, &contents.config), contents, is_ready }
    }

    pub fn view(&self, caller: &Caller, hand: Option<&Hand>) -> View<'_> {
        let scopes = (caller.standing != Standing::Operator).then_some(caller.scopes.as_slice());
        self.catalog.view(scopes, hand.map(Hand::enabled).unwrap_or_default())
    }

    pub fn operator_view(&self) -> View<'_> {
        self.catalog.view(None, Default::default())
    }

    /// Everything that the operator should know is wrong, each with its fix.
    pub fn problems(&self) -> Vec<String> {
        let files = self.contents.files.iter().flat_map(|file| {
            let outcome = if file.served { "keeps its last good version" } else { "is not served" };
            let failure = file
                .failure
                .iter()
                .map(move |reason| format!("{} {outcome}: {reason}", file.name()));
            failure.chain(file.warnings.iter().map(|warning| format!("{}: {warning}", file.name())))
        });
        let tools = self
            .catalog
            .left_out
            .iter()
            .map(|it| format!("{:?} of {} is left out: {}", it.name, it.plugin, it.reason));
        let rest = self.contents.problems.iter().chain(&self.catalog.problems).cloned();
        files.chain(tools).chain(rest).map(|problem| printable(&problem)).collect()
    }

    pub(super) fn log_changes_since(&self, previous: &Self) {
        let (now, before) = (&self.contents.plugins, &previous.contents.plugins);
        let known: std::collections::HashSet<_> =
            previous.problems().into_iter().filter(|_| previous.is_ready).collect();
        self.problems()
            .into_iter()
            .filter(|problem| !known.contains(problem))
            .for_each(|it| tracing::warn!("{it}"));
        if !previous.is_ready {
            let tools = self.operator_view().ceiling().count();
            return tracing::info!(
                "serving {} from {}",
                counted(tools, "tool"),
                counted(now.len(), "plugin")
            );
        }
        if !std::sync::Arc::ptr_eq(&self.contents.config, &previous.contents.config) {
            tracing::info!("reloaded the configuration");
        }
        let is_new = |(id, it): &(_, &Installed)| {
            before.get(*id).is_none_or(|old| old.plugin.digest != it.plugin.digest)
        };
        now.iter()
            .filter(is_new)
            .for_each(|(id, it)| tracing::info!("loaded {id} ({})", &it.plugin.digest[..12]));
        before
            .keys()
            .filter(|id| !now.contains_key(*id))
            .for_each(|id| tracing::info!("unloaded {id}"));
    }
}
