//! CSV and its relatives.

use std::cmp::Reverse;
use std::io::Read;

use csv::{Reader, ReaderBuilder, StringRecord};
use serde_json::value::to_raw_value;

use super::header::{self, Header};
use super::{Columns, Row, TableError, at_line};
use crate::text::from_spreadsheet;

const SEPARATORS: [u8; 4] = *b";,\t|";
/// Splits nothing, for a file of one column whose texts hold unquoted commas.
const NO_SEPARATOR: u8 = 0x1f;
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
    let (separator, Header { rows, names, is_sure, .. }) = find_header(head, columns)?;
    header::check_width(names.len())?;
    if columns.summary.is_given && !is_sure {
        return Err(columns.summary.missing(names.iter().map(String::as_str)));
    }
    let input = input.chain(&b"\n"[..]).chain(END_MARK.as_bytes());
    let records = reader(input, separator).into_records().skip(rows);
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
        (name.clone(), to_raw_value(from_spreadsheet(record.get(index).unwrap_or(""))).expect("a string is valid JSON"))
    };
    Ok(Some(Row::new(line, names.iter().enumerate().map(cell).collect())))
}

/// The separator under which a row names the wanted column, or else the one that makes the fullest table.
fn find_header(head: &[u8], columns: &Columns) -> Result<(u8, Header), TableError> {
    let grid = |separator| -> Vec<Vec<String>> {
        let records =
            reader(head, separator).into_byte_records().take(header::MAX_ROWS_ABOVE + 1).map_while(Result::ok);
        records.map(|record| record.iter().map(|cell| String::from_utf8_lossy(cell).into_owned()).collect()).collect()
    };
    let mut candidates = Vec::new();
    for separator in SEPARATORS {
        let rows = grid(separator);
        let header = header::find(&rows, columns)?;
        // The commas of plain sentences make rows of any length.
        let regular = rows[header.rows..].iter().filter(|row| row.len() == header.names.len()).count();
        if header.names.len() > 1
            && (header.is_sure
                || 10 * regular >= 8 * (rows.len() - header.rows) && (header.rows > 0 || separator != b','))
        {
            candidates.push((separator, header));
        }
    }
    candidates.push((NO_SEPARATOR, header::find(&grid(NO_SEPARATOR), columns)?));
    let likeliest = |(_, header): &(u8, Header)| {
        (
            !header.is_sure,
            header.filled < 2,
            header.rows == 0,
            header.rows,
            Reverse((header.filled, header.names.len())),
        )
    };
    Ok(candidates.into_iter().min_by_key(likeliest).expect("one was just added"))
}
