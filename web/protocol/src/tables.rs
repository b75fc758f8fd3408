//! The messages between the desk and the worker that reads and writes tables. As with an engine, the
//! page sends a file as a `Uint8Array` and requests as JSON. A finished export comes back as bytes.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
pub use temario_text::review::State;

use crate::{Query, Silence};

pub const MOST_ROWS: usize = 250_000;
pub const MOST_FILE_BYTES: usize = 128 << 20;
/// Rows are passed, stored and classified this many at a time. Stored batches depend on it.
pub const CHUNK: usize = 64;

#[derive(Serialize, Deserialize)]
pub enum Request {
    /// Checks and counts all the rows, which `Next` then gives.
    Start(Choice),
    Next,
    BeginExport(Format),
    /// Stored rows, and what is known of each.
    Export(String, Vec<Verdict>),
    FinishExport,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Started,
    Sheets(Vec<Sheet>),
    Counted(usize),
    Rows(Vec<Row>),
    Done,
    /// The worker can go on after this, and not after `Failed`.
    Refused(Refusal),
    Failed(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Refusal {
    Empty,
    Password,
    Pdf,
    TooLarge,
    TooManyRows,
    Unpacks,
    /// In English.
    Other(String),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Format {
    Xlsx,
    Csv,
    JsonLines,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sheet {
    pub name: String,
    pub columns: Vec<String>,
    pub first_rows: Vec<Vec<String>>,
    pub guess: Choice,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    pub sheet: usize,
    /// The names of the text, type, year, keywords and subjects. Empty where there is none.
    pub columns: [String; 5],
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Row {
    /// The table's own row, to be written back.
    pub original: Box<RawValue>,
    pub query: Query,
    /// Those that the file gave it.
    pub subjects: Vec<String>,
    /// If the file is an earlier export.
    pub review: Option<(State, Vec<String>)>,
    pub is_overlong: bool,
    pub has_unclear_year: bool,
}

#[derive(Serialize, Deserialize)]
pub struct Verdict {
    pub estimated: Vec<String>,
    pub silence: Option<Silence>,
    pub subjects: Vec<(String, Option<f32>)>,
    pub state: State,
}
