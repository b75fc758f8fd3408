//! Writes bills as a site's data files. The same bills give the same files, and a changed bill
//! changes few of them.

use std::collections::{BTreeMap, BTreeSet};

use fnv::FnvHashMap;
use rayon::prelude::*;

use crate::facet::Facet;
use crate::format::catalogue::{Catalogue, Segment, Source, Year};
use crate::format::shard::{self, List, Table, children_key, hash, id_key, number_key};
use crate::format::{FileId, block, pack};
use crate::overview::Overview;
use crate::record::{Date, Record};
use crate::types;
use crate::words::{term, words};

/// A term's weight in a bill is one of this many.
const WEIGHTS: f32 = 8.0;
/// Words of the summary and of the keywords never form one phrase.
const GAP_BEFORE_KEYWORDS: u32 = 8;

/// How finely the data is cut. Smaller pieces make a search download less, and make more files.
#[derive(Clone, Copy)]
pub struct Sizes {
    pub bills_in_segment: usize,
    pub bills_in_block: usize,
    /// Before compression.
    pub bytes_in_shard: usize,
}

impl Sizes {
    /// Pieces grow in steps with the site, so that it stays under a static host's 20,000 files.
    pub fn for_bills(bills: usize) -> Self {
        let halves = (1 + bills / 450_000).max(2);
        Self { bills_in_segment: 30_000 * halves, bills_in_block: 48 * halves.min(200), bytes_in_shard: 8_000 * halves }
    }
}

pub struct Settings<'a> {
    pub source: Source,
    pub date: Option<Date>,
    /// Besides those that the bills show to be.
    pub incomplete_years: &'a BTreeSet<u16>,
    pub sizes: Sizes,
}

pub struct Index {
    pub catalogue: Catalogue,
    pub overview: Overview,
    pub files: BTreeMap<FileId, Vec<u8>>,
}

/// Puts `bills` in the site's order, oldest first. Their ids must differ.
pub fn build(bills: &mut [Record], Settings { source, date, incomplete_years, sizes }: Settings) -> Index {
    bills.par_sort_unstable_by(|a, b| (a.moment(), a.id.len(), &a.id).cmp(&(b.moment(), b.id.len(), &b.id)));
    let main_kinds = main_kinds(bills);
    let written: Vec<_> =
        segments(bills, sizes).into_par_iter().map(|bills| write_segment(bills, &main_kinds, sizes)).collect();
    let (segments, files): (Vec<_>, Vec<_>) = written.into_iter().unzip();
    let mut files: BTreeMap<_, _> = files.into_iter().flatten().collect();
    let kinds: BTreeSet<&String> = bills.iter().map(|bill| &bill.kind).filter(|kind| !kind.is_empty()).collect();
    let mut overview = Overview::new(bills, main_kinds, date);
    overview.incomplete_years.extend(incomplete_years);
    let (overview_id, overview_file) = named(pack(&overview));
    files.insert(overview_id, overview_file);
    let kinds = kinds.into_iter().cloned().collect();
    Index { catalogue: Catalogue { source, date, kinds, overview: overview_id, segments }, overview, files }
}

/// The Chamber's main types, and any other that often has official subjects here.
fn main_kinds(bills: &[Record]) -> BTreeSet<String> {
    let mut counts: BTreeMap<&str, (usize, usize)> = BTreeMap::new();
    for bill in bills {
        let (all, labelled) = counts.entry(&bill.kind).or_default();
        *all += 1;
        *labelled += usize::from(!bill.subjects.official().is_empty());
    }
    let is_main = |kind: &str| {
        let (all, labelled) = counts[kind];
        kind.is_empty() || types::MAIN.contains(&kind) || labelled >= (all / 10).max(20)
    };
    let has_main = counts.keys().any(|kind| is_main(kind));
    counts.keys().filter(|kind| is_main(kind) || !has_main).map(|kind| kind.to_string()).collect()
}

fn years(bills: &[Record]) -> impl Iterator<Item = &[Record]> {
    bills.chunk_by(|a, b| a.moment().year == b.moment().year)
}

/// The latest year stands alone, since it changes every night.
fn segments(bills: &[Record], sizes: Sizes) -> Vec<&[Record]> {
    let latest = years(bills).last().map_or(0, <[_]>::len);
    let (mut segments, mut start, mut end) = (Vec::new(), 0, 0);
    for year in years(bills) {
        end += year.len();
        if end - start >= sizes.bills_in_segment || end >= bills.len() - latest {
            segments.push(&bills[start..end]);
            start = end;
        }
    }
    segments
}

/// A block ends at a bill chosen by its id, so an added or removed bill leaves other blocks alone.
fn blocks(bills: &[Record], sizes: Sizes) -> Vec<&[Record]> {
    let (third, mut length) = (sizes.bills_in_block.div_ceil(3), 0);
    let ends_block = |bill: &Record| {
        length += 1;
        let ends = length >= 6 * third || (length > 2 * third && (hash(&bill.id) as usize).is_multiple_of(third));
        length = if ends { 0 } else { length };
        ends
    };
    bills.split_inclusive(ends_block).collect()
}

type File = (FileId, Vec<u8>);

fn named(bytes: Vec<u8>) -> File {
    (FileId::of(&bytes), bytes)
}

fn total_bytes(files: &[File]) -> u64 {
    files.iter().map(|(_, bytes)| bytes.len() as u64).sum()
}

