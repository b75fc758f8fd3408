//! Makes one bill of all the rows about it.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::Path;

use anyhow::Error;
use jiff::{Timestamp, ToSpan, tz::TimeZone};
use temario_search::format::catalogue::Source;
use temario_search::format::sha256;
use temario_search::record::{Record, Subjects};
use temario_shared::table::TableError;
use temario_shared::text::key;

use super::Collection;
use super::entry::{Entries, Signature, Version, day};

#[derive(Default)]
pub struct Merger {
    /// Each bill's first row.
    bills: Vec<Version>,
    /// For each table.
    are_chambers: Vec<bool>,
    places: HashMap<String, usize>,
    further_rows: HashMap<usize, Vec<Version>>,
    subjects: Vec<Vec<(String, String)>>,
    authors: Vec<Vec<(String, Signature)>>,
    unclear: Option<Error>,
    lacks_subjects: Option<Error>,
    report: Report,
}

#[derive(Default)]
pub struct Report {
    files: usize,
    rows: usize,
    bills: usize,
    subjects: usize,
    authors: usize,
    duplicates: usize,
    of_absent_bills: usize,
    blank: usize,
}

impl Merger {
    pub fn add(&mut self, entries: Entries, path: &Path) {
        let (table, are_typos) = (self.are_chambers.len(), entries.are_typos());
        self.are_chambers.push(entries.is_chambers);
        if entries.has_reviews {
            eprintln!(
                "{} is an export, so only the rows that a person looked at count (--label names other subjects)",
                path.display()
            );
        }
        self.report.files += 1;
        self.report.rows += entries.rows();
        self.report.blank += entries.blank;
        let in_file = |error: TableError| Error::new(error).context(path.display().to_string());
        if let Some(unclear) = entries.unclear.map(in_file) {
            eprintln!("warning: {unclear:#}. {} rows have such a value, which is left blank", entries.unclear_rows);
            self.unclear = self.unclear.take().or((!are_typos).then_some(unclear));
        }
        self.lacks_subjects = self.lacks_subjects.take().or(entries.lacks_subjects.map(in_file));
        self.subjects.push(entries.subjects);
        self.authors.push(entries.authors);
        entries.bills.into_iter().for_each(|version| self.add_bill(Version { table, ..version }));
    }

    fn add_bill(&mut self, mut version: Version) {
        let is_taken =
            self.places.get(&version.record.id).is_some_and(|&place| !is_same_bill(&self.bills[place], &version));
        let record = &mut version.record;
        // Rows with neither id nor number may be different bills, however alike.
        let can_repeat = !record.id.is_empty() || record.number > 0;
        if record.id.is_empty() || is_taken {
            record.id = made_up_id(record);
        }
        if !can_repeat && self.places.contains_key(&record.id) {
            record.id = format!("{}-{}", record.id, self.bills.len());
        }
        match self.places.entry(record.id.clone()) {
            Entry::Occupied(place) => {
                self.report.duplicates += 1;
                self.further_rows.entry(*place.get()).or_default().push(version);
            }
            Entry::Vacant(place) => {
                place.insert(self.bills.len());
                self.bills.push(version);
            }
        }
    }

    pub fn finish(self) -> (Collection, Report) {
        let Self {
            bills,
            are_chambers,
            places,
            mut further_rows,
            subjects,
            authors,
            unclear,
            lacks_subjects,
            mut report,
        } = self;
        // A mistyped year must not make the data look fresh for ever.
        let tomorrow = day(TimeZone::UTC.to_datetime(Timestamp::now() + 24.hours()));
        let rows = bills.iter().chain(further_rows.values().flatten());
        let dates = rows.flat_map(|row| [row.record.filed, row.last_change.map(day)]).flatten();
        let date = dates.filter(|date| *date <= tomorrow).max();
        let source = if are_chambers.contains(&true) { Source::Chamber } else { Source::Other };
        let merged = |(place, first): (usize, Version)| {
            let others = further_rows.remove(&place).unwrap_or_default();
            let is_foreign =
                source == Source::Chamber && !others.iter().chain([&first]).any(|row| are_chambers[row.table]);
            let mut bill = if others.is_empty() { first.record } else { merge(first, others) };
            if is_foreign && bill.id.parse::<u64>().is_ok() {
                bill.id = made_up_id(&bill);
            }
            bill
        };
        let mut bills: Vec<Record> = bills.into_iter().enumerate().map(merged).collect();

        let lacks_subjects = lacks_subjects.filter(|_| subjects.iter().all(Vec::is_empty));
        for (place, names) in report.by_bill(subjects, &places) {
            let mut all = bills[place].subjects.official().to_vec();
            all.extend(names.iter().cloned());
            let kept = distinct(&mut all, |name| key(name)).saturating_sub(bills[place].subjects.official().len());
            report.subjects += kept;
            report.duplicates += names.len() - kept;
            bills[place].subjects = Subjects::Official(all);
        }
        for (place, mut signatures) in report.by_bill(authors, &places) {
            let rows = signatures.len();
            signatures
                .sort_by_cached_key(|Signature { order, author }| (author.is_cosigner, *order, author.name.clone()));
            let kept = distinct(&mut signatures, |signature| signature.author.identity());
            report.authors += kept;
            report.duplicates += rows - kept;
            bills[place].authors = signatures.into_iter().map(|signature| signature.author).collect();
        }
        report.bills = bills.len();
        (Collection { bills, source, date, unclear, lacks_subjects }, report)
    }
}

