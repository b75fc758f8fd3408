//! Reading files, and writing them so that a failure leaves the old ones whole.

use std::env;
use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use flate2::Compression;
use flate2::write::GzEncoder;
pub use temario_search::format::sha256;
use temario_shared::table::write::Format;
use walkdir::{DirEntry, WalkDir};

pub const TABLE_EXTENSIONS: [&str; 9] = ["csv", "tsv", "json", "jsonl", "ndjson", "xlsx", "xls", "ods", "gz"];

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn checksum(path: &Path) -> Result<String> {
    Ok(sha256(read(path)?))
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|found| extensions.iter().any(|extension| found.eq_ignore_ascii_case(extension)))
}

/// The tables in a folder and below it, by name, or else `path` itself.
pub fn tables_in(path: &Path) -> Result<Vec<PathBuf>> {
    if !path.is_dir() {
        return Ok(vec![path.into()]);
    }
    // An open workbook has a lock file beside it, named with a tilde.
    let is_shown =
        |entry: &DirEntry| entry.depth() == 0 || !entry.file_name().to_string_lossy().starts_with(['.', '~']);
    let mut tables = Vec::new();
    for entry in WalkDir::new(path).follow_links(true).sort_by_file_name().into_iter().filter_entry(is_shown) {
        tables.extend(Some(entry?.into_path()).filter(|path| path.is_file() && has_extension(path, &TABLE_EXTENSIONS)));
    }
    Ok(tables)
}

/// Where programs keep what they can make again.
pub fn user_cache() -> Option<PathBuf> {
    let named = env::var_os("XDG_CACHE_HOME").filter(|folder| !folder.is_empty());
    named.map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".cache")))
}

pub fn refuse_to_overwrite<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let Ok(output) = output.canonicalize() else { return Ok(()) };
    let inputs =
        inputs.into_iter().flat_map(|input| [tables_in(input).unwrap_or_default(), vec![input.clone()]].concat());
    let is_input = inputs.filter_map(|input| input.canonicalize().ok()).any(|input| input == output);
    ensure!(!is_input, "{} is also an input; choose another output", output.display());
    Ok(())
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Makes the folder, and keeps other runs out of it for as long as the result is held.
pub fn claim(folder: &Path) -> Result<AtomicFile> {
    AtomicFile::open(&folder.join(".temario-claim")).with_context(|| format!("cannot write {}", folder.display()))
}

/// Writes a table in the format that its name asks for.
pub fn write_table(path: &Path, write: impl FnOnce(Format, &mut dyn Write) -> Result<()>) -> Result<()> {
    let is_gzip = has_extension(path, &["gz"]);
    let format = match &if is_gzip { path.with_extension("") } else { path.into() } {
        name if has_extension(name, &["xlsx"]) => Format::Xlsx,
        name if has_extension(name, &["csv"]) => Format::Csv,
        name if has_extension(name, &["tsv", "xls", "ods"]) => bail!("the output can be .xlsx, .csv or .jsonl"),
        _ => Format::JsonLines,
    };
    let mut file = AtomicFile::create(path)?;
    if is_gzip {
        let mut compressed = GzEncoder::new(&mut file, Compression::default());
        write(format, &mut compressed)?;
        compressed.finish()?;
    } else {
        write(format, &mut file)?;
    }
    file.commit()?;
    eprintln!("Wrote {}", path.display());
    Ok(())
}

/// A file that appears whole on `commit`, or not at all. While it is open, no other run can
/// write the same path.
pub struct AtomicFile {
    file: File,
    target: PathBuf,
    /// Absent once committed, and for a device or pipe, which is written directly.
    partial: Option<PathBuf>,
}

impl AtomicFile {
    pub fn create(path: &Path) -> Result<Self> {
        Self::open(path).with_context(|| format!("cannot write {}", path.display()))
    }

    fn open(path: &Path) -> Result<Self> {
        if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
            return Ok(Self { file: OpenOptions::new().write(true).open(path)?, target: path.into(), partial: None });
        }
        // A link keeps pointing at the file it named.
        let target = path.canonicalize().unwrap_or_else(|_| path.into());
        fs::create_dir_all(target.parent().unwrap_or(Path::new("")))?;
        let partial = with_suffix(&target, ".partial");
        let file = OpenOptions::new().write(true).create(true).truncate(false).open(&partial)?;
        match file.try_lock() {
            // Some network file systems have no locks. A file that is gone has just become another run's output.
            Ok(()) | Err(TryLockError::Error(_)) if partial.exists() => file.set_len(0)?,
            _ => bail!("another run is writing it"),
        }
        if let Ok(replaced) = target.metadata() {
            file.set_permissions(replaced.permissions())?;
        }
        Ok(Self { file, target, partial: Some(partial) })
    }

    pub fn commit(mut self) -> Result<()> {
        let Some(partial) = self.partial.clone() else { return Ok(()) };
        let target = self.target.display().to_string();
        self.file.sync_all().with_context(|| format!("cannot write {target}"))?;
        // Windows cannot replace a file that is open, as in Excel. The work is not thrown away for that.
        self.partial = None;
        fs::rename(&partial, &self.target)
            .with_context(|| format!("cannot replace {target}, so the result is in {}", partial.display()))
    }

    pub fn commit_bytes(mut self, bytes: &[u8]) -> Result<()> {
        self.write_all(bytes)?;
        self.commit()
    }
}

impl Write for AtomicFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let name_file =
            |error: io::Error| io::Error::new(error.kind(), format!("cannot write {}: {error}", self.target.display()));
        self.file.write(bytes).map_err(name_file)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Drop for AtomicFile {
    fn drop(&mut self) {
        if let Some(partial) = &self.partial {
            // If this fails, the next run reuses the leftover.
            let _ = fs::remove_file(partial);
        }
    }
}
