//! From any mix of tables and folders to one list of bills.

mod entry;
pub mod fetch;
mod labelled;
mod merge;
pub mod stats;

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Error, Result, ensure};
use rayon::prelude::*;
use serde_json::value::to_raw_value;
use temario_search::export;
use temario_search::format::catalogue::Source;
use temario_search::record::{Date, Record};
use temario_shared::bill::Bill;
use temario_shared::table::{self, Columns, Row, Table, TableError};

use crate::files;
use crate::progress::Progress;
pub use entry::{Entries, is_web_address};
pub use labelled::{LabelledBill, leave_out, leave_out_slips, read_bills, read_column, read_labelled, read_unlabelled};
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
pub fn open_table(path: &Path, columns: &Columns, label: &str) -> Result<Table<'static>> {
    Ok(read_table(Progress::new(label, size(path)).reading(open(path)?), columns, path)?)
}

/// Says so if it takes other columns than the usual ones.
fn read_table<'a>(input: impl io::Read + Send + 'a, wanted: &Columns, path: &Path) -> Result<Table<'a>, TableError> {
    let table = table::read(input, wanted)?;
    if table.columns.summary.key != wanted.summary.key {
        eprintln!(
            "{}: the texts are taken from `{}` (--text names another column)",
            path.display(),
            table.columns.summary.name
        );
    }
    table
        .skipped_sheets
        .iter()
        .for_each(|sheet| eprintln!("{}: skipped the sheet \"{sheet}\", which lacks the columns", path.display()));
    Ok(table)
}

fn size(path: &Path) -> u64 {
    path.metadata().map_or(0, |metadata| metadata.len())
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
    let progress = Progress::new("Reading", tables.iter().map(|path| size(path)).sum());
    let read_entries = |path: &PathBuf| {
        let mut columns = Columns { allows_companions: true, ..columns.clone() };
        // Among a folder's other tables, any column of sentences would pass for summaries.
        columns.summary.is_given |= !inputs.contains(path);
        Entries::read(read_table(progress.reading(open(path)?), &columns, path)?)
    };
    let read: Vec<_> = tables.par_iter().with_max_len(1).map(read_entries).collect();
    drop(progress);

    let (mut merger, mut skipped) = (Merger::default(), None);
    for (path, entries) in tables.iter().zip(read) {
        // A folder may hold other tables too, but one with the Chamber's name must be the Chamber's.
        let may_be_other = !inputs.contains(path) && !crate::bills::fetch::is_bulk_file(path);
        match entries {
            Err(TableError::Empty) if tables.len() > 1 => eprintln!("Skipped {}: it has no rows", path.display()),
            Err(error @ TableError::MissingColumn { .. }) if may_be_other => {
                eprintln!("Skipped {}: {error}", path.display());
                skipped = Some(error);
            }
            entries => merger.add(entries.with_context(|| path.display().to_string())?, path),
        }
    }
    let (collection, report) = merger.finish();
    if !inputs.is_empty() {
        eprintln!("{report}");
        if collection.bills.is_empty() {
            let message = format!("there are no bills: no table has texts in a column `{}`", columns.summary.name);
            return Err(match skipped {
                Some(cause) => Error::new(cause).context(message),
                None => Error::msg(message),
            });
        }
    }
    Ok(collection)
}

/// The bills of one table, in silence.
pub fn collect(table: Table) -> Result<Collection> {
    let mut merger = Merger::default();
    merger.add(Entries::read(table)?, Path::new(""));
    Ok(merger.finish().0)
}

/// Whether `inputs` are one table, which can be taken row by row as it stands.
pub fn is_one_table(inputs: &[PathBuf]) -> bool {
    matches!(inputs, [only] if !only.is_dir())
}

/// The joined bills as the rows of one table, under the default column names.
pub fn joined_rows(inputs: &[PathBuf], columns: &Columns, label: &str) -> Result<Table<'static>> {
    let Collection { bills, source, .. } = read(inputs, columns)?;
    let progress = Progress::new(label, bills.len() as u64);
    let row = move |(line, bill): (u64, Record)| {
        progress.advance(1);
        let cells = export::facts(&bill, source).into_iter();
        Ok(Row::new(line, cells.map(|(name, value)| (name, to_raw_value(&value).expect("it is JSON"))).collect()))
    };
    Ok(Table { rows: Box::new((1..).zip(bills).map(row)), columns: Columns::default(), skipped_sheets: Vec::new() })
}

pub fn model_input(record: &Record) -> Bill {
    Bill {
        summary: record.summary.clone(),
        kind: record.kind.clone(),
        year: record.year(),
        keywords: record.keywords.clone(),
    }
}