/// Of two rows with one id. An office's ids may be row numbers, which two files would share.
fn is_same_bill(first: &Version, second: &Version) -> bool {
    let (a, b) = (&first.record, &second.record);
    let has_same_name = a.number > 0 && a.name() == b.name();
    first.has_sure_id
        || second.has_sure_id
        || has_same_name
        || a.summary == b.summary
        || a.summary.is_empty()
        || b.summary.is_empty()
}

/// It stays the same from one build to the next, and is no number, so it links to no official page.
fn made_up_id(Record { id, kind, number, named_year, summary, .. }: &Record) -> String {
    format!("x{:.16}", sha256(format!("{id} {kind} {number} {named_year} {summary}")))
}

/// Field by field, the newest value wins. Among rows of equal age, the one read last is newer.
fn merge(first: Version, mut versions: Vec<Version>) -> Record {
    versions.insert(0, first);
    versions.sort_by_key(|version| version.last_change);
    let (blank, mut merged) = (Record::default(), Record::default());
    let mut previous = None;
    for Version { mut record, last_change, table, .. } in versions {
        // One table may give a row to each subject.
        if let (Subjects::Official(names), true) = (&mut record.subjects, previous == Some((table, last_change))) {
            names.splice(..0, merged.subjects.official().iter().cloned());
            distinct(names, |name| key(name));
        }
        previous = Some((table, last_change));
        macro_rules! take_filled {
            ($($field:ident),*) => { $(if record.$field != blank.$field { merged.$field = record.$field; })* };
        }
        take_filled!(
            id,
            kind,
            number,
            named_year,
            filed,
            summary,
            keywords,
            status,
            parent,
            full_text_url,
            authors,
            subjects
        );
    }
    merged
}

/// Keeps the first of those with the same identity, and returns how many are left.
fn distinct<T>(items: &mut Vec<T>, identity: impl Fn(&T) -> String) -> usize {
    let mut seen = HashSet::new();
    items.retain(|item| seen.insert(identity(item)));
    items.len()
}

impl Report {
    /// Groups rows by their bill's place, and counts those whose bill is absent.
    fn by_bill<T>(&mut self, tables: Vec<Vec<(String, T)>>, places: &HashMap<String, usize>) -> HashMap<usize, Vec<T>> {
        let mut grouped: HashMap<usize, Vec<T>> = HashMap::new();
        for (id, row) in tables.into_iter().flatten() {
            match places.get(&id) {
                Some(&place) => grouped.entry(place).or_insert_with(|| Vec::with_capacity(1)).push(row),
                None => self.of_absent_bills += 1,
            }
        }
        grouped
    }
}

impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let files = if self.files == 1 { "1 file".into() } else { format!("{} files", self.files) };
        write!(formatter, "Read {} rows from {files}: {} bills", self.rows, self.bills)?;
        let parts = [
            (self.subjects, ", ", "subjects joined"),
            (self.authors, ", ", "authors joined"),
            (self.duplicates, "; merged ", "duplicate rows"),
            (self.of_absent_bills, "; left out ", "subject or author rows whose bill is in no file"),
            (self.blank, "; left out ", "rows that name no bill, subject or author"),
        ];
        parts
            .iter()
            .filter(|(count, ..)| *count > 0)
            .try_for_each(|(count, before, what)| write!(formatter, "{before}{count} {what}"))
    }
}
