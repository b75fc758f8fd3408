//! Makes one bill of all the rows about it.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::fmt;
use std::path::Path;

use anyhow::Error;
use jiff::{Timestamp, ToSpan, tz::TimeZone};
use sha2::{Digest, Sha256};
use temario_search::format::catalogue::Source;
use temario_search::record::{Record, Subjects};
use temario_shared::table::TableError;
use temario_shared::text::key;

use super::Collection;
use super::entry::{Entries, Signature, Version, day};

#[derive(Default)]
pub struct Merger {
    /// Each bill's first row.
    bills: Vec<Version>,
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
        self.report.files += 1;
        self.report.rows += entries.rows();
        self.report.blank += entries.of_no_bill;
        let in_file = |error: TableError| Error::new(error).context(path.display().to_string());
        self.unclear = self.unclear.take().or(entries.unclear.map(in_file));
        self.lacks_subjects = self.lacks_subjects.take().or(entries.lacks_subjects.map(in_file));
        self.subjects.push(entries.subjects);
        self.authors.push(entries.authors);
        entries.bills.into_iter().for_each(|version| self.add_bill(version));
    }

    fn add_bill(&mut self, mut version: Version) {
        let record = &mut version.record;
        // Rows with neither id nor number may be different bills, however alike.
        let can_repeat = !record.id.is_empty() || record.number > 0;
        // Other offices' ids may be row numbers, which two files would share.
        let is_taken = |&place: &usize| !version.is_chambers && self.bills[place].record.summary != record.summary;
        if record.id.is_empty() || self.places.get(&record.id).is_some_and(is_taken) {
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
        let Self { bills, places, mut further_rows, subjects, authors, unclear, lacks_subjects, mut report } = self;
        // A mistyped year must not make the data look fresh for ever.
        let tomorrow = day(TimeZone::UTC.to_datetime(Timestamp::now() + 24.hours()));
        let rows = bills.iter().chain(further_rows.values().flatten());
        let dates = rows.flat_map(|row| [row.record.filed, row.last_change.map(day)]).flatten();
        let date = dates.filter(|date| *date <= tomorrow).max();
        let source = if bills.iter().all(|bill| bill.is_chambers) { Source::Chamber } else { Source::Other };
        let merged = |(place, first): (usize, Version)| match further_rows.remove(&place) {
            Some(others) => merge(first, others),
            None => first.record,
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

/// It stays the same from one build to the next, and is no number, so it links to no official page.
fn made_up_id(Record { id, kind, number, named_year, summary, .. }: &Record) -> String {
    format!("x{:.16x}", Sha256::digest(format!("{id} {kind} {number} {named_year} {summary}")))
}

/// Field by field, the newest value wins. Among rows of equal age, the one read last is newer.
fn merge(first: Version, mut versions: Vec<Version>) -> Record {
    versions.insert(0, first);
    versions.sort_by_key(|version| version.last_change);
    let (blank, mut merged) = (Record::default(), Record::default());
    for Version { record, .. } in versions {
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
            (self.blank, "; left out ", "subject or author rows with no bill or no name"),
        ];
        parts
            .iter()
            .filter(|(count, ..)| *count > 0)
            .try_for_each(|(count, before, what)| write!(formatter, "{before}{count} {what}"))
    }
}
