//! A worker that reads the desk's files and writes its exports, with the command's own code.
#![cfg(target_arch = "wasm32")]

use std::io::Cursor;
use std::sync::Arc;

use js_sys::Uint8Array;
use serde_json::value::to_raw_value;
use temario_protocol::tables::{self as wire, CHUNK, Choice, MOST_ROWS, Refusal, Reply, Request};
use temario_protocol::{Query, Silence};
use temario_shared::gate;
use temario_shared::table::review::{self, Verdict};
use temario_shared::table::write::{Format, Writer};
use temario_shared::table::{self, Column, Columns, Row, Rows, SAMPLE_ROWS, Sureness, TableError};
use wasm_bindgen::prelude::*;
use web_sys::{DedicatedWorkerGlobalScope, MessageEvent};

const PREVIEW_ROWS: usize = 4;
const PREVIEW_CHARACTERS: usize = 160;
/// More than any model reads.
const MOST_CHARACTERS: usize = 8000;
/// Of all the cells, which a gzipped file could swell to.
const MOST_CELL_BYTES: usize = 512 << 20;

fn scope() -> DedicatedWorkerGlobalScope {
    js_sys::global().unchecked_into()
}

fn json(reply: &Reply) -> JsValue {
    serde_json::to_string(reply).expect("a reply is plain data").into()
}

#[wasm_bindgen(start)]
fn start() {
    std::panic::set_hook(Box::new(|panic| _ = scope().post_message(&json(&Reply::Failed(panic.to_string())))));
    let mut tables = Tables::default();
    let listener = Closure::<dyn FnMut(MessageEvent)>::new(move |event: MessageEvent| {
        _ = scope().post_message(&tables.handle(event.data()).unwrap_or_else(|refusal| json(&Reply::Refused(refusal))));
    });
    scope().set_onmessage(Some(listener.into_js_value().unchecked_ref()));
    _ = scope().post_message(&json(&Reply::Started));
}

#[derive(Default)]
struct Tables {
    file: Arc<[u8]>,
    guesses: Vec<(Choice, Sureness)>,
    reading: Option<Reading>,
    writer: Option<Writer<Vec<u8>>>,
}

struct Reading {
    rows: Rows<'static>,
    columns: Columns,
    /// Whether `temario train` would miss the column that the clerk chose.
    repeats_text: bool,
}

fn refusal(error: TableError) -> Refusal {
    match error {
        TableError::Empty => Refusal::Empty,
        TableError::Password => Refusal::Password,
        TableError::Pdf => Refusal::Pdf,
        TableError::Unpacks => Refusal::Unpacks,
        error => other(error),
    }
}

fn other(error: impl ToString) -> Refusal {
    Refusal::Other(error.to_string())
}

impl Tables {
    fn handle(&mut self, message: JsValue) -> Result<JsValue, Refusal> {
        let Some(request) = message.as_string() else {
            *self = Self { file: Uint8Array::new(&message).to_vec().into(), ..Self::default() };
            return Ok(json(&Reply::Sheets(self.preview()?)));
        };
        let reply = match serde_json::from_str(&request).map_err(other)? {
            Request::Start(choice) => Reply::Counted(self.start(&choice)?),
            Request::Next => {
                let Reading { rows, columns, repeats_text } = self.reading.as_mut().ok_or(other("no file is open"))?;
                let rows = rows.take(CHUNK).map(|row| described(row?, columns, *repeats_text));
                Reply::Rows(rows.collect::<Result<_, _>>().map_err(refusal)?)
            }
            Request::BeginExport(format) => {
                let format = match format {
                    wire::Format::Xlsx => Format::Xlsx,
                    wire::Format::Csv => Format::Csv,
                    wire::Format::JsonLines => Format::JsonLines,
                };
                self.writer = Some(Writer::new(format, Vec::new()));
                Reply::Done
            }
            Request::Export(rows, verdicts) => self.export(&rows, verdicts).map(|()| Reply::Done)?,
            Request::FinishExport => {
                let bytes = self.writer.take().ok_or(other("no export has begun"))?.finish().map_err(other)?;
                return Ok(Uint8Array::from(&bytes[..]).into());
            }
        };
        Ok(json(&reply))
    }

