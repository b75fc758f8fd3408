//! Counts that describe a corpus, taken in one pass over its rows.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;
use temario_shared::bill::Bill;
use temario_shared::reader::Reader;
use temario_shared::table::{Columns, Row};
use temario_shared::text::{fold, key, subject_key};

const FREQUENT_WORDS: usize = 12;
/// A word must be this many times commoner in a subject than in the other bills, which leaves "sobre" out.
const LEAST_LIFT: f64 = 2.0;

/// How many bills have each value.
pub type Histogram = BTreeMap<usize, usize>;

#[derive(Default, Serialize)]
pub struct CorpusStats {
    pub rows: usize,
    pub fields: Vec<Field>,
    /// Of the summaries.
    pub words: Histogram,
    pub tokens: Histogram,
    pub years: Histogram,
    pub subjects_per_bill: Histogram,
    /// Commonest first.
    pub subjects: Vec<Subject>,
}

#[derive(Serialize)]
pub struct Field {
    pub name: String,
    pub missing: usize,
}

#[derive(Serialize)]
pub struct Subject {
    pub subject: String,
    pub bills: usize,
    /// Each with the number of the subject's bills that have it.
    pub frequent_words: Vec<(String, usize)>,
}

/// How often something occurs, under each of its spellings.
#[derive(Default)]
struct Spellings(BTreeMap<String, usize>);

impl Spellings {
    fn add(&mut self, spelling: String) {
        *self.0.entry(spelling).or_default() += 1;
    }

    fn total(&self) -> usize {
        self.0.values().sum()
    }

    fn commonest(&self) -> String {
        self.0.iter().max_by_key(|(_, count)| **count).map(|(spelling, _)| spelling.clone()).unwrap_or_default()
    }
}

#[derive(Default)]
pub struct Counter {
    stats: CorpusStats,
    /// Each field's name, and the rows that fill it.
    filled: Vec<(String, usize)>,
    /// In `filled`, by key.
    places: HashMap<String, usize>,
    /// The last row's names, which the next mostly repeats, each with its place unless an earlier one took it.
    last_fields: Vec<(String, Option<usize>)>,
    /// In labelled bills, by folded form.
    words: HashMap<String, Spellings>,
    subjects: BTreeMap<String, (Spellings, HashMap<String, usize>)>,
}

impl Counter {
    pub fn add(&mut self, rows: &[Row], columns: &Columns, reader: &Reader) -> Result<()> {
        let read = |row: &Row| -> Result<_> {
            let bill = row.bill(columns)?;
            let tokens = reader.tokenize(&Bill::from_summary(&bill.summary))?.summary.len();
            let subjects = row.subjects(columns)?.into_iter().flatten().map(|name| (subject_key(&name), name));
            let subjects: BTreeMap<String, String> = subjects.collect();
            let spellings = if subjects.is_empty() { HashMap::new() } else { long_words(&bill.summary) };
            Ok((bill, tokens, subjects, spellings))
        };
        for (row, (bill, tokens, subjects, spellings)) in
            rows.iter().zip(rows.par_iter().map(read).collect::<Result<Vec<_>>>()?)
        {
            self.add_fields(row);
            let CorpusStats { words, tokens: token_counts, years, subjects_per_bill, .. } = &mut self.stats;
            let values = [
                (words, bill.has_summary().then(|| bill.summary.split_whitespace().count())),
                (token_counts, bill.has_summary().then_some(tokens)),
                (years, bill.year.map(usize::from)),
                (subjects_per_bill, Some(subjects.len())),
            ];
            for (histogram, value) in values {
                value.into_iter().for_each(|value| *histogram.entry(value).or_default() += 1);
            }
            self.add_words(spellings, subjects);
        }
        Ok(())
    }

    fn add_fields(&mut self, row: &Row) {
        self.stats.rows += 1;
        if !self.last_fields.iter().map(|(name, _)| name).eq(row.cells.iter().map(|(name, _)| name)) {
            let mut seen = HashSet::new();
            let place = |name: &String| {
                let place = *self.places.entry(key(name)).or_insert_with(|| {
                    self.filled.push((name.clone(), 0));
                    self.filled.len() - 1
                });
                (name.clone(), seen.insert(place).then_some(place))
            };
            self.last_fields = row.cells.iter().map(|(name, _)| name).map(place).collect();
        }
        for ((_, cell), (_, place)) in row.cells.iter().zip(&self.last_fields) {
            let is_blank = cell.get() == "null" || cell.get().trim_matches(['"', '[', ']', '{', '}', ' ']).is_empty();
            place.iter().for_each(|&place| self.filled[place].1 += usize::from(!is_blank));
        }
    }

    fn add_words(&mut self, words: HashMap<String, String>, subjects: BTreeMap<String, String>) {
        for (folded, name) in subjects {
            let (names, counts) = self.subjects.entry(folded).or_default();
            names.add(name);
            words.keys().for_each(|word| *counts.entry(word.clone()).or_default() += 1);
        }
        words.into_iter().for_each(|(folded, word)| self.words.entry(folded).or_default().add(word));
    }

    pub fn finish(self) -> CorpusStats {
        let Self { stats, filled, words, subjects, .. } = self;
        let labelled = stats.rows - stats.subjects_per_bill.get(&0).unwrap_or(&0);
        let subject = |(names, counts): (Spellings, HashMap<String, usize>)| {
            let bills = names.total();
            let is_telling = |(word, count): &(String, usize)| {
                let elsewhere = (words[word].total() - count) as f64 / (labelled - bills).max(1) as f64;
                *count as f64 / bills as f64 >= LEAST_LIFT * elsewhere
            };
            let mut frequent: Vec<_> = counts.into_iter().filter(is_telling).collect();
            frequent.sort_by(|a, b| b.1.cmp(&a.1).then(a.0.cmp(&b.0)));
            let spelled =
                frequent.into_iter().take(FREQUENT_WORDS).map(|(word, count)| (words[&word].commonest(), count));
            Subject { subject: names.commonest(), bills, frequent_words: spelled.collect() }
        };
        let mut subjects: Vec<Subject> = subjects.into_values().map(subject).collect();
        subjects.sort_by_key(|subject| std::cmp::Reverse(subject.bills));
        let fields = filled.into_iter().map(|(name, filled)| Field { name, missing: stats.rows - filled }).collect();
        CorpusStats { fields, subjects, ..stats }
    }
}

/// Each in lower case, by its folded form.
fn long_words(summary: &str) -> HashMap<String, String> {
    let summary = summary.to_lowercase();
    let words = summary.split(|c: char| !c.is_alphabetic()).filter(|word| word.chars().count() > 3);
    words.map(|word| (fold(word), word.into())).collect()
}

/// The smallest value that at least this share of the bills does not exceed.
pub fn quantile(histogram: &Histogram, share: f64) -> usize {
    let (wanted, mut seen) = (share * histogram.values().sum::<usize>() as f64, 0);
    let reached = histogram.iter().find(|(_, count)| {
        seen += **count;
        seen as f64 >= wanted
    });
    reached.map_or(0, |(value, _)| *value)
}

pub fn mean(histogram: &Histogram) -> f64 {
    let total: usize = histogram.iter().map(|(value, count)| value * count).sum();
    total as f64 / histogram.values().sum::<usize>().max(1) as f64
}
