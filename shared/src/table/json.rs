//! JSON Lines, a JSON array, or the Chamber's `{"dados": [...]}`.

use std::io::{BufRead, Read};

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::{RawValue, to_raw_value};

use super::{Row, TableError, at_line};

/// Five times the Chamber's largest yearly file. JSON Lines files may be of any size.
const MAX_VALUE_BYTES: u64 = 512 << 20;

pub fn rows(mut input: impl BufRead + Send) -> impl Iterator<Item = Result<Row, TableError>> + Send {
    let (mut line, mut text, mut first_value) = (0, Vec::new(), true);
    let mut next_value = move || loop {
        line += 1;
        text.clear();
        if input.by_ref().take(MAX_VALUE_BYTES).read_until(b'\n', &mut text)? == 0 {
            return Ok(None);
        }
        if text.trim_ascii().is_empty() {
            continue;
        }
        let mut parsed = serde_json::from_slice::<&RawValue>(&text);
        if std::mem::take(&mut first_value) && parsed.as_ref().is_err_and(serde_json::Error::is_eof) {
            // A first line that opens a value without closing it starts an indented document.
            input.by_ref().take(MAX_VALUE_BYTES - text.len() as u64).read_to_end(&mut text)?;
            parsed = serde_json::from_slice(&text);
        }
        if text.len() as u64 >= MAX_VALUE_BYTES {
            return Err(at_line(line, "one JSON value is over the limit of 512 MiB; use JSON Lines"));
        }
        let value = parsed.map_err(|error| invalid(line, &text, &error))?;
        return rows_of(value, line).map(Some).map_err(|_| at_line(line, "a row must be a JSON object"));
    };
    std::iter::from_fn(move || next_value().transpose()).flat_map(|value| match value {
        Ok(rows) => rows.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    })
}

fn invalid(first_line: u64, text: &[u8], error: &serde_json::Error) -> TableError {
    let lines = text.trim_ascii_end().split(|&byte| byte == b'\n').count();
    let message = error.to_string();
    let cause = message.rsplit_once(" at line ").map_or(message.as_str(), |(cause, _)| cause);
    at_line(first_line + error.line().clamp(1, lines) as u64 - 1, format!("invalid JSON ({cause})"))
}

fn rows_of(value: &RawValue, line: u64) -> serde_json::Result<Vec<Row>> {
    let as_rows =
        |objects: Vec<Object>| -> Vec<Row> { objects.into_iter().map(|Object(cells)| Row::new(line, cells)).collect() };
    if value.get().starts_with('[') {
        return serde_json::from_str(value.get()).map(as_rows);
    }
    let Object(cells) = serde_json::from_str(value.get())?;
    let member = |wanted: &str| cells.iter().find(|(name, _)| name == wanted).map(|(_, value)| value.get());
    let is_wrapper = cells.iter().all(|(name, _)| name == "dados" || name == "links");
    let Some(wrapped) = member("dados").filter(|wrapped| is_wrapper && wrapped.starts_with(['[', '{'])) else {
        return Ok(vec![Row::new(line, cells)]);
    };
    let objects =
        if wrapped.starts_with('[') { serde_json::from_str(wrapped)? } else { vec![serde_json::from_str(wrapped)?] };
    let mut rows = as_rows(objects);
    if let Some(bill) = member("links").and_then(bill_asked_about) {
        let uri = to_raw_value(&bill)?;
        rows.iter_mut().for_each(|row| row.cells.push(("uriProposicao".into(), uri.clone())));
    }
    Ok(rows)
}

/// The API's reply with one bill's subjects or authors names that bill only in its link to itself.
fn bill_asked_about(links: &str) -> Option<String> {
    let links: Vec<serde_json::Value> = serde_json::from_str(links).ok()?;
    let (bill, part) = links.iter().find(|link| link["rel"] == "self")?["href"].as_str()?.rsplit_once('/')?;
    matches!(part, "temas" | "autores").then(|| bill.into())
}

/// An object's members in their order and spelling, so that a row is written back as it came.
struct Object(Vec<(String, Box<RawValue>)>);

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Object(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((name, mut value)) = map.next_entry::<String, Box<RawValue>>()? {
            // Raw line breaks in JSON are only layout, and would break a line of output.
            if value.get().contains(['\n', '\r']) {
                value =
                    RawValue::from_string(value.get().replace(['\n', '\r'], "")).map_err(serde::de::Error::custom)?;
            }
            self.0.push((name, value));
        }
        Ok(self)
    }
}
