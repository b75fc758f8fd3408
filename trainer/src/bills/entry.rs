//! What the rows of one table say: of a bill, of one of its subjects, or of one of its authors.
//! Columns are read by name, and unknown ones are ignored.

use std::collections::HashMap;

use jiff::civil::DateTime;
use serde_json::Value;
use temario_search::record::{Author, Date, Record, Subjects};
use temario_shared::table::date::{moment_in, year_in};
use temario_shared::table::{Column, Columns, Row, Table, TableError, at_line};
use temario_shared::text::{key, tidy};

#[derive(Default)]
pub struct Entries {
    pub bills: Vec<Version>,
    /// Each after its bill's id.
    pub subjects: Vec<(String, String)>,
    pub authors: Vec<(String, Signature)>,
    pub blank: usize,
    /// The first number or date that was left blank for being unclear, and how many rows had one.
    pub unclear: Option<TableError>,
    pub unclear_rows: usize,
    unclear_year: Option<TableError>,
    /// Whether the table has the Chamber's columns, and so the Chamber's ids.
    pub is_chambers: bool,
    /// Whether it is an export, whose subjects are then only those of the rows a person looked at.
    pub has_reviews: bool,
    pub lacks_subjects: Option<TableError>,
}

/// A bill as one row gives it.
pub struct Version {
    pub record: Record,
    pub last_change: Option<DateTime>,
    /// Whether it has columns that only the Chamber's own files have, so that its id is no row number.
    pub has_sure_id: bool,
    /// Its table's index, once it is among others.
    pub table: usize,
}

pub struct Signature {
    pub order: u32,
    pub author: Author,
}

impl Entries {
    pub fn read(Table { rows, ref columns, .. }: Table) -> Result<Self, TableError> {
        let (mut entries, mut layout) = (Self::default(), Layout::default());
        for row in rows {
            let row = row?;
            if !row.names().eq(&layout.names) {
                layout = Layout::of(&row);
            }
            entries.add(&mut Cells { row: &row, layout: &layout, unclear: None, unclear_year: None }, columns)?;
        }
        let is_fatal = !entries.are_typos();
        entries.unclear_year.take().filter(|_| is_fatal).map_or(Ok(entries), Err)
    }

    /// Whether the unclear values are so few that they are slips, and not a way of writing them all.
    pub fn are_typos(&self) -> bool {
        self.unclear_rows <= self.rows() / 500
    }

    pub fn rows(&self) -> usize {
        self.bills.len() + self.subjects.len() + self.authors.len() + self.blank
    }

    fn add(&mut self, cells: &mut Cells, columns: &Columns) -> Result<(), TableError> {
        const BILL: [&str; 2] = ["idproposicao", "uriproposicao"];
        if cells.has(&[&columns.summary.key]) || !cells.has(&BILL) {
            if cells.has(&[&columns.subjects.key]) {
                self.lacks_subjects = None;
            } else if self.bills.is_empty() {
                self.lacks_subjects = Some(columns.subjects.missing(cells.row.names()));
            }
            self.is_chambers |= cells.has(&["siglatipo"]);
            let mut version = cells.bill(columns)?;
            if columns.reads_reviews && cells.row.is_from_an_export() {
                (self.has_reviews, self.lacks_subjects) = (true, None);
                let review = cells.row.review()?.filter(|(state, _)| state.was_looked_at());
                version.record.subjects = review.map_or(Subjects::None, |(_, subjects)| Subjects::Reviewed(subjects));
            }
            let Record { id, kind, summary, .. } = &version.record;
            // Such as a row of totals.
            if summary.is_empty() && kind.is_empty() && !id.starts_with(|c: char| c.is_ascii_digit()) {
                self.blank += 1;
                return Ok(());
            }
            self.bills.push(version);
        } else {
            let (bill, subject, signature) = (cells.id(&BILL)?, cells.text(&["tema"])?, cells.signature()?);
            if !cells.has(&["tema", "nomeautor", "nome"]) {
                return Err(Column::given("tema").missing(cells.row.names()));
            } else if bill.is_empty() || (subject.is_empty() && signature.author.name.is_empty()) {
                self.blank += 1;
            } else if subject.is_empty() {
                self.authors.push((bill, signature));
            } else {
                self.subjects.push((bill, subject));
            }
        }
        self.unclear_rows += usize::from(cells.unclear.is_some());
        self.unclear = self.unclear.take().or(cells.unclear.take());
        self.unclear_year = self.unclear_year.take().or(cells.unclear_year.take());
        Ok(())
    }
}

