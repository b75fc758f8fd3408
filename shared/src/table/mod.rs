//! Reads tables of bills as people save them: JSON Lines, JSON, delimited text or a workbook,
//! gzipped or not.

pub mod date;
mod delimited;
mod json;
mod row;
mod workbook;

use std::io::{self, BufReader, Cursor, Read};

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

pub use row::{Columns, Row};

/// How much of a file decides its encoding, separator and header.
const HEAD_BYTES: u64 = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum TableError {
    #[error("the input is empty: it has no rows")]
    Empty,
    #[error("cannot read this workbook: {0}")]
    Workbook(String),
    #[error("missing column `{wanted}`; the columns found are: {found}")]
    MissingColumn { wanted: String, found: String },
    #[error("line {line}: {problem}")]
    Line { line: u64, problem: String },
    #[error("cannot read the input: {0}")]
    Read(#[from] io::Error),
}

pub fn at_line(line: u64, problem: impl ToString) -> TableError {
    TableError::Line { line, problem: problem.to_string() }
}

type Source<'a> = Box<dyn Read + Send + 'a>;
pub type Rows<'a> = Box<dyn Iterator<Item = Result<Row, TableError>> + Send + 'a>;

/// Streams the rows of `input`. Blank rows are not rows. At the end it reports a table that had
/// no rows, or in which no row had the summary column.
pub fn read<'a>(input: impl Read + Send + 'a, columns: &Columns) -> Result<Rows<'a>, TableError> {
    let (mut head, mut input) = peek(Box::new(input))?;
    if head.starts_with(b"\x1f\x8b") {
        (head, input) = peek(Box::new(MultiGzDecoder::new(input)))?;
    }
    let rows = if workbook::is_workbook(&head) {
        workbook::rows(input, columns)?
    } else {
        text_rows(decode(&head, input), columns)?
    };
    Ok(Box::new(require_summaries(rows, columns.clone())))
}

fn text_rows<'a>(text: Source<'a>, columns: &Columns) -> Result<Rows<'a>, TableError> {
    let (head, text) = peek(text)?;
    match head.trim_ascii_start().first() {
        None => Err(TableError::Empty),
        Some(b'{' | b'[') => Ok(Box::new(json::rows(BufReader::new(text)))),
        Some(_) => Ok(Box::new(delimited::rows(&head, text, columns)?)),
    }
}

fn require_summaries(mut rows: Rows, columns: Columns) -> impl Iterator<Item = Result<Row, TableError>> + Send {
    let mut complaint = Some(TableError::Empty);
    std::iter::from_fn(move || {
        let Some(row) = rows.next() else { return complaint.take().map(Err) };
        match (&row, &complaint) {
            (Ok(row), Some(_)) if row.has_wanted_column(&columns) => complaint = None,
            (Ok(row), Some(TableError::Empty)) => complaint = Some(columns.missing_summary(row.names())),
            _ => {}
        }
        Some(row)
    })
}

/// The first bytes of `input`, and a reader that still starts with them.
fn peek(mut input: Source) -> io::Result<(Vec<u8>, Source)> {
    let mut head = Vec::new();
    input.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(input))))
}

fn decode<'a>(head: &[u8], input: Source<'a>) -> Source<'a> {
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(head, false);
    // UTF-8 passes through untouched, so that a bad byte further on is an error and not a "�".
    let encoding = Some(detector.guess(Some(b"br"), Utf8Detection::Allow)).filter(|&guess| guess != encoding_rs::UTF_8);
    let mut decoder = DecodeReaderBytesBuilder::new();
    Box::new(decoder.encoding(encoding).bom_override(true).strip_bom(true).utf8_passthru(true).build(input))
}