    fn sheets(&self, most_rows: usize) -> Result<Vec<table::Sheet<'static>>, Refusal> {
        table::sheets(Cursor::new(self.file.clone()), &Columns::default(), most_rows).map_err(refusal)
    }

    /// The sheets that have rows, the likeliest first.
    fn preview(&mut self) -> Result<Vec<wire::Sheet>, Refusal> {
        let mut previews = Vec::new();
        for (index, sheet) in self.sheets(SAMPLE_ROWS)?.into_iter().enumerate() {
            let sample = sheet.rows.take(SAMPLE_ROWS).collect::<Result<Vec<Row>, _>>().map_err(refusal)?;
            let Some((found, sureness)) = Columns::default().found_in(&sample) else { continue };
            let names = table::all_names(&sample);
            let present =
                |column: Column| Some(column.name).filter(|name| names.contains(&name.as_str())).unwrap_or_default();
            let guess = Choice {
                sheet: index,
                columns: [found.summary, found.kind, found.year, found.keywords, found.subjects].map(present),
            };
            let cells = |row: &Row| {
                let cell = |name: &&str| {
                    Some(start_of(row.text(row.names().position(|own| own == *name)?).ok()?, PREVIEW_CHARACTERS))
                };
                names.iter().map(|name| cell(name).unwrap_or_default()).collect()
            };
            self.guesses.push((guess.clone(), sureness));
            let (columns, first_rows) = (
                names.iter().map(|name| name.to_string()).collect(),
                sample.iter().take(PREVIEW_ROWS).map(cells).collect(),
            );
            previews.push((sureness, wire::Sheet { name: sheet.name, columns, first_rows, guess }));
        }
        previews.sort_by_key(|(sureness, _)| std::cmp::Reverse(*sureness as u8));
        if previews.is_empty() {
            Err(Refusal::Empty)
        } else {
            Ok(previews.into_iter().map(|(_, sheet)| sheet).collect())
        }
    }

    /// Goes through the whole sheet first, so that a bad one is refused before anything is stored.
    fn start(&mut self, choice: &Choice) -> Result<usize, Refusal> {
        let open =
            || self.sheets(MOST_ROWS + 1)?.into_iter().nth(choice.sheet).map(|sheet| sheet.rows).ok_or(Refusal::Empty);
        let (mut count, mut bytes) = (0, 0);
        for row in open()? {
            let row = row.map_err(refusal)?;
            row.review().map_err(refusal)?;
            count += 1;
            bytes += row.cells.iter().map(|(name, cell)| name.len() + cell.get().len()).sum::<usize>();
            if count > MOST_ROWS || bytes > MOST_CELL_BYTES {
                return Err(if count > MOST_ROWS { Refusal::TooManyRows } else { Refusal::Unpacks });
            }
        }
        let [summary, kind, year, keywords, subjects] = choice.columns.each_ref().map(|name| Column::given(name));
        let is_obvious = |(guess, sureness): &(Choice, Sureness)| {
            guess.sheet == choice.sheet && guess.columns[0] == choice.columns[0] && *sureness == Sureness::Named
        };
        let columns = Columns { summary, kind, year, keywords, subjects, ..Columns::default() };
        self.reading = Some(Reading { rows: open()?, columns, repeats_text: !self.guesses.iter().any(is_obvious) });
        Ok(count)
    }

    fn export(&mut self, rows: &str, verdicts: Vec<wire::Verdict>) -> Result<(), Refusal> {
        let writer = self.writer.as_mut().ok_or(other("no export has begun"))?;
        for (stored, verdict) in serde_json::from_str::<Vec<wire::Row>>(rows).map_err(other)?.into_iter().zip(verdicts)
        {
            let mut row: Row = serde_json::from_str(stored.original.get()).map_err(other)?;
            let silence = verdict.silence.map(|silence| match silence {
                Silence::NoText => gate::Silence::NoText,
                Silence::Procedural => gate::Silence::Procedural,
                Silence::NotABill => gate::Silence::NotABill,
            });
            let subjects = verdict.subjects.iter().map(|(name, probability)| (name.as_str(), *probability)).collect();
            row.conclude(Verdict {
                estimated: verdict.estimated.iter().map(String::as_str).collect(),
                silence,
                subjects,
                state: verdict.state,
            });
            writer.write(row).map_err(other)?;
        }
        Ok(())
    }
}

fn start_of(text: String, characters: usize) -> String {
    text.chars().take(characters).collect()
}

/// A cell that cannot be read affects only its own field.
fn described(mut row: Row, columns: &Columns, repeats_text: bool) -> Result<wire::Row, TableError> {
    let text = |column: &Column| start_of(row.text_of(column).unwrap_or_default(), MOST_CHARACTERS);
    let year = row.year(columns);
    let query = Query {
        summary: text(&columns.summary),
        kind: text(&columns.kind),
        year: *year.as_ref().unwrap_or(&None),
        keywords: text(&columns.keywords),
    };
    let (subjects, review, is_overlong) =
        (row.subjects(columns).ok().flatten().unwrap_or_default(), row.review()?, row.is_overlong());
    if repeats_text {
        row.cells.retain(|(name, _)| name != review::TEXT);
        row.push(review::TEXT, &query.summary);
    }
    Ok(wire::Row {
        original: to_raw_value(&row).expect("it is JSON"),
        query,
        subjects,
        review,
        is_overlong,
        has_unclear_year: year.is_err(),
    })
}
