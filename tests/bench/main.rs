//! The benchmark. Servers take turns for several rounds, every reply is checked, and each figure
//! is a median. Compare figures only within one run.

#[allow(dead_code, unused_imports)]
#[path = "../e2e/harness/mod.rs"]
mod harness;

mod chart;
mod http_load;
mod native;
mod peers;
mod scale;
mod stdio_load;
mod table;
mod wide;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};

#[derive(Parser)]
struct Options {
    /// The parts to run [default: all]
    parts: Vec<Part>,
    #[arg(long, default_value_t = 15)]
    rounds: usize,
    /// Another stdio server to time, as NAME=COMMAND. Its tool `echo` must return its argument `text`
    #[arg(long)]
    server: Vec<String>,
    /// Leave out ACT and the TypeScript server, which need Python and Node to install
    #[arg(long)]
    no_peers: bool,
    /// Draw the comparison as SVG
    #[arg(long)]
    chart: Option<PathBuf>,
    /// Be the native server, over `stdio` or at an address
    #[arg(long, hide = true)]
    native: Option<String>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    /// toolbay beside other servers, on an echo tool
    Peers,
    /// Many plugins, and large ones
    Scale,
    /// Every other feature
    Wide,
}

fn main() {
    let options = Options::parse();
    if let Some(transport) = &options.native {
        return native::serve(transport);
    }
    let runs = |part| options.bench && (options.parts.is_empty() || options.parts.contains(&part));
    if runs(Part::Peers) {
        let table = peers::run(options.rounds, &options.server, !options.no_peers);
        println!("{}", table.comparison());
        options.chart.iter().for_each(|path| std::fs::write(path, chart::draw(&table)).unwrap());
    }
    if runs(Part::Scale) {
        println!("{}", scale::run(options.rounds.min(9)).list());
    }
    if runs(Part::Wide) {
        println!("{}", wide::run(options.rounds.min(5)).list());
    }
}
