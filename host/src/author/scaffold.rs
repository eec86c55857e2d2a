//! `toolbay new`: a project that builds and passes its checks unedited.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use include_dir::{Dir, DirEntry, include_dir};
use toml_edit::InlineTable;
use url::Url;

use super::Language;
use crate::config::{PluginId, Tools};

/// A file's name loses `.tmpl`, which keeps cargo and git from acting on it here.
static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/templates");

pub fn create(dir: &Path, language: Language, sdk: Option<&str>) -> Result<()> {
    let name = crate::files::name(dir);
    let is_name = PluginId::new(&name).is_plain()
        && name.starts_with(|c: char| c.is_ascii_lowercase())
        && name == name.to_lowercase();
    ensure!(
        is_name && !Tools::is_reserved(&name),
        "`{name}` can't name a plugin. Use lower-case letters, digits, `-` and `_`"
    );
    ensure!(
        dir.read_dir().map_or(!dir.exists(), |mut it| it.next().is_none()),
        "{} exists already. Choose another name",
        dir.display()
    );

    let (folder, sdk) = match language {
        Language::Rust => ("rust", dependency(sdk)?.to_string()),
        Language::Python => ("python", String::new()),
        Language::Js => ("js", String::new()),
    };
    let mut ahead: Vec<_> =
        ["common", folder].iter().filter_map(|folder| TEMPLATES.get_entry(folder)).collect();
    while let Some(entry) = ahead.pop() {
        ahead.extend(entry.children());
        let DirEntry::File(file) = entry else { continue };
        let relative: PathBuf = file.path().components().skip(1).collect();
        let path = dir.join(relative.to_string_lossy().trim_end_matches(".tmpl"));
        let text = file
            .contents_utf8()
            .context("a template is not text")?
            .replace("{{name}}", &name)
            .replace("{{sdk}}", &sdk);
        fs::create_dir_all(crate::files::parent(&path))
            .and_then(|()| fs::write(&path, text))
            .with_context(|| format!("can't write {}", path.display()))?;
    }
    Ok(())
}

/// Where a Rust project finds `toolbay-sdk`, which is in no registry.
fn dependency(chosen: Option<&str>) -> Result<InlineTable> {
    let by_path = |path: &Path| {
        let is_sdk = |dir: &PathBuf| {
            fs::read_to_string(dir.join("Cargo.toml"))
                .is_ok_and(|it| it.contains(r#"name = "toolbay-sdk""#))
        };
        let dir =
            [path.join("sdk"), path.to_owned()].into_iter().find(is_sdk)?.canonicalize().ok()?;
        Some(InlineTable::from_iter([("path", dir.to_str()?)]))
    };
    match chosen {
        Some(url) if url.contains("://") => {
            Ok(by_git(url.trim_start_matches("git+").parse().context("--sdk is not a URL")?))
        }
        Some(path) => by_path(Path::new(path)).with_context(|| {
            format!("toolbay-sdk is not in {path}. Name toolbay's checkout, or its `sdk`")
        }),
        None => (installed_from_git().map(by_git))
            .or_else(|| by_path(Path::new(env!("CARGO_MANIFEST_DIR")).parent()?))
            .context(
                "the SDK that came with this program is gone. Name it with --sdk PATH_OR_GIT_URL",
            ),
    }
}

/// A fragment names the commit, as in cargo's own records.
fn by_git(mut url: Url) -> InlineTable {
    let commit = url.fragment().map(String::from);
    url.set_fragment(None);
    url.set_query(None);
    InlineTable::from_iter(
        [("git", url.to_string())].into_iter().chain(commit.map(|commit| ("rev", commit))),
    )
}

/// The repository and commit that `cargo install --git` recorded for this program.
fn installed_from_git() -> Option<Url> {
    let root = std::env::current_exe().ok()?.parent()?.parent()?.to_owned();
    let installed: toml::Table =
        fs::read_to_string(root.join(".crates.toml")).ok()?.parse().ok()?;
    let package =
        installed.get("v1")?.as_table()?.keys().find(|package| package.starts_with("toolbay "))?;
    package.split_once("(git+")?.1.strip_suffix(')')?.parse().ok()
}
