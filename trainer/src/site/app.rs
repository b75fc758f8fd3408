//! The files of the page itself.

use std::collections::BTreeSet;
use std::io::Write;

use anyhow::{Result, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
use maud::{Markup, html};
use rayon::prelude::*;
use serde_json::json;

use super::{INDEX, MAX_FILE_BYTES, Site};

const MANIFEST: &str = "manifest.webmanifest";

/// What the site's owner says of it.
pub struct Identity {
    pub title: String,
    /// An image's extension and bytes.
    pub logo: Option<(String, Vec<u8>)>,
    /// A `mailto:` or web address.
    pub contact: Option<String>,
    /// Where the site is published, ending in a slash.
    pub url: Option<String>,
    pub incomplete_years: BTreeSet<u16>,
}

/// A WebAssembly module with its bindings, made by the build script.
struct Program {
    name: &'static str,
    script: &'static str,
    wasm: &'static [u8],
}

static PROGRAMS: &[Program] = &include!(concat!(env!("OUT_DIR"), "/programs.rs"));

pub fn require_page() -> Result<()> {
    ensure!(!PROGRAMS.is_empty(), "this binary was built without the page; build it with default features");
    Ok(())
}

pub fn add(site: &mut Site, model: Vec<u8>, catalogue: Option<String>, identity: &Identity) {
    let style = site.add_hashed("style", "css", include_bytes!("../../../web/style.css").into());
    let icon = site.add_hashed("icon", "svg", include_bytes!("../../../web/icon.svg").into());
    let large_icon = site.add_hashed("icon", "png", include_bytes!("../../../web/icon.png").into());
    let logo =
        identity.logo.clone().map_or(icon.clone(), |(extension, bytes)| site.add_hashed("logo", &extension, bytes));
    let programs = add_programs(site);
    let (_, [script, wasm]) = programs.iter().find(|(name, _)| *name == "page").expect("the page is a program");
    let manifest = json!({
        "name": identity.title,
        "lang": "pt-BR",
        "start_url": "./",
        "display": "standalone",
        "background_color": "#f7f6f1",
        "theme_color": "#0f6b57",
        "icons": [{"src": large_icon, "sizes": "512x512", "type": "image/png", "purpose": "any maskable"}],
    });
    site.files.insert(MANIFEST.into(), manifest.to_string().into());
    site.files.insert("404.html".into(), not_found(identity).into_string().into());
    site.files.insert("service-worker.js".into(), include_bytes!("../../../web/service-worker.js").into());

    let shell: Vec<&str> = [script, wasm, &style, &logo].into_iter().chain(&catalogue).map(String::as_str).collect();
    // An offline copy has one of the CPU engines, and not the WebGPU one.
    let saved = programs.iter().filter(|(name, _)| !["cpu-relaxed", "webgpu"].contains(name));
    let program_bytes: usize = saved.flat_map(|(_, files)| files).map(|name| site.files[name].len()).sum();
    let mut settings = vec![
        ("program-bytes", program_bytes.to_string()),
        ("title", identity.title.clone()),
        ("contact", identity.contact.clone().unwrap_or_default()),
        ("logo", logo.clone()),
        ("catalogue", catalogue.clone().unwrap_or_default()),
        ("shell", shell.join(" ")),
        ("model-bytes", model.len().to_string()),
        ("model", add_model(site, &model).join(" ")),
    ];
    settings.extend(programs.iter().map(|(name, files)| (*name, files.join(" "))));
    let head = html! {
        title { (identity.title) }
        meta name="description" content=(if catalogue.is_some() {
            "Encontre proposições legislativas por tema, inclusive as que não têm tema oficial."
        } else {
            "Estime os temas de um texto ou de uma planilha, sem que nada saia do seu aparelho."
        });
        link rel="icon" href=(logo);
        link rel="apple-touch-icon" href=(large_icon);
        link rel="manifest" href=(MANIFEST);
        link rel="stylesheet" href=(style);
        script type="module" src=(script) {}
        // Otherwise each would be asked for only once the one before it had run. In this order, the module compiles while
        // the catalogue arrives.
        @for file in [wasm].into_iter().chain(&catalogue) { link rel="preload" as="fetch" crossorigin href=(file); }
    };
    site.files.insert(INDEX.into(), index(head, &settings).into());
}

/// Without it, Cloudflare Pages answers for every missing file with the index.
fn not_found(identity: &Identity) -> Markup {
    html! {
        (maud::DOCTYPE)
        html lang="pt-BR" {
            meta charset="utf-8";
            meta name="viewport" content="width=device-width, initial-scale=1";
            meta name="color-scheme" content="light dark";
            meta http-equiv="Content-Security-Policy" content="default-src 'none'";
            title { (identity.title) }
            h1 { "Página não encontrada" }
            @if let Some(url) = &identity.url { a href=(url) { (identity.title) } }
        }
    }
}

/// Its pieces, in order. They are of one length, but for the last.
fn add_model(site: &mut Site, model: &[u8]) -> Vec<String> {
    let pieces = model.len().div_ceil(MAX_FILE_BYTES - 1);
    let extension = if pieces == 1 { "temario" } else { "bin" };
    model.chunks(model.len().div_ceil(pieces)).map(|piece| site.add_hashed("model", extension, piece.into())).collect()
}

/// The template, with the settings as attributes of its body.
fn index(head: Markup, settings: &[(&str, String)]) -> String {
    let attribute = |(name, value): &(&str, String)| format!(" data-{name}=\"{}\"", html! { (value) }.into_string());
    let body = format!("<body{}>", settings.iter().map(attribute).collect::<String>());
    include_str!("../../../index.html").replacen("<body>", &body, 1).replacen(
        "<title>Temário</title>",
        &head.into_string(),
        1,
    )
}

/// Each program's script and module. Many hosts would send a module uncompressed, so it is gzipped here.
fn add_programs(site: &mut Site) -> Vec<(&'static str, [String; 2])> {
    let gzip = |program: &Program| {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::new(8));
        encoder.write_all(program.wasm).and_then(|()| encoder.finish()).expect("it writes to memory")
    };
    let modules: Vec<Vec<u8>> = PROGRAMS.par_iter().map(gzip).collect();
    let add = |(Program { name, script, .. }, module): (&Program, _)| {
        let wasm = site.add_hashed(&format!("{name}-wasm"), "bin", module);
        // A quarter of the bindings is indentation.
        let script = script.lines().map(str::trim).collect::<Vec<_>>().join("\n");
        let script = format!(
            "{script}\n{}\nstartProgram(\"{wasm}\", __wbg_init).catch(giveUp);\n",
            include_str!("../../../web/start.js")
        );
        (*name, [site.add_hashed(name, "js", script.into()), wasm])
    };
    PROGRAMS.iter().zip(modules).map(add).collect()
}
