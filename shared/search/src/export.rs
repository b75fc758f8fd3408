//! Bills as rows for other programs. `temas` only ever holds official subjects, so a file that is
//! read again never turns an estimate into one.

use serde_json::{Map, Value, json};
use temario_text::for_spreadsheet;

use crate::format::catalogue::Source;
use crate::record::{Author, Record};

/// What the input said of a bill, under the names that `temario` reads.
pub fn facts(bill: &Record, source: Source) -> Map<String, Value> {
    let id = |id: &str| match id.parse::<u32>() {
        Ok(number) if number.to_string() == id => json!(number),
        _ => text(id),
    };
    let name = |author: &Author| json!(author.name);
    let facts = [
        ("id", id(&bill.id)),
        ("siglaTipo", text(&bill.kind)),
        ("numero", json!((bill.number > 0).then_some(bill.number))),
        ("ano", json!((bill.named_year > 0).then_some(bill.named_year))),
        ("dataApresentacao", json!(bill.filed.map(|date| date.to_string()))),
        ("ementa", json!(bill.summary)),
        ("keywords", text(&bill.keywords)),
        ("autores", bill.proponents().map(name).collect()),
        ("coautores", bill.cosigners().map(name).collect()),
        ("situacao", text(&bill.status)),
        ("idPropPrincipal", id(&bill.parent)),
        ("urlPagina", json!(source.official_page(bill))),
        ("urlInteiroTeor", text(&bill.full_text_url)),
        ("temas", json!(bill.subjects.official())),
    ];
    facts.into_iter().map(|(name, value)| (name.into(), value)).collect()
}

/// The facts, and the subjects that are not official.
pub fn row(bill: &Record, source: Source) -> Map<String, Value> {
    let (mut row, estimates) = (facts(bill, source), bill.subjects.estimated());
    row.insert("temas_revisados".into(), bill.subjects.reviewed().into());
    row.insert("temas_estimados".into(), estimates.iter().map(|estimate| estimate.subject.as_str()).collect());
    row.insert("confianca_em_porcento".into(), estimates.iter().map(|estimate| estimate.percent).collect());
    row.insert("origem_dos_temas".into(), bill.subjects.origin().into());
    row
}

pub fn json_lines(bills: &[Record], source: Source) -> Vec<u8> {
    bills.iter().flat_map(|bill| format!("{}\n", Value::Object(row(bill, source))).into_bytes()).collect()
}

fn text(text: &str) -> Value {
    if text.is_empty() { Value::Null } else { text.into() }
}

/// The start of a file that Excel opens rightly in Brazil: a byte order mark, and `;` between cells.
pub fn csv_header() -> Vec<u8> {
    let names = row(&Record::default(), Source::Other).into_iter().map(|(name, _)| name);
    ["\u{feff}".as_bytes(), &csv_lines([names])].concat()
}

pub fn csv(bills: &[Record], source: Source) -> Vec<u8> {
    csv_lines(bills.iter().map(|bill| row(bill, source).into_iter().map(|(_, value)| cell(&value))))
}

fn cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        Value::Array(items) => items.iter().map(cell).collect::<Vec<_>>().join(" | "),
        number => number.to_string(),
    }
}

fn csv_lines(rows: impl IntoIterator<Item = impl IntoIterator<Item = String>>) -> Vec<u8> {
    let mut builder = csv::WriterBuilder::new();
    // Quoted throughout, or a spreadsheet set to split at commas could start a formula mid-text.
    builder.delimiter(b';').terminator(csv::Terminator::CRLF).quote_style(csv::QuoteStyle::NonNumeric);
    let mut writer = builder.from_writer(Vec::new());
    for row in rows {
        writer.write_record(row.into_iter().map(for_spreadsheet)).expect("it writes to memory");
    }
    writer.into_inner().expect("it writes to memory")
}
