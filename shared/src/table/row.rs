//! One row of a table, and the bill and subjects in it.

use serde_json::Value;
use serde_json::value::RawValue;

use super::date::year_in;
use super::{TableError, at_line};
use crate::bill::Bill;
use crate::text::{key, tidy};

/// Which columns hold the text and the subjects. Case, accents and spacing do not matter.
#[derive(Clone, Debug)]
pub struct Columns {
    summary: Column,
    subjects: Column,
    /// Whether a table may instead be about bills, as the Chamber's subjects and authors are.
    allows_companions: bool,
}

#[derive(Clone, Debug)]
struct Column {
    name: String,
    key: String,
}

impl Default for Columns {
    fn default() -> Self {
        Self::new("ementa", "temas")
    }
}

impl Columns {
    pub fn new(summary: &str, subjects: &str) -> Self {
        let column = |name: &str| Column { name: name.into(), key: key(name) };
        Self { summary: column(summary), subjects: column(subjects), allows_companions: false }
    }

    pub fn with_companions(&self) -> Self {
        Self { allows_companions: true, ..self.clone() }
    }

    pub fn summary_key(&self) -> &str {
        &self.summary.key
    }

    pub fn subjects_key(&self) -> &str {
        &self.subjects.key
    }

    /// Whether a row with this name in it is the header.
    pub(super) fn marks_header(&self, name: &str) -> bool {
        self.is_summary(name)
            || (self.allows_companions && ["uriproposicao", "idproposicao"].contains(&key(name).as_str()))
    }

    pub(super) fn summary_name(&self) -> &str {
        &self.summary.name
    }

    pub(super) fn is_summary(&self, name: &str) -> bool {
        key(name) == self.summary.key
    }

    pub(super) fn missing_summary<'a>(&self, found: impl Iterator<Item = &'a str>) -> TableError {
        missing(&self.summary, found)
    }

    pub fn missing_subjects(&self, row: &Row) -> TableError {
        missing(&self.subjects, row.names())
    }
}

fn missing<'a>(column: &Column, found: impl Iterator<Item = &'a str>) -> TableError {
    let shorten = |name: &str| name.chars().filter(|c| !c.is_control()).take(40).collect::<String>();
    let found = found.take(40).map(shorten).collect::<Vec<_>>().join(", ");
    TableError::MissingColumn { wanted: column.name.clone(), found }
}

#[derive(Debug)]
pub struct Row {
    /// Where the row, or the JSON document holding it, starts.
    pub line: u64,
    /// Names and JSON values, as they came.
    pub cells: Vec<(String, Box<RawValue>)>,
}

impl Row {
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|(name, _)| name.as_str())
    }

    pub(super) fn has_wanted_column(&self, columns: &Columns) -> bool {
        self.names().any(|name| columns.marks_header(name))
    }

    pub fn bill(&self, columns: &Columns) -> Result<Bill, TableError> {
        let keys: Vec<String> = self.names().map(key).collect();
        let text = |wanted: &str| match keys.iter().position(|key| key == wanted) {
            Some(index) => self.text(index),
            None => Ok(String::new()),
        };
        let year = |column: &str| {
            let value = text(&key(column))?;
            let unclear = || at_line(self.line, format!("`{column}` is \"{value}\"; write the year with four digits"));
            year_in(&value).ok_or_else(unclear)
        };
        Ok(Bill {
            summary: text(&columns.summary.key)?,
            kind: text("siglatipo")?,
            year: year("ano")?.map_or_else(|| year("dataApresentacao"), |year| Ok(Some(year)))?,
            keywords: text("keywords")?,
        })
    }

    /// The row's subjects, or `None` if it has no such column. A text cell holds a JSON list or
    /// names between `;`, `|` or line breaks. Commas do not separate, as names contain them.
    pub fn subjects(&self, columns: &Columns) -> Result<Option<Vec<String>>, TableError> {
        self.names().position(|name| key(name) == columns.subjects.key).map(|index| self.list(index)).transpose()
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
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(not_text()),
        };
        items.into_iter().filter(|item| !item.is_null()).map(text).collect()
    }
}
