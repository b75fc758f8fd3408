#!/usr/bin/env bash
# Stands in for rustc on our own crates. `cargo clippy` would spend minutes checking the
# dependencies anew; `cargo build` with this wrapper uses the ones already built.
exec clippy-driver "$@" -D warnings
