//! Builds web/ for WebAssembly and binds it, so that the binary carries the whole page, and chooses
//! the model that it carries.

use std::env;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use wasm_bindgen_cli_support::Bindgen;

const WASM: &str = "wasm32-unknown-unknown";

/// The name in index.html, the package, and its features.
const PROGRAMS: [(&str, &str, &str); 6] = [
    ("page", "temario-page", ""),
    ("desk", "temario-page", "desk"),
    ("tables", "temario-tables", ""),
    ("cpu", "temario-engine", ""),
    ("cpu-relaxed", "temario-engine", "relaxed-simd"),
    ("webgpu", "temario-engine", "webgpu"),
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-env-changed=TEMARIO_MODEL");
    let model = env::var("TEMARIO_MODEL").unwrap_or_else(|_| "../models/camara.temario".into());
    println!("cargo::rustc-env=DEFAULT_MODEL={}", std::path::absolute(model)?.display());
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut programs = String::new();
    if cfg!(feature = "page") {
        require_wasm_target()?;
        for source in
            ["web/engine", "web/page", "web/protocol", "web/tables", "shared", "Cargo.toml", "Cargo.lock", ".cargo"]
        {
            println!("cargo::rerun-if-changed=../{source}");
        }
        // Beside the outer build's folders and not in this script's, so that it outlives changes.
        let target = out.ancestors().find(|folder| folder.join(".cargo-build-lock").exists()).and_then(Path::parent);
        let target = target.context("OUT_DIR lies in a profile's folder")?.join("page");
        for (name, package, features) in PROGRAMS {
            let wasm = compile(package, features, &target)?;
            let mut bindgen = Bindgen::new();
            bindgen.input_path(wasm).out_name(name).web(true)?.typescript(false).omit_default_module_path(true);
            bindgen.remove_name_section(true).remove_producers_section(true).generate(&out)?;
            let (script, wasm) = (out.join(format!("{name}.js")), out.join(format!("{name}_bg.wasm")));
            writeln!(
                programs,
                "Program {{ name: {name:?}, script: include_str!({script:?}), wasm: include_bytes!({wasm:?}) }},"
            )?;
        }
    }
    Ok(std::fs::write(out.join("programs.rs"), format!("[{programs}]"))?)
}

fn require_wasm_target() -> Result<()> {
    let printed = Command::new(env::var("RUSTC")?).args(["--print", "target-libdir", "--target", WASM]).output()?;
    let is_installed = Path::new(String::from_utf8(printed.stdout)?.trim()).is_dir();
    ensure!(is_installed, "the page needs Rust's WebAssembly target: run `rustup target add {WASM}`, or use ./dev");
    Ok(())
}

fn compile(package: &str, features: &str, target: &Path) -> Result<PathBuf> {
    let mut cargo = Command::new(env::var("CARGO")?);
    let (profile, settings) =
        if package == "temario-page" { ("page", &["--config", ".cargo/page.toml"][..]) } else { ("web", &[][..]) };
    cargo.current_dir("..").args(["build", "--locked", "--profile", profile, "--target", WASM]).args(settings);
    cargo.args(["--package", package, "--features", features, "--target-dir"]).arg(target);
    // These describe the outer, native build, and would replace the flags in .cargo/config.toml.
    let outer = ["CARGO_CFG_", "CARGO_FEATURE_", "CARGO_ENCODED_RUSTFLAGS", "RUSTFLAGS", "RUSTC_WORKSPACE_WRAPPER"];
    for (variable, _) in env::vars_os() {
        if outer.iter().any(|start| variable.to_string_lossy().starts_with(start)) {
            cargo.env_remove(variable);
        }
    }
    ensure!(cargo.stdout(std::io::stderr()).status()?.success(), "cannot build {package} for WebAssembly");
    Ok(target.join(WASM).join(profile).join(package.replace('-', "_")).with_extension("wasm"))
}
