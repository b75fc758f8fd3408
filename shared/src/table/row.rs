//! One row of a table, and the bill and subjects in it.

use serde_json::Value;
use serde_json::value::RawValue;

use super::{TableError, at_line};
use crate::bill::Bill;
use crate::text::key;

/// Which columns hold the text and the subjects. Case, accents and spacing do not matter.
#[derive(Clone, Debug)]
pub struct Columns {
    summary: Column,
    subjects: Column,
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
        Self { summary: column(summary), subjects: column(subjects) }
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

    pub(super) fn has_summary_column(&self, columns: &Columns) -> bool {
        self.names().any(|name| columns.is_summary(name))
    }

    pub fn bill(&self, columns: &Columns) -> Result<Bill, TableError> {
        let keys: Vec<String> = self.names().map(key).collect();
        let text = |wanted: &str| match keys.iter().position(|key| key == wanted) {
            Some(index) => self.texts(index).map(|texts| texts.join(", ")),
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
        let Some(index) = self.names().position(|name| key(name) == columns.subjects.key) else { return Ok(None) };
        let mut names = self.texts(index)?;
        if let ([cell], false) = (names.as_slice(), self.cells[index].1.get().starts_with('[')) {
            names =
                serde_json::from_str(cell).unwrap_or_else(|_| cell.split([';', '|', '\n']).map(String::from).collect());
        }
        let tidy = names.iter().map(|name| name.split_whitespace().collect::<Vec<_>>().join(" "));
        Ok(Some(tidy.filter(|name| !name.is_empty()).collect()))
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

/// The year in a year or date cell: `Some(None)` if it gives none, `None` if it is unclear.
fn year_in(cell: &str) -> Option<Option<u16>> {
    let cell = cell.trim();
    let numbers: Vec<&str> = cell.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).collect();
    if numbers.iter().all(|digits| digits.bytes().all(|digit| digit == b'0')) {
        return Some(None);
    }
    let year = |digits: &str| digits.parse().ok().filter(|year| (1800..=2200).contains(year));
    let found = match numbers[..] {
        // 2.019, with a thousands separator.
        [thousands, rest] | [thousands, rest, "0" | "00"] if thousands.len() == 1 && rest.len() == 3 => {
            year(&format!("{thousands}{rest}"))
        }
        // 20190203
        [date, ..] if date.len() == 8 => year(&date[..4]).xor(year(&date[4..])),
        // A spreadsheet's count of days since 30 December 1899.
        [days] | [days, _] if days.len() == 5 && !days.starts_with('0') => {
            days.parse().ok().map(|days: u32| (1900 + (days - 1) * 4 / 1461) as u16)
        }
        _ => numbers.iter().find_map(|digits| year(digits)),
    };
    found.map(Some)
}

#[cfg(test)]
mod tests {
    use super::year_in;

    #[test]
    fn years_are_found_in_every_usual_spelling() {
        let spellings = [
            "2019",
            " 2019.0",
            "2.019",
            "2,019.00",
            "2019-02-03T10:00",
            "03/02/2019",
            "3 de maio de 2019",
            "20190203",
            "03022019",
            "43466",
            "43830.5",
        ];
        for cell in spellings {
            assert_eq!(year_in(cell), Some(Some(2019)), "{cell}");
        }
        assert_eq!(year_in("43831"), Some(Some(2020)));
        for cell in ["", "0", "0.0", "n/a"] {
            assert_eq!(year_in(cell), Some(None), "{cell}");
        }
        for cell in ["03/02/19", "19", "00001"] {
            assert_eq!(year_in(cell), None, "{cell}");
        }
    }
}
