//! A plugin directory of a test's own, and the binary run on it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::ops::{Deref, DerefMut};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::{Arc, Mutex};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tempfile::TempDir;

use super::{Client, Era, Value, Web, bare, built, eventually};

pub struct Bay {
    root: TempDir,
    pub dir: PathBuf,
    pub env: Vec<(String, String)>,
}

impl Bay {
    pub fn new() -> Self {
        let root = TempDir::new().unwrap();
        let dir = root.path().canonicalize().unwrap().join("plugins");
        fs::create_dir(&dir).unwrap();
        Self { root, dir, env: Vec::new() }
            .env("XDG_CACHE_HOME", concat!(env!("CARGO_TARGET_TMPDIR"), "/cache"))
    }

    /// Adds a sample or a fixture.
    pub fn with(self, name: &str) -> Self {
        self.write(&format!("{name}.wasm"), built(name));
        self
    }

    pub fn with_bare(self, name: &str, spec: Value) -> Self {
        self.write(&format!("{name}.wasm"), bare(spec));
        self
    }

    pub fn config(self, text: impl AsRef<str>) -> Self {
        self.write("toolbay.toml", text.as_ref());
        self
    }

    pub fn env(mut self, name: &str, value: impl ToString) -> Self {
        self.env.push((name.into(), value.to_string()));
        self
    }

    /// Gives it a compile cache of its own, which starts empty.
    pub fn cold(self) -> Self {
        let cache = self.beside("cache");
        self.env("XDG_CACHE_HOME", cache.display())
    }

    /// A path next to the plugin directory.
    pub fn beside(&self, name: &str) -> PathBuf {
        self.dir.with_file_name(name)
    }

    /// Writes a file in place, as `cp` does. Its path starts at the plugin directory.
    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path =
            self.dir.parent().unwrap().join(
                path.strip_prefix("../").map_or(Path::new("plugins").join(path), PathBuf::from),
            );
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    pub fn command(&self, arguments: &[&str]) -> Command {
        self.command_after("true", arguments)
    }

    /// The binary, started by a shell that first runs `prelude`.
    pub fn command_after(&self, prelude: &str, arguments: &[&str]) -> Command {
        let mut command = Command::new("sh");
        command.args([
            "-c",
            &format!(r#"{prelude} && exec "$0" "$@""#),
            env!("CARGO_BIN_EXE_toolbay"),
        ]);
        command.args(arguments).arg("--dir").arg(&self.dir).current_dir(self.root.path());
        command.env("NO_PROXY", "*").envs(self.env.clone()).stdin(Stdio::null());
        command
    }

    /// Whether a command succeeded, and all that it printed.
    pub fn run(&self, arguments: &[&str]) -> (bool, String) {
        let output = self.command(arguments).output().unwrap();
        (
            output.status.success(),
            String::from_utf8([output.stdout, output.stderr].concat()).unwrap(),
        )
    }

    /// The standard output of a command that must succeed.
    #[track_caller]
    pub fn ok(&self, arguments: &[&str]) -> String {
        let output = self.command(arguments).output().unwrap();
        let printed = String::from_utf8(output.stdout).unwrap();
        assert!(
            output.status.success(),
            "{arguments:?}: {printed}{}",
            String::from_utf8_lossy(&output.stderr)
        );
        printed
    }

    #[track_caller]
    pub fn fails(&self, arguments: &[&str]) -> String {
        let (succeeded, printed) = self.run(arguments);
        assert!(!succeeded, "{arguments:?} succeeded: {printed}");
        printed
    }

    pub fn json(&self, arguments: &[&str]) -> Value {
        serde_json::from_str(&self.ok(arguments)).unwrap()
    }

    /// Starts something on the directory, and keeps the directory for as long as that.
    pub fn keep<T>(self, start: impl FnOnce(&Self) -> T) -> Kept<T> {
        Kept { started: start(&self), _bay: self }
    }

    /// A stdio client with an MCP session.
    pub fn serve(&self) -> Client {
        self.serve_as(Era::SESSION)
    }

    pub fn serve_as(&self, era: Era) -> Client {
        Client::start(self.command(&["serve"]), era)
    }

    /// One stdio client with an MCP session, and one under 2026-07-28.
    pub fn both(&self) -> impl Iterator<Item = Client> {
        [Era::SESSION, Era::Stateless].into_iter().map(|era| self.serve_as(era))
    }

    pub fn serve_http(&self, arguments: &[&str]) -> Web {
        Web::start(self.command(&[&["serve", "--http", "127.0.0.1:0"], arguments].concat()))
    }
}

pub struct Kept<T> {
    started: T,
    _bay: Bay,
}

impl<T> Deref for Kept<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.started
    }
}

impl<T> DerefMut for Kept<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.started
    }
}

/// A process that a test started. It is killed, with its children, when dropped.
pub struct Process {
    pub child: Child,
    log: Arc<Mutex<String>>,
}

impl Process {
    pub fn start(mut command: Command) -> Self {
        let mut process = Self::start_unread(&mut command);
        let (lines, log) =
            (BufReader::new(process.child.stderr.take().unwrap()).lines(), process.log.clone());
        std::thread::spawn(move || {
            lines.map_while(Result::ok).for_each(|line| *log.lock().unwrap() += &(line + "\n"))
        });
        process
    }

    /// Nobody reads its output unless the test does.
    pub fn start_unread(command: &mut Command) -> Self {
        command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .process_group(0);
        Self {
            child: command
                .spawn()
                .unwrap_or_else(|error| panic!("can't start {command:?}: {error}")),
            log: Arc::default(),
        }
    }

    pub fn log(&self) -> String {
        self.log.lock().unwrap().clone()
    }

    /// The log, once it holds `text`.
    #[track_caller]
    pub fn logged(&self, text: &str) -> String {
        eventually(&format!("the log said {text:?}"), || self.log().contains(text));
        self.log()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn exit(&mut self) -> ExitStatus {
        eventually("the process exited", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap()
    }

    /// Resident KiB and open files, where the system tells them.
    pub fn footprint(&self) -> Option<(u64, usize)> {
        let status = fs::read_to_string(format!("/proc/{}/status", self.child.id())).ok()?;
        let resident = status.split_once("RssAnon:")?.1.split_whitespace().next()?.parse().ok()?;
        Some((resident, fs::read_dir(format!("/proc/{}/fd", self.child.id())).ok()?.count()))
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The log was:\n{}", self.log());
        }
        if self.child.try_wait().is_ok_and(|status| status.is_none()) {
            let _ = kill_process_group(Pid::from_child(&self.child), Signal::KILL);
            let _ = self.child.wait();
        }
    }
}
