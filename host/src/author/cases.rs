//! `toolbay test`: a plugin's cases, run through the real call path in the real sandbox.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tempfile::TempDir;
use url::Url;

use super::expectation::{Expectation, Json};
use crate::call::{Caller, Host, Origin, Reply, Standing};
use crate::config::{
    self, Config, ConfigPath, HostRule, Location, PluginConfig, PluginId, PluginLimits, Secret,
};
use crate::directory::{Directory, Source};
use crate::files;
use crate::grants::{CannedReply, Network, Site};
use crate::manifest::{Effect, Manifest};
use crate::sandbox::Sandbox;

/// Declares what a case runs with once, for the top of the file and for each case.
macro_rules! with_setup {
    ($(#[$attribute:meta])* pub struct $name:ident { $($(#[$own:meta])* $visibility:vis $field:ident: $type:ty,)* }) => {
        $(#[$attribute])*
        #[derive(Default, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct $name {
            $($(#[$own])* $visibility $field: $type,)*
            caller: Option<String>,
            scopes: Option<Vec<String>>,
            #[serde(deserialize_with = "config::json_object")]
            settings: Map<String, Value>,
            dirs: BTreeMap<String, ConfigPath>,
            writable_dirs: BTreeMap<String, ConfigPath>,
            env: BTreeMap<String, Secret>,
            connections: BTreeMap<String, Url>,
            http: Vec<Canned>,
            limits: Option<PluginLimits>,
        }
    };
}

with_setup! {
    /// A file of cases. What stands at its top applies to every case, and to the help's examples.
    pub struct Cases {
        pub case: Vec<Case>,
    }
}

with_setup! {
    pub struct Case {
        name: Option<String>,
        tool: String,
        arguments: Option<Json>,
        result: Option<Json>,
        text: Option<String>,
        contains: Option<String>,
        error: Option<String>,
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Canned {
    method: Option<String>,
    url: Url,
    status: Option<u16>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    body: Option<String>,
    json: Option<Json>,
    file: Option<ConfigPath>,
}

impl Cases {
    pub fn read(path: &Path) -> Result<Self> {
        let cases: Self = config::parse(
            &files::read_text(path).with_context(|| format!("can't read {}", path.display()))?,
            path,
        )?;
        match cases.case.iter().position(|case| case.tool.is_empty()) {
            Some(index) => bail!("{}: case {} has no `tool`. Add one", path.display(), index + 1),
            None => Ok(cases),
        }
    }
}

impl Case {
    /// The help's examples for read-only tools, each of which must succeed.
    pub fn examples(manifest: &Manifest) -> Vec<Self> {
        let tools = manifest
            .tools
            .iter()
            .filter(|tool| tool.effect == Effect::ReadOnly && tool.deprecated.is_none());
        let examples = tools.flat_map(|tool| {
            tool.help().into_iter().flat_map(|help| help.examples).map(move |it| (tool, it))
        });
        examples
            .map(|(tool, example)| Self {
                name: Some(format!("example: {}", example.description)),
                tool: tool.name.clone(),
                arguments: Some(Json(example.arguments)),
                ..Self::default()
            })
            .collect()
    }

    pub fn title(&self) -> String {
        self.name.as_ref().map_or(self.tool.clone(), |name| format!("{}: {name}", self.tool))
    }
}

/// Runs cases in order. They share one `ext` store, which starts empty.
pub struct Runner<'a> {
    sandbox: Arc<Sandbox>,
    plugin: &'a Path,
    shared: &'a Cases,
    home: TempDir,
}

impl<'a> Runner<'a> {
    pub fn new(sandbox: Arc<Sandbox>, plugin: &'a Path, shared: &'a Cases) -> Result<Self> {
        Ok(Self { sandbox, plugin, shared, home: TempDir::new()? })
    }

    /// An error says how the outcome differs from what the case expects.
    pub async fn run(&self, case: &Case) -> Result<()> {
        let copies = TempDir::new()?;
        let host = self.host(case, copies.path()).await?;
        let snapshot = host.current();
        if let Some(problem) = snapshot
            .contents
            .files
            .iter()
            .flat_map(|file| file.failure.iter().chain(&file.warnings))
            .next()
        {
            bail!("{problem}");
        }

        let Json(Value::Object(arguments)) = case.arguments.clone().unwrap_or(Json(json!({})))
        else {
            bail!("`arguments` must be a table");
        };
        let caller = Caller {
            subject: case
                .caller
                .as_ref()
                .or(self.shared.caller.as_ref())
                .map_or("local".into(), |it| it.as_str().into()),
            scopes: case
                .scopes
                .as_ref()
                .or(self.shared.scopes.as_ref())
                .cloned()
                .unwrap_or_default(),
            standing: Standing::Operator,
        };
        let Reply::Done(result) =
            host.call_tool(&case.tool, arguments, Origin::command_line(caller)).await?
        else {
            bail!("the tool asked a question, which a case can't answer");
        };
        Expectation {
            result: &case.result,
            text: &case.text,
            contains: &case.contains,
            error: &case.error,
        }
        .check(&result)
    }

    async fn host(&self, case: &Case, copies: &Path) -> Result<Host> {
        fn merged<T: Clone>(
            shared: &BTreeMap<String, T>,
            own: &BTreeMap<String, T>,
        ) -> BTreeMap<String, T> {
            shared.clone().into_iter().chain(own.clone()).collect()
        }
        let shared = self.shared;
        let replies =
            case.http.iter().chain(&shared.http).map(Canned::reply).collect::<Result<Vec<_>>>()?;
        let connections = merged(&shared.connections, &case.connections);
        let mut plugin = PluginConfig {
            dirs: merged(&shared.dirs, &case.dirs),
            writable_dirs: merged(&shared.writable_dirs, &case.writable_dirs),
            hosts: replies
                .iter()
                .map(|it| it.url.origin().ascii_serialization().parse())
                .collect::<Result<Vec<HostRule>>>()?,
            connections: connections.keys().cloned().collect(),
            env: merged(&shared.env, &case.env),
            settings: shared.settings.clone().into_iter().chain(case.settings.clone()).collect(),
            limits: case.limits.as_ref().or(shared.limits.as_ref()).cloned().unwrap_or_default(),
            sampling: false,
        };
        // A case writes to a copy, so that the fixtures stay as they are.
        for (index, (guest, dir)) in plugin.writable_dirs.iter_mut().enumerate() {
            let copy = copies.join(index.to_string());
            copy_dir(dir, &copy).with_context(|| format!("can't copy {}", dir.display()))?;
            *dir = copy.into();
            plugin.dirs.remove(guest);
        }

        let connection = |url| config::Connection {
            url: Some(url),
            auth: Default::default(),
            tls: Default::default(),
            reveal: false,
        };
        let config = Config {
            connections: connections
                .into_iter()
                .map(|(name, url)| (name, connection(url)))
                .collect(),
            plugins: [(PluginId::of_file(self.plugin), plugin)].into(),
            ..Config::default()
        };
        let location = Location { dir: self.home.path().into(), config: None };
        let site = Site { network: Network::canned(replies).into(), ..Site::new(location) };
        Ok(Host::load(Directory::with_config(
            self.sandbox.clone(),
            site,
            Source::Files(vec![self.plugin.into()]),
            config,
        ))
        .await)
    }
}

impl Canned {
    fn reply(&self) -> Result<CannedReply> {
        let mut headers = http::HeaderMap::new();
        let body = match (&self.body, &self.json, &self.file) {
            (body, None, None) => body.clone().unwrap_or_default().into(),
            (None, Some(Json(json)), None) => {
                headers.insert(http::header::CONTENT_TYPE, "application/json".parse()?);
                json.to_string().into()
            }
            (None, None, Some(file)) => std::fs::read(&**file)
                .with_context(|| format!("can't read {}", file.display()))?
                .into(),
            _ => bail!(
                "the reply for {} has more than one of `body`, `json` and `file`. Keep one",
                self.url
            ),
        };
        for (name, value) in &self.headers {
            headers.insert(name.parse::<http::HeaderName>()?, value.parse()?);
        }
        let method = self.method.as_deref().unwrap_or("GET").to_uppercase().parse()?;
        Ok(CannedReply {
            method,
            url: self.url.clone(),
            status: self.status.unwrap_or(200).try_into()?,
            headers,
            body,
        })
    }
}

fn copy_dir(from: &Path, to: &Path) -> Result<()> {
    ensure!(from.is_dir(), "it is not a directory");
    std::fs::create_dir(to)?;
    for entry in from.read_dir()? {
        let entry = entry?;
        let (from, to) = (entry.path(), to.join(entry.file_name()));
        if entry.file_type()?.is_dir() {
            copy_dir(&from, &to)?
        } else {
            std::fs::copy(from, to).map(drop)?
        }
    }
    Ok(())
}
