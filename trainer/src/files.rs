//! Opening tables, and writing files so that a failure leaves the old ones whole.

use std::fs::{self, File, OpenOptions, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use sha2::{Digest, Sha256};
use temario_shared::bill::Bill;
use temario_shared::table::{self, Columns, Rows};
use temario_shared::text::fold;

use crate::progress::Progress;

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

pub fn checksum(path: &Path) -> Result<String> {
    Ok(format!("{:x}", Sha256::digest(read(path)?)))
}

/// Streams a table, or standard input for `-`, showing progress under `label`.
pub fn open_table(path: &Path, columns: &Columns, label: &str) -> Result<Rows<'static>> {
    if path == Path::new("-") {
        return Ok(table::read(io::stdin(), columns)?);
    }
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    ensure!(!metadata.is_dir(), "this is a folder; name the files in it");
    Ok(table::read(Progress::new(label, metadata.len()).reading(file), columns)?)
}

#[derive(Clone, serde::Serialize)]
pub struct LabelledBill {
    pub bill: Bill,
    pub subjects: Vec<String>,
}

/// Every row that has a summary, whatever its subjects.
pub fn read_bills(paths: &[PathBuf], columns: &Columns) -> Result<Vec<Bill>> {
    let mut bills = Vec::new();
    for path in paths {
        let rows = open_table(path, columns, "Reading");
        let read: Result<Vec<Bill>> = rows.and_then(|rows| rows.map(|row| Ok(row?.bill(columns)?)).collect());
        bills.extend(read.with_context(|| path.display().to_string())?.into_iter().filter(Bill::has_summary));
    }
    Ok(bills)
}

/// Every row that has a summary and a subject. Says how many did not.
pub fn read_labelled(paths: &[PathBuf], columns: &Columns) -> Result<Vec<LabelledBill>> {
    let mut labelled = Vec::new();
    for path in paths {
        read_labelled_file(path, columns, &mut labelled).with_context(|| path.display().to_string())?;
    }
    ensure!(!labelled.is_empty(), "no row has both a summary and a subject");
    Ok(labelled)
}

fn read_labelled_file(path: &Path, columns: &Columns, labelled: &mut Vec<LabelledBill>) -> Result<()> {
    let (mut rows, mut without_summary, mut without_subject) = (0, 0, 0);
    let mut missing_column = None;
    for row in open_table(path, columns, "Reading")? {
        let row = row?;
        let (bill, subjects) = (row.bill(columns)?, row.subjects(columns)?);
        if subjects.is_some() {
            missing_column = None;
        } else if rows == 0 {
            missing_column = Some(columns.missing_subjects(&row));
        }
        rows += 1;
        match subjects.unwrap_or_default() {
            _ if !bill.has_summary() => without_summary += 1,
            subjects if subjects.is_empty() => without_subject += 1,
            subjects => labelled.push(LabelledBill { bill, subjects }),
        }
    }
    if let Some(error) = missing_column {
        return Err(error.into());
    }
    let left_out = match (without_summary, without_subject) {
        (0, 0) => String::new(),
        _ => format!("; left out {without_summary} with no summary and {without_subject} with no subject"),
    };
    eprintln!("Read {rows} rows from {}{left_out}", path.display());
    Ok(())
}

/// Drops these subjects, and the bills that had no other.
pub fn leave_out(bills: &mut Vec<LabelledBill>, subjects: &[String]) -> Result<()> {
    for (name, folded) in subjects.iter().map(|name| (name, fold(name))) {
        let taken = bills.iter_mut().map(|bill| bill.subjects.extract_if(.., |own| fold(own) == folded).count());
        if taken.sum::<usize>() == 0 {
            eprintln!("warning: no bill has the subject \"{name}\", which was to be left out");
        }
    }
    bills.retain(|bill| !bill.subjects.is_empty());
    ensure!(!bills.is_empty(), "no bill has a subject besides those left out");
    Ok(())
}

pub fn refuse_to_overwrite<'a>(output: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result<()> {
    let Ok(output) = output.canonicalize() else { return Ok(()) };
    let is_input = inputs.into_iter().any(|input| input.canonicalize().is_ok_and(|input| input == output));
    ensure!(!is_input, "{} is also an input; choose another output", output.display());
    Ok(())
}

pub fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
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
            Err(TryLockError::WouldBlock) => bail!("another run is writing it"),
            // Some network file systems have no locks.
            Ok(()) | Err(TryLockError::Error(_)) => file.set_len(0)?,
        }
        if let Ok(replaced) = target.metadata() {
            file.set_permissions(replaced.permissions())?;
        }
        Ok(Self { file, target, partial: Some(partial) })
    }

    pub fn commit(mut self) -> Result<()> {
        if let Some(partial) = &self.partial {
            let renamed = self.file.sync_all().and_then(|()| fs::rename(partial, &self.target));
            renamed.with_context(|| format!("cannot write {}", self.target.display()))?;
        }
        self.partial = None;
        Ok(())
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