/// Where each column is, worked out once for all the rows that share it.
#[derive(Default)]
struct Layout {
    names: Vec<String>,
    places: HashMap<String, usize>,
}

impl Layout {
    fn of(row: &Row) -> Self {
        let names: Vec<String> = row.names().map(String::from).collect();
        Self {
            places: names.iter().map(|name| key(name)).enumerate().rev().map(|(place, key)| (key, place)).collect(),
            names,
        }
    }
}

struct Cells<'a> {
    row: &'a Row,
    layout: &'a Layout,
    unclear: Option<TableError>,
    /// A model reads the year, so this one matters to every command.
    unclear_year: Option<TableError>,
}

impl Cells<'_> {
    fn bill(&mut self, columns: &Columns) -> Result<Version, TableError> {
        let filed = self.moment(&["dataapresentacao"])?;
        let mut named_year = self.year(&columns.year.key)?;
        if named_year.is_none() && filed.is_none() && self.unclear.is_some() {
            named_year = self.year("dataapresentacao")?;
        }
        let api_status = self
            .place(&["statusproposicao"])
            .and_then(|place| serde_json::from_str::<Value>(self.row.cells[place].1.get()).ok());
        let api_status =
            api_status.or_else(|| serde_json::from_str(self.row.cells[self.place(&["ultimostatus"])?].1.get()).ok());
        let nested =
            |name: &str| tidy(api_status.as_ref().and_then(|status| status[name].as_str()).unwrap_or_default());
        let nested_change = ["dataHora", "data"].into_iter().find_map(|name| moment_in(&nested(name)).flatten());
        let status = self.text(&["ultimostatusdescricaosituacao", "situacao", "descricaosituacao"])?;
        let subjects = self.list(&[&columns.subjects.key])?;
        let authors = |names: Vec<String>, is_cosigner| {
            names.into_iter().map(move |name| Author { name, is_cosigner, ..Author::default() })
        };
        let record = Record {
            id: self.id(&["id", "idproposicao", "uri", "uriproposicao"])?,
            kind: self.text(&[&columns.kind.key])?.trim_end_matches('.').to_uppercase(),
            number: self.number("numero")?,
            named_year: named_year.unwrap_or(0),
            filed: filed.map(day),
            summary: self.text(&[&columns.summary.key])?,
            keywords: self.text(&[&columns.keywords.key])?,
            status: if status.is_empty() { nested("descricaoSituacao") } else { status },
            parent: self.id(&["uripropprincipal", "idpropprincipal"])?,
            full_text_url: Some(self.text(&["urlinteiroteor"])?).filter(|url| is_web_address(url)).unwrap_or_default(),
            authors: authors(self.names("autores"), false).chain(authors(self.names("coautores"), true)).collect(),
            subjects: if subjects.is_empty() { Subjects::None } else { Subjects::Official(subjects) },
        };
        let last_change =
            moment_in(&self.text(&["ultimostatusdatahora", "ultimostatusdata"])?).flatten().or(nested_change);
        Ok(Version {
            record,
            last_change,
            has_sure_id: self.has(&["uri", "uriproposicao", "ultimostatusdatahora"]),
            table: 0,
        })
    }

    fn signature(&mut self) -> Result<Signature, TableError> {
        // Deputies and bodies are numbered apart, and authors outside the Chamber share one body's id.
        let uri = self.text(&["uriautor", "uri"])?;
        let from_uri = uri.rsplit_once("/deputados/").map_or("", |(_, id)| id);
        let deputy = Some(self.id(&["iddeputadoautor"])?).filter(|id| !["", "0"].contains(&id.as_str()));
        let author = Author {
            id: deputy.unwrap_or(from_uri.into()),
            name: self.text(&["nomeautor", "nome"])?,
            party: self.text(&["siglapartidoautor"])?,
            state: self.text(&["siglaufautor"])?.to_uppercase(),
            is_cosigner: ["0", "00", "false", "falso", "nao"].contains(&key(&self.text(&["proponente"])?).as_str()),
        };
        Ok(Signature { order: self.number("ordemassinatura")?, author })
    }

    fn place(&self, keys: &[&str]) -> Option<usize> {
        keys.iter().find_map(|&key| self.layout.places.get(key).copied())
    }

    fn has(&self, keys: &[&str]) -> bool {
        self.place(keys).is_some()
    }

    /// The first of these columns that is filled.
    fn text(&self, keys: &[&str]) -> Result<String, TableError> {
        let mut texts = keys.iter().filter_map(|key| self.place(&[key])).map(|place| Ok(tidy(&self.row.text(place)?)));
        texts.find(|text| !matches!(text.as_deref(), Ok(""))).unwrap_or(Ok(String::new()))
    }

    fn list(&self, keys: &[&str]) -> Result<Vec<String>, TableError> {
        self.place(keys).map_or(Ok(Vec::new()), |place| self.row.list(place))
    }

    fn names(&mut self, key: &str) -> Vec<String> {
        self.list(&[key]).map_err(|error| self.unclear.get_or_insert(error)).unwrap_or_default()
    }

    /// An id, or the end of a URI.
    fn id(&self, keys: &[&str]) -> Result<String, TableError> {
        let text = self.text(keys)?;
        let id = if is_web_address(&text) {
            text.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
        } else {
            &text
        };
        Ok(whole_number(id).filter(|_| !id.starts_with('0')).map_or_else(|| id.into(), |number| number.to_string()))
    }

    fn year(&mut self, key: &str) -> Result<Option<u16>, TableError> {
        const ADVICE: &str = "write the year with four digits";
        let year = year_in(&self.text(&[key])?);
        self.unclear_year = self.unclear_year.take().or(year.is_none().then(|| self.complaint(&[key], ADVICE)));
        Ok(self.or_unclear(year, &[key], ADVICE))
    }

    fn number(&mut self, key: &str) -> Result<u32, TableError> {
        let text = self.text(&[key])?;
        let number = if text.contains(|c: char| c.is_ascii_digit()) { whole_number(&text) } else { Some(0) };
        Ok(self.or_unclear(number, &[key], "write a whole number"))
    }

    fn moment(&mut self, keys: &[&str]) -> Result<Option<DateTime>, TableError> {
        Ok(self.or_unclear(moment_in(&self.text(keys)?), keys, "write it as 2019-12-31 or 31/12/2019"))
    }

    fn or_unclear<T: Default>(&mut self, value: Option<T>, keys: &[&str], advice: &str) -> T {
        if value.is_none() && self.unclear.is_none() {
            self.unclear = Some(self.complaint(keys, advice));
        }
        value.unwrap_or_default()
    }

    fn complaint(&self, keys: &[&str], advice: &str) -> TableError {
        let (name, cell) = &self.row.cells[self.place(keys).expect("an absent cell is never unclear")];
        at_line(self.row.line, format!("`{name}` is {:.60}; {advice}", cell.get()))
    }
}

pub fn day(moment: DateTime) -> Date {
    Date { year: moment.year() as u16, month: moment.month() as u8, day: moment.day() as u8 }
}

/// Anything else could run a script when clicked.
pub fn is_web_address(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| ["http", "https"].contains(&scheme.to_lowercase().as_str()))
}

/// 2630, as a spreadsheet may write it: 2.630, 2630.0 or 2,630.00.
fn whole_number(text: &str) -> Option<u32> {
    let mut groups: Vec<&str> = text.split(['.', ',']).collect();
    if matches!(groups[..], [_, .., "0" | "00"]) {
        groups.pop();
    }
    groups[1..].iter().all(|group| group.len() == 3).then(|| groups.concat().parse().ok())?
}
