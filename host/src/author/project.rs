//! A plugin's source directory, and how to build it.

use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use include_dir::{Dir, include_dir};
use serde_json::Value;
use tokio::process::Command;

use crate::directory::Interest;

const TARGET: &str = "wasm32-wasip2";
const WIT: &str = include_str!("../../wit/plugin.wit");

/// The helpers for Python and JavaScript are small, and travel inside this program. So a project
/// always builds against the interface of the host that builds it.
static PYTHON_SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/embedded/python");
static JS_SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/embedded/js");

#[derive(Debug, Clone, Copy, PartialEq, ValueEnum)]
pub enum Language {
    Rust,
    Python,
    Js,
}

#[derive(Clone)]
pub struct Project {
    pub dir: PathBuf,
    language: Language,
}

impl Project {
    pub fn at(dir: &Path) -> Result<Self> {
        let marks = [
            ("Cargo.toml", Language::Rust),
            ("pyproject.toml", Language::Python),
            ("package.json", Language::Js),
        ];
        let found = marks.into_iter().find(|(file, _)| dir.join(file).is_file());
        let (_, language) = found.with_context(|| {
            format!(
                "{} has no Cargo.toml, pyproject.toml or package.json. \
                 Start a project with `toolbay new`",
                dir.display()
            )
        })?;
        Ok(Self { dir: dir.canonicalize()?, language })
    }

    /// Builds the component and gives its path. The compiler's messages go to standard error.
    pub async fn build(&self) -> Result<PathBuf> {
        let built = match self.language {
            Language::Rust => self.build_crate().await,
            Language::Python => self.build_with(&PYTHON_SDK, "python3", "build.py").await,
            Language::Js => self.build_with(&JS_SDK, "node", "build.mjs").await,
        };
        built.with_context(|| format!("can't build {}", self.dir.display()))
    }

    async fn build_crate(&self) -> Result<PathBuf> {
        let library = self.run("rustc", &["--print", "target-libdir", "--target", TARGET]).await?;
        if !Path::new(library.trim()).exists() {
            self.run("rustup", &["target", "add", TARGET])
                .await
                .context("the wasm32-wasip2 target is missing")?;
        }
        let messages = self
            .run(
                "cargo",
                &[
                    "build",
                    "--release",
                    "--target",
                    TARGET,
                    "--message-format=json-render-diagnostics",
                ],
            )
            .await?;
        let manifest = self.dir.join("Cargo.toml");
        (messages.lines().filter_map(|line| serde_json::from_str::<Value>(line).ok()))
            .filter(|message| message["manifest_path"].as_str().map(Path::new) == Some(&manifest))
            .flat_map(|message| message["filenames"].as_array().cloned().unwrap_or_default())
            .find_map(|file| file.as_str().filter(|file| file.ends_with(".wasm")).map(PathBuf::from))
            .context(r#"it makes no component. Name one plugin's crate, with crate-type = ["cdylib"] under [lib]"#)
    }

    /// The helper's own script builds, and prints the component's path.
    async fn build_with(&self, sdk: &Dir<'_>, interpreter: &str, script: &str) -> Result<PathBuf> {
        let home = self.dir.join(".toolbay/sdk");
        crate::files::optional(std::fs::remove_dir_all(&home))?;
        std::fs::create_dir_all(home.join("wit"))?;
        sdk.extract(&home)?;
        std::fs::write(home.join("wit/plugin.wit"), WIT)?;
        let printed = self.run(interpreter, &[&home.join(script).to_string_lossy()]).await?;
        Ok(self.dir.join(printed.lines().last().context("the build named no component")?))
    }

    /// A program's standard output. The host's own may be carrying MCP.
    async fn run(&self, program: &str, arguments: &[&str]) -> Result<String> {
        let mut command = Command::new(program);
        command
            .args(arguments)
            .current_dir(&self.dir)
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .kill_on_drop(true);
        let child =
            command.spawn().with_context(|| format!("can't run `{program}`; install it"))?;
        let output = child.wait_with_output().await?;
        ensure!(output.status.success(), "`{program}` failed; its messages are above");
        Ok(String::from_utf8(output.stdout)?)
    }

    /// The directories whose files go into a build.
    pub fn sources(&self) -> Vec<Interest> {
        let (mut found, mut ahead) = (Vec::new(), vec![self.dir.clone()]);
        while let Some(dir) = ahead.pop() {
            let entries = dir.read_dir().into_iter().flatten().flatten();
            let subdirectories = entries
                .filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()))
                .map(|entry| entry.path());
            ahead.extend(subdirectories.filter(|path| is_source(path)));
            found.push(Interest::Files(dir, is_source));
        }
        found
    }
}

/// Whatever a build or an editor writes is left out, or each build would start the next.
fn is_source(path: &Path) -> bool {
    const MADE: [&str; 6] =
        ["target", "dist", "node_modules", "__pycache__", "Cargo.lock", "package-lock.json"];
    let name = crate::files::name(path);
    !MADE.contains(&&*name)
        && !name.starts_with(['.', '#'])
        && !["~", ".wasm", ".log", ".jsonl"].iter().any(|ending| name.ends_with(ending))
        && !path.join("CACHEDIR.TAG").exists()
}
