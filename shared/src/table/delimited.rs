//! CSV and its relatives.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io::Read;

use csv::{Reader, ReaderBuilder, StringRecord};
use serde_json::value::to_raw_value;

use super::{Columns, Row, TableError, at_line};

const SEPARATORS: [u8; 4] = [b';', b',', b'\t', b'|'];
/// Splits nothing, for a file of one column whose texts hold unquoted commas.
const NO_SEPARATOR: u8 = 0x1f;
/// Titles and notes above the header may take this many rows.
const MAX_ROWS_ABOVE_HEADER: usize = 50;
/// Read after the input. An unclosed quote swallows it, which the `csv` crate does not report.
const END_MARK: &str = "\u{1}end\u{1}";

fn reader<R: Read>(input: R, separator: u8) -> Reader<R> {
    ReaderBuilder::new().delimiter(separator).has_headers(false).flexible(true).from_reader(input)
}

pub fn rows<'a>(
    head: &[u8],
    input: super::Source<'a>,
    columns: &Columns,
) -> Result<impl Iterator<Item = Result<Row, TableError>> + Send + use<'a>, TableError> {
    let Header { separator, index, names } = find_header(head, columns)?;
    let input = input.chain(&b"\n"[..]).chain(END_MARK.as_bytes());
    let records = reader(input, separator).into_records().skip(index + 1);
    let names = distinct(names);
    // The `csv` crate starts a record between the two bytes of a line break.
    let lag = u64::from(head.split(|&byte| byte == b'\n').next().is_some_and(|line| line.ends_with(b"\r")));
    Ok(records
        .filter_map(move |record| record.map_err(unreadable).and_then(|record| row(&record, &names, lag)).transpose()))
}

fn unreadable(error: csv::Error) -> TableError {
    match error.kind() {
        csv::ErrorKind::Utf8 { pos: Some(position), .. } => {
            at_line(position.line(), "the file starts as UTF-8 but this line is not; save it again as UTF-8")
        }
        _ => TableError::Read(error.into()),
    }
}

fn row(record: &StringRecord, names: &[String], lag: u64) -> Result<Option<Row>, TableError> {
    let line = lag + record.position().map_or(0, csv::Position::line);
    let is_blank = |cell: &str| cell.trim().is_empty();
    if record.as_slice() == END_MARK || record.iter().all(is_blank) {
        return Ok(None);
    }
    if record.as_slice().ends_with(END_MARK) {
        return Err(at_line(line, "a quote opens here and is never closed"));
    }
    if !record.iter().skip(names.len()).all(is_blank) {
        let problem =
            format!("{} cells under a header of {}; a text with a separator needs quotes", record.len(), names.len());
        return Err(at_line(line, problem));
    }
    let cell = |(index, name): (usize, &String)| {
        (name.clone(), to_raw_value(record.get(index).unwrap_or("")).expect("a string is valid JSON"))
    };
    Ok(Some(Row { line, cells: names.iter().enumerate().map(cell).collect() }))
}

struct Header {
    separator: u8,
    /// Among the file's records.
    index: usize,
    names: Vec<String>,
}

/// The header is the first row that, under some separator, names the summary column.
fn find_header(head: &[u8], columns: &Columns) -> Result<Header, TableError> {
    let mut candidates = Vec::new();
    for separator in SEPARATORS {
        let records = reader(head, separator).into_byte_records().take(MAX_ROWS_ABOVE_HEADER + 1);
        for (index, record) in records.map_while(Result::ok).enumerate() {
            let names = record.iter().map(|name| String::from_utf8_lossy(name).trim().to_owned()).collect();
            candidates.push(Header { separator, index, names });
        }
    }
    let is_header = |header: &Header| header.names.iter().any(|name| columns.marks_header(name));
    let named = |header: &Header| header.names.iter().filter(|name| !name.is_empty()).count();
    // A title has one cell, and may well be the summary column's name.
    let likeliest = |header: &Header| (named(header) < 2, header.index, Reverse((named(header), header.names.len())));
    let (headers, others): (Vec<_>, Vec<_>) = candidates.into_iter().partition(is_header);
    let Some(mut header) = headers.into_iter().min_by_key(likeliest) else {
        let other = others.into_iter().min_by_key(likeliest);
        return Err(columns.missing_summary(other.iter().flat_map(|header| &header.names).map(String::as_str)));
    };
    if header.names.iter().filter(|name| columns.is_summary(name)).count() > 1 {
        return Err(at_line(
            header.index as u64 + 1,
            format!("more than one column is named `{}`", columns.summary_name()),
        ));
    }
    if header.names.len() == 1 {
        header.separator = NO_SEPARATOR;
    }
    Ok(header)
}

/// Gives blank and repeated headings names of their own, since a JSON object would lose them.
fn distinct(names: Vec<String>) -> Vec<String> {
    let mut used = HashSet::new();
    let rename = |(index, mut name): (usize, String)| {
        while name.is_empty() || !used.insert(name.clone()) {
            name = format!("{name}_{}", index + 1);
        }
        name
    };
    names.into_iter().enumerate().map(rename).collect()
}
