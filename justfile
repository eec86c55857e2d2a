# List the recipes.
default:
    @just --list

# Build the sample plugins and serve them over stdio.
serve *options:
    cargo run --release -- dev plugins/text plugins/notes {{options}}

# Run the tests that need only Rust.
test *options:
    cargo test --workspace {{options}}

# Run the store's tests on Valkey too.
test-valkey:
    cargo test --workspace --test e2e -- --ignored

# Check formatting, lints, types, licences and duplicate dependencies.
lint:
    cargo fmt --all --check
    rustfmt --check --edition 2024 host/templates/rust/src/lib.rs tests/bench/peers/act/src/lib.rs
    cargo fmt --check --manifest-path tests/fuzz/Cargo.toml
    cargo clippy --workspace --all-targets -- -D warnings
    cargo clippy --manifest-path tests/fuzz/Cargo.toml -- -D warnings
    cargo clippy --workspace --exclude toolbay --exclude toolbay-sdk-macros --target wasm32-wasip2 -- -D warnings
    cargo deny --log-level error check bans licenses sources
    sdk/lint

# Test with the official TypeScript and Python clients, an OAuth server and Chromium.
interop:
    tests/interop/run clients

# Run the official MCP conformance suite.
conformance:
    tests/interop/run conformance

# Test two replicas behind nginx.
cluster:
    tests/interop/run cluster

# Take a project in each language from `new` to a call, through a registry.
authoring:
    tests/authoring/run

# Install from a git URL and from `cargo package`, and start a project with each.
packaging:
    tests/packaging/run

# Run the benchmark; `just bench --help` lists its options.
bench *options:
    cargo bench -p toolbay -- {{options}}

# Run good and bad calls with reloads for ten minutes.
soak seconds="600":
    SOAK_SECONDS={{seconds}} cargo test --workspace --test e2e soak -- --nocapture

# Fuzz stdio framing, host rules and argument repair, for ten minutes each. It needs cargo-fuzz.
fuzz seconds="600":
    for target in framing host_rules repair; do \
        cargo fuzz run --fuzz-dir tests/fuzz --sanitizer none $target -- \
            -max_total_time={{seconds}} -dict=tests/fuzz/words.dict || exit 1; \
    done
