//! The command line. Each subcommand has one file, which parses, calls down and prints. Results go
//! to standard output, and everything else to standard error.

mod add;
mod build;
mod call;
mod catalog;
mod check;
mod dev;
mod grant;
mod list;
mod log;
mod new;
mod push;
mod remove;
mod serve;
mod status;
mod test;

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, CommandFactory, Parser, Subcommand};
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};

use crate::call::{Host, Snapshot};
use crate::config::Location;
use crate::directory::{Directory, Source};
use crate::grants::Site;
use crate::sandbox::compiler;
use crate::terminal;
use crate::text::printable;

/// Serves a directory of WebAssembly components as MCP tools, each call in a fresh sandbox.
#[derive(Parser)]
#[command(name = "toolbay", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    log: log::Options,
}

#[derive(Args, Clone)]
#[command(next_help_heading = "Global options")]
struct Place {
    /// The plugin directory [default: toolbay in this user's data directory]
    #[arg(long, global = true, value_name = "DIR")]
    dir: Option<PathBuf>,
    /// The configuration file [default: DIR/toolbay.toml]
    #[arg(long, global = true, value_name = "FILE")]
    config: Option<PathBuf>,
}

/// The plugin directory, for commands that also take it without `--dir`.
#[derive(Args)]
struct Dir {
    /// The plugin directory
    #[arg(value_name = "DIR", conflicts_with = "dir")]
    directory: Option<PathBuf>,
}

#[derive(Subcommand)]
enum Command {
    /// Serve the plugins in a directory over MCP
    Serve(serve::Serve),
    /// Build plugin projects, serve them, and rebuild on each change
    Dev(dev::Dev),
    /// Show the tools that a client would see
    List(list::List),
    /// Call one tool
    Call(call::Call),
    /// Show each file: served, or why not and the fix
    Status(status::Status),
    /// Lint plugins
    Check(check::Check),
    /// Export the whole catalog
    Catalog(catalog::Catalog),
    /// Show what a plugin asks for, and write the grants
    Grant(grant::Grant),
    /// Start a plugin project
    New(new::New),
    /// Build a plugin project, and print the path of its component
    Build(build::Build),
    /// Run a plugin's cases in the real sandbox
    Test(test::Test),
    /// Install a plugin from a file, an HTTPS URL or an OCI registry
    Add(add::Add),
    /// Uninstall a plugin
    Remove(remove::Remove),
    /// Publish a plugin to an OCI registry
    Push(push::Push),
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
}

pub fn main() -> ExitCode {
    let arguments: Vec<_> = std::env::args_os().collect();
    let outcome = match &arguments[..] {
        [_, command, job] if command == compiler::SUBCOMMAND => {
            compiler::child(&job.to_string_lossy()).map(|()| true)
        }
        _ => run(Cli::parse_from(arguments)),
    };
    let is_closed_pipe = |error: &anyhow::Error| {
        error.downcast_ref::<io::Error>().is_some_and(|it| it.kind() == io::ErrorKind::BrokenPipe)
    };
    let succeeded = outcome.unwrap_or_else(|error| {
        is_closed_pipe(&error) || {
            terminal::say(format!("error: {error:#}"));
            false
        }
    });
    let _never_fails = terminal::Log.flush();
    if succeeded { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

/// Says whether the command succeeded, where it has printed why not.
fn run(Cli { command, place, log }: Cli) -> Result<bool> {
    log.start(matches!(
        command,
        Command::Serve(_) | Command::Dev(_) | Command::Call(_) | Command::Test(_)
    ));
    // Each plugin in use, connection and guest's file takes a descriptor.
    let files = getrlimit(Resource::Nofile);
    let _or_it_stays =
        setrlimit(Resource::Nofile, Rlimit { current: files.maximum.or(Some(10_240)), ..files });

    let runtime = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let outcome = runtime.block_on(async {
        match command {
            Command::Serve(command) => command.run(place).await,
            Command::Dev(command) => command.run(place).await,
            Command::List(command) => command.run(place).await,
            Command::Call(command) => command.run(place).await,
            Command::Status(command) => command.run(place).await,
            Command::Check(command) => command.run(place).await,
            Command::Catalog(command) => command.run(place).await,
            Command::Grant(command) => command.run(place).await,
            Command::New(command) => command.run(),
            Command::Build(command) => command.run().await,
            Command::Test(command) => command.run(place).await,
            Command::Add(command) => command.run(place).await,
            Command::Remove(command) => command.run(place).await,
            Command::Push(command) => command.run(place).await,
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(shell, &mut Cli::command(), "toolbay", &mut script);
                print(String::from_utf8(script)?)
            }
        }
    });
    // Dropping its tasks stops compilers and guests. A read of a terminal can't be stopped.
    runtime.shutdown_timeout(std::time::Duration::from_millis(200));
    outcome
}

impl Place {
    fn with(self, Dir { directory }: Dir) -> Self {
        Self { dir: directory.or(self.dir), ..self }
    }

    fn location(&self) -> Result<Location> {
        Location::new(self.dir.clone(), self.config.clone())
    }

    async fn load(&self, source: Source) -> Result<Host> {
        Ok(Host::load(Directory::open(Site::new(self.location()?), source)?).await)
    }
}

/// Writes a result. A closed pipe is an error here, and not a panic.
fn print(text: impl AsRef<str>) -> Result<bool> {
    let (text, mut output) = (text.as_ref(), io::stdout().lock());
    let shown = if io::IsTerminal::is_terminal(&output) { &printable(text) } else { text };
    output.write_all(shown.as_bytes())?;
    output.write_all(if shown.ends_with('\n') { b"" } else { b"\n" })?;
    Ok(true)
}

fn print_json(value: &impl serde::Serialize) -> Result<bool> {
    print(serde_json::to_string_pretty(value)?)
}

fn warn_of_problems(snapshot: &Snapshot) {
    snapshot.problems().iter().for_each(|problem| tracing::warn!("{problem}"));
}
