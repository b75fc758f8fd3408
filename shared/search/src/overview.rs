//! Bills by year and subject, counted once when the site is built.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use temario_text::wording;

use crate::record::{Date, Record, Subjects};

/// A year is judged only if it has this many bills to judge by.
const ENOUGH_BILLS: usize = 50;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Overview {
    pub main_kinds: BTreeSet<String>,
    pub all: Series,
    pub subjects: Vec<Subject>,
    pub incomplete_years: BTreeSet<u16>,
    /// Official subjects for each hundred bills that have any, by year.
    pub subjects_per_hundred: BTreeMap<u16, u32>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Subject {
    pub name: String,
    /// Its name in addresses.
    pub slug: String,
    pub series: Series,
}

/// By year, where 0 is none: the main types, and all types.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Series(BTreeMap<u16, [Tally; 2]>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub official: usize,
    pub reviewed: usize,
    pub estimated: usize,
    pub without: usize,
}

impl Tally {
    pub fn total(self) -> usize {
        self.official + self.reviewed + self.estimated + self.without
    }
}

impl Series {
    fn add(&mut self, bill: &Record, is_main: bool) {
        for tally in &mut self.0.entry(bill.year().unwrap_or(0)).or_default()[usize::from(!is_main)..] {
            match &bill.subjects {
                Subjects::Official(_) => tally.official += 1,
                Subjects::Estimated(_) => tally.estimated += 1,
                Subjects::Reviewed(names) if !names.is_empty() => tally.reviewed += 1,
                Subjects::None | Subjects::Reviewed(_) => tally.without += 1,
            }
        }
    }

    pub fn years(&self, all_types: bool) -> impl DoubleEndedIterator<Item = (u16, Tally)> {
        self.0.iter().map(move |(&year, tallies)| (year, tallies[usize::from(all_types)]))
    }

    pub fn sum(&self, all_types: bool) -> Tally {
        self.years(all_types).fold(Tally::default(), |sum, (_, tally)| Tally {
            official: sum.official + tally.official,
            reviewed: sum.reviewed + tally.reviewed,
            estimated: sum.estimated + tally.estimated,
            without: sum.without + tally.without,
        })
    }
}

impl Overview {
    pub fn new(bills: &[Record], main_kinds: BTreeSet<String>, date: Option<Date>) -> Self {
        let mut all = Series::default();
        let mut by_subject: BTreeMap<&String, Series> = BTreeMap::new();
        let mut official: BTreeMap<u16, (usize, usize)> = BTreeMap::new();
        for bill in bills {
            let is_main = main_kinds.contains(&bill.kind);
            all.add(bill, is_main);
            bill.subjects.names().for_each(|name| by_subject.entry(name).or_default().add(bill, is_main));
            if let (Some(year), Subjects::Official(names)) = (bill.year(), &bill.subjects) {
                let (bills, subjects) = official.entry(year).or_default();
                *bills += 1;
                *subjects += names.len();
            }
        }
        let mut slugs = BTreeSet::new();
        let subject =
            |(name, series): (&String, _)| Subject { name: name.clone(), slug: slug(name, &mut slugs), series };
        let mut subjects: Vec<Subject> = by_subject.into_iter().map(subject).collect();
        subjects.sort_by(|a, b| a.slug.cmp(&b.slug));
        official.retain(|_, (bills, _)| *bills >= ENOUGH_BILLS);
        let subjects_per_hundred =
            official.into_iter().map(|(year, (bills, subjects))| (year, (100 * subjects / bills) as u32)).collect();
        Self { main_kinds, all, subjects, incomplete_years: incomplete_years(bills, date), subjects_per_hundred }
    }

    /// If the latest years give a bill clearly more subjects than earlier ones did: the first of
    /// those years, and the mean number before it and since.
    pub fn change_of_habit(&self) -> Option<(u16, f64, f64)> {
        let years: Vec<(u16, f64)> =
            self.subjects_per_hundred.iter().map(|(&year, &count)| (year, f64::from(count) / 100.0)).collect();
        let mean = |years: &[(u16, f64)]| years.iter().map(|(_, count)| count).sum::<f64>() / years.len() as f64;
        let is_change = |&split: &usize| years[split..].iter().all(|(_, count)| *count >= 1.25 * mean(&years[..split]));
        let split = (1..years.len()).find(is_change)?;
        Some((years[split].0, mean(&years[..split]), mean(&years[split..])))
    }
}

fn slug(name: &str, taken: &mut BTreeSet<String>) -> String {
    let plain: String = wording(name).chars().filter(char::is_ascii).take(80).collect();
    let plain = Some(plain.trim().replace(' ', "-")).filter(|plain| !plain.is_empty()).unwrap_or("tema".into());
    let mut candidates = std::iter::once(plain.clone()).chain((2..).map(|number| format!("{plain}-{number}")));
    candidates.find(|slug| taken.insert(slug.clone())).expect("the numbers do not run out")
}

/// The data's own year, and those that lack much of the run of numbers of their bills of law (PL).
/// Since 2019 the Senate takes some of those numbers, so a whole year has gaps too.
fn incomplete_years(bills: &[Record], date: Option<Date>) -> BTreeSet<u16> {
    let mut numbers: BTreeMap<u16, BTreeSet<u32>> = BTreeMap::new();
    for bill in bills.iter().filter(|bill| bill.kind == "PL" && bill.number > 0 && bill.named_year > 0) {
        numbers.entry(bill.named_year).or_default().insert(bill.number);
    }
    let has_gaps = |numbers: &BTreeSet<u32>| {
        let in_a_row = numbers.iter().filter(|&number| numbers.contains(&(number - 1))).count();
        10 * in_a_row < 7 * numbers.len()
    };
    let with_gaps = numbers.into_iter().filter(|(_, numbers)| has_gaps(numbers)).map(|(year, _)| year);
    with_gaps.chain(date.map(|date| date.year)).collect()
}
