//! One row of a table, and the bill and subjects in it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::date::year_in;
use super::{Column, Columns, TableError, at_line};
use crate::bill::Bill;
use crate::text::{key, tidy};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Row {
    /// Where the row, or the JSON document holding it, starts.
    pub line: u64,
    /// Names and JSON values, as they came.
    pub cells: Vec<(String, Box<RawValue>)>,
    /// A workbook's number formats, by the cell's index.
    pub formats: Vec<(usize, String)>,
}

impl Row {
    pub fn new(line: u64, cells: Vec<(String, Box<RawValue>)>) -> Self {
        Self { line, cells, formats: Vec::new() }
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|(name, _)| name.as_str())
    }

    pub(super) fn has_wanted_column(&self, columns: &Columns) -> bool {
        self.names().any(|name| columns.marks_header(name))
    }

    pub fn bill(&self, columns: &Columns) -> Result<Bill, TableError> {
        let [summary, kind, keywords] =
            [&columns.summary, &columns.kind, &columns.keywords].map(|column| self.text_of(column));
        Ok(Bill { summary: summary?, kind: kind?, year: self.year(columns)?, keywords: keywords? })
    }

    /// The year column's, or else that of the filing date.
    pub fn year(&self, columns: &Columns) -> Result<Option<u16>, TableError> {
        let year = |column: &Column| {
            let value = self.text_of(column)?;
            year_in(&value).ok_or_else(|| {
                at_line(self.line, format!("`{}` is \"{value}\"; write the year with four digits", column.name))
            })
        };
        year(&columns.year)?.map_or_else(|| year(&Column::given("dataApresentacao")), |year| Ok(Some(year)))
    }

    fn place(&self, column: &Column) -> Option<usize> {
        let by_key = || self.names().position(|name| !column.key.is_empty() && key(name) == column.key);
        self.names().position(|name| name == column.name).or_else(by_key)
    }

    /// Empty if the row has no such column.
    pub fn text_of(&self, column: &Column) -> Result<String, TableError> {
        self.place(column).map_or(Ok(String::new()), |index| self.text(index))
    }

    /// The row's subjects, or `None` if it has no such column. A text cell holds a JSON list or
    /// names between `;`, `|` or line breaks. Commas do not separate, as names contain them.
    pub fn subjects(&self, columns: &Columns) -> Result<Option<Vec<String>>, TableError> {
        self.place(&columns.subjects).map(|index| self.list(index)).transpose()
    }

    /// The names in a cell, as `subjects` reads them.
    pub fn list(&self, index: usize) -> Result<Vec<String>, TableError> {
        let mut names = self.texts(index)?;
        if let ([cell], false) = (names.as_slice(), self.cells[index].1.get().starts_with('[')) {
            names =
                serde_json::from_str(cell).unwrap_or_else(|_| cell.split([';', '|', '\n']).map(String::from).collect());
        }
        Ok(names.iter().map(|name| tidy(name)).filter(|name| !name.is_empty()).collect())
    }

    pub fn text(&self, index: usize) -> Result<String, TableError> {
        Ok(self.texts(index)?.join(", "))
    }

    /// A cell's text, or each text of a list.
    fn texts(&self, index: usize) -> Result<Vec<String>, TableError> {
        let (name, cell) = &self.cells[index];
        let not_text = || at_line(self.line, format!("`{name}` must be text"));
        let items = match serde_json::from_str(cell.get()).map_err(|_| not_text())? {
            Value::Array(items) => items,
            value => vec![value],
        };
        let text = |item| match item {
            Value::String(text) => Ok(text),
            Value::Number(_) | Value::Bool(_) => Ok(item.to_string()),
            _ => Err(not_text()),
        };
        items.into_iter().filter(|item| !item.is_null()).map(text).collect()
    }
}
