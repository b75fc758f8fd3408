//! Writes rows back, with their values as they came.

use std::collections::HashMap;
use std::io::{self, Write};

use rust_xlsxwriter::{ExcelDateTime, Workbook, Worksheet, XlsxError};
use serde::Serializer;
use serde_json::Value;
use serde_json::value::RawValue;

use super::Row;
use super::workbook::{DATE, DATE_AND_TIME};
use crate::text::for_spreadsheet;

/// What a cell of Excel holds, in UTF-16 units.
pub const MAX_CELL_LENGTH: usize = 32_767;
/// Excel would round a number of more digits.
const MAX_DIGITS: usize = 15;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Xlsx,
    /// For Excel in Brazil.
    Csv,
    JsonLines,
}

/// JSON Lines are written as they come. The others are held until `finish`, as their header needs
/// the names of all rows.
pub struct Writer<W> {
    format: Format,
    output: W,
    columns: HashMap<String, usize>,
    rows: Vec<Vec<Cell>>,
}

struct Cell {
    column: usize,
    value: Box<RawValue>,
    format: Option<Box<str>>,
}

enum Shown {
    Text(String),
    Number(String),
    Truth(bool),
}

impl<W: Write> Writer<W> {
    pub fn new(format: Format, output: W) -> Self {
        Self { format, output, columns: HashMap::new(), rows: Vec::new() }
    }

    pub fn write(&mut self, row: Row) -> io::Result<()> {
        if self.format == Format::JsonLines {
            serde_json::Serializer::new(&mut self.output).collect_map(row.cells)?;
            return self.output.write_all(b"\n");
        }
        let cell = |(index, (name, value))| {
            let (next, format) = (self.columns.len(), row.formats.iter().find(|(own, _)| *own == index));
            Cell {
                column: *self.columns.entry(name).or_insert(next),
                value,
                format: format.map(|(_, format)| format.as_str().into()),
            }
        };
        self.rows.push(row.cells.into_iter().enumerate().map(cell).collect());
        Ok(())
    }

    pub fn finish(mut self) -> io::Result<W> {
        // A name that only a later row has still goes before the columns that were added.
        let mut names: Vec<(String, usize)> = self.columns.into_iter().collect();
        names.sort_by_key(|(name, column)| (super::review::is_added(name), *column));
        let places: HashMap<usize, usize> =
            names.iter().enumerate().map(|(place, (_, column))| (*column, place)).collect();
        self.rows.iter_mut().flatten().for_each(|cell| cell.column = places[&cell.column]);
        let names: Vec<String> = names.into_iter().map(|(name, _)| name).collect();
        match self.format {
            Format::JsonLines => {}
            Format::Csv => csv(&names, self.rows, &mut self.output)?,
            Format::Xlsx => {
                let too_large =
                    |error| io::Error::other(format!("a workbook cannot hold this table ({error}); write CSV"));
                self.output.write_all(&xlsx(&names, self.rows).map_err(too_large)?)?;
            }
        }
        self.output.flush().map(|()| self.output)
    }
}

fn shown(value: &RawValue) -> Shown {
    let item = |item: &Value| item.as_str().map_or_else(|| item.to_string(), String::from);
    match serde_json::from_str(value.get()) {
        Ok(Value::Null) => Shown::Text(String::new()),
        Ok(Value::String(text)) => Shown::Text(text),
        Ok(Value::Bool(truth)) => Shown::Truth(truth),
        Ok(Value::Number(_)) => Shown::Number(value.get().into()),
        Ok(Value::Array(items)) if !items.iter().any(Value::is_object) => {
            Shown::Text(items.iter().map(item).collect::<Vec<_>>().join(" | "))
        }
        _ => Shown::Text(value.get().into()),
    }
}

fn csv(names: &[String], rows: Vec<Vec<Cell>>, output: &mut impl Write) -> io::Result<()> {
    output.write_all("\u{feff}".as_bytes())?;
    let mut builder = csv::WriterBuilder::new();
    // Quoted throughout, or a spreadsheet set to split at commas could start a formula mid-text.
    builder.delimiter(b';').terminator(csv::Terminator::CRLF).quote_style(csv::QuoteStyle::NonNumeric);
    let mut writer = builder.from_writer(output);
    writer.write_record(names.iter().cloned().map(for_spreadsheet))?;
    for row in rows {
        let mut cells = vec![String::new(); names.len()];
        for cell in row {
            cells[cell.column] = match shown(&cell.value) {
                Shown::Text(text) => for_spreadsheet(text),
                Shown::Number(number) => number.replace('.', ","),
                Shown::Truth(truth) => truth.to_string(),
            };
        }
        writer.write_record(cells)?;
    }
    writer.flush()
}

fn xlsx(names: &[String], rows: Vec<Vec<Cell>>) -> Result<Vec<u8>, XlsxError> {
    let mut workbook = Workbook::new();
    let (sheet, bold) = (workbook.add_worksheet(), rust_xlsxwriter::Format::new().set_bold());
    sheet.set_freeze_panes(1, 0)?;
    for (column, name) in names.iter().enumerate() {
        sheet.write_string_with_format(0, u16::try_from(column).unwrap_or(u16::MAX), name, &bold)?;
    }
    for (number, row) in (1..).zip(rows) {
        row.into_iter().try_for_each(|cell| write_cell(sheet, number, cell))?;
    }
    sheet.set_autofit_max_row(200).set_autofit_max_width(420).autofit();
    workbook.save_to_buffer()
}

/// Texts are written as strings, which a spreadsheet never runs.
fn write_cell(sheet: &mut Worksheet, row: u32, Cell { column, value, format }: Cell) -> Result<(), XlsxError> {
    let (column, code) = (column as u16, format.as_deref().unwrap_or_default());
    let format = || rust_xlsxwriter::Format::new().set_num_format(code);
    match shown(&value) {
        Shown::Truth(truth) => sheet.write_boolean(row, column, truth),
        Shown::Number(digits) => {
            match digits.parse::<f64>().ok().filter(|_| digits.contains(['.', 'e', 'E']) || digits.len() <= MAX_DIGITS)
            {
                Some(number) if code.is_empty() => sheet.write_number(row, column, number),
                Some(number) => sheet.write_number_with_format(row, column, number, &format()),
                None => sheet.write_string(row, column, digits),
            }
        }
        Shown::Text(text) => {
            match [DATE, DATE_AND_TIME].contains(&code).then(|| ExcelDateTime::parse_from_str(&text)) {
                Some(Ok(moment)) => sheet.write_datetime_with_format(row, column, moment, &format()),
                _ => sheet.write_string(row, column, fitting(&text)),
            }
        }
    }
    .map(drop)
}

/// As much of `text` as a cell holds.
pub fn fitting(text: &str) -> &str {
    let mut length = 0;
    let is_over = |character: char| {
        length += character.len_utf16();
        length > MAX_CELL_LENGTH
    };
    text.find(is_over).map_or(text, |end| &text[..end])
}
