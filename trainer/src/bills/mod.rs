//! From any mix of tables and folders to one list of bills.

mod entry;
mod labelled;
mod merge;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde_json::value::to_raw_value;
use temario_search::export;
use temario_search::format::catalogue::Source;
use temario_search::record::{Date, Record};
use temario_shared::bill::Bill;
use temario_shared::table::{self, Columns, Row, Rows, TableError};

use crate::files;
use crate::progress::Progress;
pub use entry::{Entries, is_web_address};
pub use labelled::{LabelledBill, leave_out, read_bills, read_labelled};
use merge::Merger;

pub struct Collection {
    /// In the order they were first met.
    pub bills: Vec<Record>,
    pub source: Source,
    /// The latest filing or change of status.
    pub date: Option<Date>,
    /// If a table writes its numbers or dates in an unclear way. Only a site needs those.
    pub unclear: Option<anyhow::Error>,
    /// If a table of bills has no column of subjects, and no table of subjects came with it.
    pub lacks_subjects: Option<anyhow::Error>,
}

/// Streams one table, or standard input for `-`, showing progress under `label`.
pub fn open_table(path: &Path, columns: &Columns, label: &str) -> Result<Rows<'static>> {
    let size = path.metadata().map_or(0, |metadata| metadata.len());
    Ok(table::read(Progress::new(label, size).reading(open(path)?), columns)?)
}

fn open(path: &Path) -> io::Result<Box<dyn io::Read + Send>> {
    Ok(if path == Path::new("-") { Box::new(io::stdin()) } else { Box::new(File::open(path)?) })
}

/// Joins bills, subjects and authors, merges duplicates, and says what it did.
pub fn read(inputs: &[PathBuf], columns: &Columns) -> Result<Collection> {
    let mut tables = Vec::new();
    for input in inputs {
        let found = files::tables_in(input)?;
        ensure!(!found.is_empty(), "{} holds no tables (CSV, JSON, JSON Lines or workbooks)", input.display());
        tables.extend(found);
    }
    let size = |path: &PathBuf| path.metadata().map_or(0, |metadata| metadata.len());
    let progress = Progress::new("Reading", tables.iter().map(size).sum());
    let read_table = |path: &PathBuf| {
        let rows = table::read(progress.reading(open(path)?), &columns.with_companions())?;
        Entries::read(rows, columns)
    };
    let read: Vec<_> = tables.par_iter().with_max_len(1).map(read_table).collect();
    drop(progress);

    let mut merger = Merger::default();
    for (path, entries) in tables.iter().zip(read) {
        // A folder may hold other tables too, but one with the Chamber's name must be the Chamber's.
        let may_be_other = !inputs.contains(path) && !crate::fetch::is_bulk_file(path);
        match entries {
            Err(TableError::Empty) if tables.len() > 1 => eprintln!("Skipped {}: it has no rows", path.display()),
            Err(error @ TableError::MissingColumn { .. }) if may_be_other => {
                eprintln!("Skipped {}: {error}", path.display())
            }
            entries => merger.add(entries.with_context(|| path.display().to_string())?, path),
        }
    }
    let (collection, report) = merger.finish();
    if !inputs.is_empty() {
        eprintln!("{report}");
        ensure!(!collection.bills.is_empty(), "there are no bills: no table has a column `{}`", columns.summary_key());
    }
    Ok(collection)
}

/// The bills of one table, in silence.
pub fn collect(rows: Rows, columns: &Columns) -> Result<Collection> {
    let mut merger = Merger::default();
    merger.add(Entries::read(rows, columns)?, Path::new(""));
    Ok(merger.finish().0)
}

/// Whether `inputs` are one table, which can be taken row by row as it stands.
pub fn is_one_table(inputs: &[PathBuf]) -> bool {
    matches!(inputs, [only] if !only.is_dir())
}

/// The joined bills as the rows of one table, under the default column names.
pub fn joined_rows(inputs: &[PathBuf], columns: &Columns, label: &str) -> Result<Rows<'static>> {
    let Collection { bills, source, .. } = read(inputs, columns)?;
    let progress = Progress::new(label, bills.len() as u64);
    let row = move |(line, bill): (u64, Record)| {
        progress.advance(1);
        let cells = export::facts(&bill, source).into_iter();
        Ok(Row { line, cells: cells.map(|(name, value)| (name, to_raw_value(&value).expect("it is JSON"))).collect() })
    };
    Ok(Box::new((1..).zip(bills).map(row)))
}

pub fn model_input(record: &Record) -> Bill {
    Bill {
        summary: record.summary.clone(),
        kind: record.kind.clone(),
        year: record.year(),
        keywords: record.keywords.clone(),
    }
}
