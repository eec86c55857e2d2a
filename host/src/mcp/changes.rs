//! Telling a client that its lists or its resources have changed, and of nothing above its ceiling.

use std::sync::Arc;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};
use rmcp::model::{
    ResourceUpdatedNotification, ResourceUpdatedNotificationParam, ServerNotification,
};
use rmcp::service::SubscriptionSink;
use rmcp::{Peer, RoleServer};
use tokio::sync::{broadcast, watch};

use super::session::Session;
use crate::call::{Host, Snapshot};
use crate::config::PluginId;

/// The moment from which a client is owed every change, however late its task first runs.
pub struct Since {
    baseline: Shared<BoxFuture<'static, Arc<Snapshot>>>,
    snapshots: watch::Receiver<Arc<Snapshot>>,
    updates: broadcast::Receiver<(PluginId, Arc<str>)>,
}

impl Since {
    pub fn now(host: Arc<Host>) -> Self {
        let (snapshots, updates) = (host.snapshots(), host.resource_updates());
        // No list is given out before the first load, so that is no change.
        let baseline = async move { host.ready().await }.boxed().shared();
        let _begins_the_wait = baseline.clone().now_or_never();
        Self { baseline, snapshots, updates }
    }
}

/// For a client with a session, which hears of every list, and of the resources that it subscribed to.
pub async fn tell_session(since: Since, session: Arc<Session>, peer: Peer<RoleServer>) {
    let mut changes = Changes::new(since, &session).await;
    while let Some(notifications) =
        changes.next(|uri| session.subscriptions.lock().contains(uri)).await
    {
        for notification in notifications {
            let _or_the_client_has_gone = peer.send_notification(notification).await;
        }
    }
}

/// For `subscriptions/listen`, whose sink drops what was not asked for.
pub async fn tell_listener(since: Since, session: &Session, sink: &SubscriptionSink) {
    let uris = sink.accepted().resource_subscriptions.as_deref().unwrap_or_default();
    let mut changes = Changes::new(since, session).await;
    while let Some(notifications) = changes.next(|uri| uris.iter().any(|it| it == uri)).await {
        for notification in notifications {
            let _or_it_was_not_asked_for = sink.send(notification).await;
        }
    }
}

struct Changes<'a> {
    session: &'a Session,
    snapshots: watch::Receiver<Arc<Snapshot>>,
    updates: broadcast::Receiver<(PluginId, Arc<str>)>,
    /// Of the lists of tools, resources and prompts.
    fingerprints: [u64; 3],
}

impl<'a> Changes<'a> {
    async fn new(Since { baseline, snapshots, updates }: Since, session: &'a Session) -> Self {
        let mut changes = Self { session, snapshots, updates, fingerprints: [0; 3] };
        changes.changed_lists(&*baseline.await);
        changes
    }

    async fn next(
        &mut self,
        is_subscribed: impl Fn(&str) -> bool,
    ) -> Option<Vec<ServerNotification>> {
        tokio::select! {
            changed = self.snapshots.changed() => {
                let snapshot = self.snapshots.borrow_and_update().clone();
                changed.ok().map(|()| self.changed_lists(&snapshot))
            }
            update = self.updates.recv() => {
                let snapshot = self.snapshots.borrow().clone();
                let view = snapshot.view(&self.session.caller.lock(), None);
                let heard = update.into_iter().filter(|(plugin, uri)| {
                    is_subscribed(uri) && view.resource_owner(uri) == Some(plugin)
                });
                let params = heard.map(|(_, uri)| ResourceUpdatedNotificationParam::new(&*uri));
                Some(params.map(|it| ResourceUpdatedNotification::new(it).into()).collect())
            }
        }
    }

    fn changed_lists(&mut self, snapshot: &Snapshot) -> Vec<ServerNotification> {
        let view = snapshot.view(&self.session.caller.lock(), None);
        let [resources, prompts] = view.content_fingerprints();
        let before =
            std::mem::replace(&mut self.fingerprints, [view.fingerprint(), resources, prompts]);
        let notifications = [
            ServerNotification::ToolListChangedNotification(Default::default()),
            ServerNotification::ResourceListChangedNotification(Default::default()),
            ServerNotification::PromptListChangedNotification(Default::default()),
        ];
        let changed = before.into_iter().zip(self.fingerprints).map(|(before, now)| before != now);
        notifications
            .into_iter()
            .zip(changed)
            .filter_map(|(notification, changed)| changed.then_some(notification))
            .collect()
    }
}
