//! `include_dir!` can't tell cargo which files it read.

fn main() {
    for path in ["embedded", "templates"] {
        println!("cargo::rerun-if-changed={path}");
    }
}
