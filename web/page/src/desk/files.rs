//! Files in and out of the desk: tables, through their worker, and whole batches.

use std::rc::Rc;

use futures::lock::Mutex;
use js_sys::{Array, Uint8Array};
use serde::{Deserialize, Serialize};
use temario_protocol::Loaded;
use temario_protocol::tables::{CHUNK, Choice, Format, MOST_ROWS, Refusal, Reply, Request, Row, Sheet, Verdict};
use wasm_bindgen::JsValue;
use web_sys::Blob;

use super::batch::{Batch, Decision, Facts, VERSION, json, parse};
use super::database;
use crate::engines::line::Line;
use crate::engines::worker::{Failure, describe};
use crate::site;

const PATIENCE_MS: u32 = 600_000;
pub const BATCH_START: &str = "{\"temario_batch\":";

/// The worker does one job at a time, and a job takes many messages.
static TURN: Mutex<()> = Mutex::new(());

thread_local! {
    static LINE: Rc<Mutex<Option<Rc<Line>>>> = Rc::default();
}

enum Told {
    Reply(Reply),
    Bytes(JsValue),
}

fn read(message: JsValue) -> Result<Told, Failure> {
    match message.as_string().map(|text| parse(&text)).transpose()? {
        Some(Reply::Failed(failure)) => Err(failure),
        reply => Ok(reply.map_or(Told::Bytes(message), Told::Reply)),
    }
}

/// Started with the desk, so that no request follows from a file.
pub async fn worker() -> Result<Rc<Line>, Failure> {
    let slot = LINE.with(Rc::clone);
    let mut slot = slot.lock().await;
    if let Some(line) = slot.clone().filter(|line| !line.has_failed()) {
        return Ok(line);
    }
    let line = Line::open(&site::files("tables")[0])?;
    line.exchange(None, PATIENCE_MS, read).await?;
    Ok(slot.insert(line.into()).clone())
}

async fn send(message: JsValue) -> Result<Told, Refusal> {
    match async { worker().await?.exchange(Some(&message), PATIENCE_MS, read).await }.await.map_err(Refusal::Other)? {
        Told::Reply(Reply::Refused(refusal)) => Err(refusal),
        told => Ok(told),
    }
}

fn unexpected<T>() -> Result<T, Refusal> {
    Err(Refusal::Other("the worker gave an unexpected reply".into()))
}

pub async fn preview(bytes: Uint8Array) -> Result<Vec<Sheet>, Refusal> {
    let _turn = TURN.lock().await;
    if let Told::Reply(Reply::Sheets(sheets)) = send(bytes.into()).await? { Ok(sheets) } else { unexpected() }
}

/// Stores the rows of the file last previewed.
pub async fn import(
    name: String,
    choice: Choice,
    model: Loaded,
    progress: impl Fn(usize, usize),
) -> Result<Facts, Refusal> {
    let _turn = TURN.lock().await;
    let Loaded { subjects, precision_by_level, .. } = model;
    let text_column = choice.columns[0].clone();
    let Told::Reply(Reply::Counted(rows)) = send(json(&Request::Start(choice)).into()).await? else {
        return unexpected();
    };
    let facts = Facts {
        version: VERSION,
        id: Facts::new_id(),
        name,
        rows,
        text_column,
        subjects,
        precision_by_level,
        ..Facts::default()
    };
    facts.create().await;
    for chunk in 0..facts.chunks() {
        let Told::Reply(Reply::Rows(rows)) = send(json(&Request::Next).into()).await? else { return unexpected() };
        facts.put("rows", chunk, &json(&rows)).await;
        let decided = |row: Row| row.review.map(|(state, subjects)| Decision::new(state, subjects));
        let decisions: Vec<_> = rows.into_iter().map(decided).collect();
        if decisions.iter().any(Option::is_some) {
            facts.put("decisions", chunk, &json(&decisions)).await;
        }
        progress(chunk * CHUNK, facts.rows);
    }
    Ok(facts.finish().await)
}

/// The parts of the file.
pub async fn export(
    facts: &Facts,
    format: Format,
    verdicts: Vec<Verdict>,
    progress: impl Fn(usize, usize),
) -> Result<Array, Refusal> {
    let _turn = TURN.lock().await;
    send(json(&Request::BeginExport(format)).into()).await?;
    let mut verdicts = verdicts.into_iter();
    for chunk in 0..facts.chunks() {
        let rows = facts.stored_rows(chunk).await.map_err(Refusal::Other)?;
        send(json(&Request::Export(rows, verdicts.by_ref().take(CHUNK).collect())).into()).await?;
        progress(chunk * CHUNK, facts.rows);
    }
    if let Told::Bytes(bytes) = send(json(&Request::FinishExport).into()).await? {
        Ok(Array::of1(&bytes))
    } else {
        unexpected()
    }
}

#[derive(Serialize, Deserialize)]
struct Heading {
    temario_batch: u32,
    facts: Facts,
}

/// The parts of a file that holds the whole batch: a heading, a line for each record, and an end.
pub async fn pack(facts: &Facts) -> Result<Array, Failure> {
    let parts = Array::new();
    let add = |line: String| {
        Blob::new_with_str_sequence(&Array::of1(&(line + "\n").into())).map(|blob| parts.push(&blob)).map_err(describe)
    };
    add(json(&Heading { temario_batch: VERSION, facts: facts.clone() }))?;
    for chunk in 0..facts.chunks() {
        add(format!("rows {chunk} {}", facts.stored_rows(chunk).await?))?;
        for part in ["answers", "decisions"] {
            database::get(&facts.key(part, chunk))
                .await?
                .map(|text| add(format!("{part} {chunk} {text}")))
                .transpose()?;
        }
    }
    add("end".into()).map(|_| parts)
}

/// Stores it as a new batch, once all of it has been found sound.
pub async fn unpack(bytes: &[u8]) -> Result<Facts, Failure> {
    const CUT: &str = "the batch file is cut short or damaged";
    let mut lines = std::str::from_utf8(bytes).map_err(|_| CUT)?.lines();
    let heading = lines.next().unwrap_or_default();
    if !heading.starts_with(&format!("{BATCH_START}{VERSION},")) {
        return Err("the batch file is from a newer release of Temário".into());
    }
    let facts = Facts {
        id: Facts::new_id(),
        is_whole: false,
        exported_at: js_sys::Date::now(),
        ..parse::<Heading>(heading)?.facts
    };
    if lines.next_back() != Some("end") || facts.rows > MOST_ROWS || facts.sample.iter().any(|&row| row >= facts.rows) {
        return Err(CUT.into());
    }
    let record = |line| {
        let mut parts = str::splitn(line, 3, ' ');
        Some((parts.next()?, parts.next()?.parse::<usize>().ok()?, parts.next()?))
    };
    let records: Vec<_> = lines.map(record).collect::<Option<_>>().ok_or(CUT)?;
    let mut checked = Batch::empty(facts.clone());
    records.iter().try_for_each(|&(part, chunk, text)| checked.take(&facts.key(part, chunk), text))?;
    if !records.iter().filter(|(part, ..)| *part == "rows").map(|&(_, chunk, _)| chunk).eq(0..facts.chunks()) {
        return Err(CUT.into());
    }
    facts.create().await;
    for (part, chunk, text) in records {
        facts.put(part, chunk, text).await;
    }
    Ok(facts.finish().await)
}
