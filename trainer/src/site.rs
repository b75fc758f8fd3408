//! The static site: the page, its two engines and a model, under names that carry their hashes.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use temario_shared::model::Model;

use crate::files::{self, AtomicFile};

pub const INDEX: &str = "index.html";
/// Lists the files we wrote, so that a rebuild removes only those.
const MANIFEST: &str = "temario-files.txt";

/// A WebAssembly module with its bindings, made by the build script.
struct Program {
    name: &'static str,
    script: &'static str,
    wasm: &'static [u8],
}

static PROGRAMS: &[Program] = &include!(concat!(env!("OUT_DIR"), "/programs.rs"));

#[derive(Default)]
pub struct Site {
    files: BTreeMap<String, Vec<u8>>,
}

impl Site {
    pub fn build(mut model: Model) -> Result<Self> {
        ensure!(!PROGRAMS.is_empty(), "this binary was built without the page; build it with default features");
        // Visitors have no use for it.
        model.training_texts = Default::default();
        let model = model.to_bytes();
        let mut site = Self::default();
        let mut values = vec![
            ("model-bytes", model.len().to_string()),
            ("model", site.add("model", "temario", model)),
            ("style", site.add("style", "css", include_bytes!("../../web/style.css").into())),
            ("icon", site.add("icon", "svg", include_bytes!("../../web/icon.svg").into())),
        ];
        for Program { name, script, wasm } in PROGRAMS {
            let wasm = site.add(name, "wasm", wasm.to_vec());
            let script = format!(
                "{script}\n__wbg_init({{ module_or_path: new URL(\"{wasm}\", import.meta.url) }}).catch(reportError);\n"
            );
            values.push((name, site.add(name, "js", script.into())));
        }
        let fill = |page: String, (name, value): (&str, String)| page.replace(&format!("{{{{{name}}}}}"), &value);
        let index = values.into_iter().fold(include_str!("../../index.html").to_owned(), fill);
        site.files.insert(INDEX.into(), index.into());
        Ok(site)
    }

    /// Returns the file's name.
    fn add(&mut self, stem: &str, extension: &str, bytes: Vec<u8>) -> String {
        let name = format!("{stem}-{:.16x}.{extension}", Sha256::digest(&bytes));
        self.files.insert(name.clone(), bytes);
        name
    }

    pub fn file(&self, name: &str) -> Option<&[u8]> {
        self.files.get(name).map(Vec::as_slice)
    }

    pub fn read(folder: &Path) -> Result<Self> {
        let names = listed_files(folder)
            .with_context(|| format!("{} is not a folder written by `temario site`", folder.display()))?;
        let files = names.into_iter().map(|name| files::read(&folder.join(&name)).map(|bytes| (name, bytes)));
        Ok(Self { files: files.collect::<Result<_>>()? })
    }

    /// The index is replaced last, so at every moment the folder holds one whole site.
    pub fn write(&self, folder: &Path) -> Result<()> {
        let listed = listed_files(folder);
        let is_hidden = |entry: fs::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_empty = fs::read_dir(folder).into_iter().flatten().flatten().all(is_hidden);
        ensure!(
            listed.is_some() || is_empty,
            "{} holds other files and no Temário site; choose an empty folder",
            folder.display()
        );
        let stale: Vec<String> = listed.into_iter().flatten().filter(|name| !self.files.contains_key(name)).collect();

        let write = |name: &str, bytes: &[u8]| AtomicFile::create(&folder.join(name))?.commit_bytes(bytes);
        let list =
            |extra: &[String]| self.files.keys().chain(extra).map(|name| format!("{name}\n")).collect::<String>();
        write(MANIFEST, list(&stale).as_bytes())?;
        for (name, bytes) in self.files.iter().filter(|(name, _)| *name != INDEX) {
            write(name, bytes)?;
        }
        write(INDEX, &self.files[INDEX])?;
        for path in stale.iter().map(|name| folder.join(name)).filter(|path| path.exists()) {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        write(MANIFEST, list(&[]).as_bytes())
    }
}

/// The manifest's names, less any that would lead out of the folder.
fn listed_files(folder: &Path) -> Option<Vec<String>> {
    let manifest = fs::read_to_string(folder.join(MANIFEST)).ok()?;
    Some(manifest.lines().filter(|name| Path::new(name).file_name() == Some(name.as_ref())).map(String::from).collect())
}