fn write_segment(bills: &[Record], main_kinds: &BTreeSet<String>, sizes: Sizes) -> (Segment, Vec<File>) {
    let mut tables = Tables::default();
    for (place, bill) in (0..).zip(bills) {
        tables.add(place, bill, main_kinds.contains(&bill.kind));
    }
    let mut files = Vec::new();
    let mut segment = Segment { years: Vec::new(), tables: Default::default(), index_bytes: 0 };
    for (index, lists) in tables.finish().into_iter().enumerate() {
        let shards = write_table(lists, sizes.bytes_in_shard);
        segment.tables[index] = shards.iter().map(|(id, _)| *id).collect();
        files.extend(shards);
    }
    segment.index_bytes = total_bytes(&files);
    for bills in years(bills) {
        let blocks = blocks(bills, sizes);
        let written: Vec<File> = blocks.par_iter().map(|bills| named(block::write(bills))).collect();
        segment.years.push(Year {
            year: bills[0].moment().year,
            with_official_subjects: bills.iter().filter(|bill| !bill.subjects.official().is_empty()).count() as u32,
            blocks: written.iter().zip(blocks).map(|((id, _), bills)| (*id, bills.len() as u16)).collect(),
            bytes: total_bytes(&written),
        });
        files.extend(written);
    }
    (segment, files)
}

fn write_table(mut lists: Vec<(String, List)>, bytes_in_shard: usize) -> Vec<File> {
    if lists.is_empty() {
        return Vec::new();
    }
    // A power of two seldom changes as a table grows.
    let bytes: usize = lists.iter().map(|(key, list)| key.len() + list.bytes()).sum();
    let count = bytes.div_ceil(bytes_in_shard).min(lists.len()).next_power_of_two();
    let mut shards: Vec<Vec<_>> = (0..count).map(|_| Vec::new()).collect();
    lists.sort_unstable_by(|a, b| a.0.cmp(&b.0));
    lists.into_iter().for_each(|entry| shards[hash(&entry.0) as usize % count].push(entry));
    shards.into_par_iter().map(|lists| named(shard::write(&lists))).collect()
}

#[derive(Default)]
struct Tables<'a> {
    /// Each spelling's index in `terms`, so that it is stemmed once. A stop word has none.
    spellings: FnvHashMap<&'a str, Option<usize>>,
    term_indices: FnvHashMap<String, usize>,
    /// A term's entries in `Words` and in `Positions`.
    terms: Vec<(List, List)>,
    others: [FnvHashMap<String, List>; Table::COUNT],
}

impl<'a> Tables<'a> {
    fn add(&mut self, place: u32, bill: &'a Record, is_main: bool) {
        self.add_text(place, bill);
        let (id, low_byte) = id_key(&bill.id);
        self.list(Table::Words, id, place).details.push(low_byte);
        if bill.number > 0 {
            self.list(Table::Words, number_key(bill.number), place);
        }
        if !bill.parent.is_empty() {
            self.list(Table::Words, children_key(&bill.parent), place);
        }
        if is_main {
            self.list(Table::Main, String::new(), place);
        }
        for facet in Facet::ALL {
            for (value, name) in facet.values(bill) {
                name.as_bytes().clone_into(&mut self.list(Table::Facet(facet), value, place).details);
            }
        }
    }

    /// The key's list, with the bill added.
    fn list(&mut self, table: Table, key: String, place: u32) -> &mut List {
        let list = self.others[table.index()].entry(key).or_default();
        list.push(place);
        list
    }

    fn add_text(&mut self, place: u32, bill: &'a Record) {
        let mut found = Vec::new();
        let summary_length = self.find_terms(&bill.summary, 0, &mut found);
        let keywords_length = self.find_terms(&bill.keywords, summary_length + GAP_BEFORE_KEYWORDS, &mut found);
        found.sort_unstable();
        for uses in found.chunk_by(|a, b| a.0 == b.0) {
            let in_summary = uses.iter().filter(|(_, position)| *position < summary_length).count();
            let (list, positions) = &mut self.terms[uses[0].0];
            list.push(place);
            list.details.push(weight((in_summary, summary_length), (uses.len() - in_summary, keywords_length)));
            positions.push_positions(uses.iter().map(|(_, position)| *position));
        }
    }

    /// Adds each term's index and position to `found`, and returns the number of words.
    fn find_terms(&mut self, text: &'a str, first_position: u32, found: &mut Vec<(usize, u32)>) -> u32 {
        let mut length = 0;
        for (_, word) in words(text) {
            let index = *self.spellings.entry(word).or_insert_with(|| {
                Some(*self.term_indices.entry(term(word)?).or_insert_with(|| {
                    self.terms.push(Default::default());
                    self.terms.len() - 1
                }))
            });
            found.extend(index.map(|index| (index, first_position + length)));
            length += 1;
        }
        length
    }

    fn finish(mut self) -> [Vec<(String, List)>; Table::COUNT] {
        let mut tables = self.others.map(Vec::from_iter);
        for (term, index) in self.term_indices {
            let (list, positions) = std::mem::take(&mut self.terms[index]);
            tables[Table::Words.index()].push((term.clone(), list));
            tables[Table::Positions.index()].push((term, positions));
        }
        tables
    }
}

/// BM25F's saturated frequency, from each field's uses and length. The usual length is a constant,
/// since a measured one would change every weight with every new bill.
fn weight(summary: (usize, u32), keywords: (usize, u32)) -> u8 {
    const USUAL_LENGTH: f32 = 28.0;
    let frequency = |(uses, length): (usize, u32)| uses as f32 / (0.25 + 0.75 * length as f32 / USUAL_LENGTH);
    let frequency = frequency(summary) + 0.5 * frequency(keywords);
    (WEIGHTS * frequency / (frequency + 1.2)) as u8
}
