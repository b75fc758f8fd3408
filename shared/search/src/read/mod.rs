//! Reading a site's data, fetching only the files that a question needs.

mod counts;
mod related;
mod search;

use std::cell::RefCell;
use std::ops::Range;
use std::rc::Rc;

use fixedbitset::FixedBitSet;
use fnv::{FnvHashMap, FnvHashSet};
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::Error;
use crate::facet::Facet;
use crate::format::catalogue::{Catalogue, Segment, Year};
use crate::format::shard::{Entry, Shard, Table};
use crate::format::{FileId, block, unpack};
use crate::overview::Overview;
use crate::record::Record;

pub use counts::Count;
pub use search::Results;

const MOST_BLOCKS_KEPT: usize = 1000;
/// Chromium fails requests beyond about a thousand.
const MOST_FETCHES_AT_ONCE: usize = 128;

/// Where the files come from.
pub trait Files {
    /// A file whose bytes match its id.
    fn fetch(&self, file: FileId) -> impl Future<Output = Result<Vec<u8>, Error>>;

    /// False if it is known to be out of reach, as offline. Answers then leave out what needs it.
    fn can_fetch(&self, _file: FileId) -> bool {
        true
    }
}

/// Bills are known by their place in the site's order.
pub struct Library<F> {
    pub catalogue: Catalogue,
    pub files: F,
    segment_ranges: Vec<Range<usize>>,
    blocks: Vec<(FileId, Range<usize>)>,
    shards: RefCell<FnvHashMap<FileId, Rc<Shard>>>,
    packed_blocks: RefCell<FnvHashMap<FileId, Rc<Vec<u8>>>>,
}

/// A key, or with `None` the whole table.
type Need = (Table, Option<String>);

impl<F: Files> Library<F> {
    pub fn new(catalogue: Catalogue, files: F) -> Self {
        let blocks = || catalogue.years().flat_map(|year| &year.blocks);
        let block_ranges = end_to_end(blocks().map(|&(_, bills)| bills.into()));
        let segment_lengths = catalogue.segments.iter().map(|segment| segment.years.iter().map(Year::bills).sum());
        Self {
            segment_ranges: end_to_end(segment_lengths).collect(),
            blocks: blocks().map(|&(file, _)| file).zip(block_ranges).collect(),
            catalogue,
            files,
            shards: RefCell::default(),
            packed_blocks: RefCell::default(),
        }
    }

    pub async fn overview(&self) -> Result<Overview, Error> {
        unpack(&self.files.fetch(self.catalogue.overview).await?)
    }

    /// The bills at these places, without their statuses.
    pub async fn bills(&self, places: &[usize]) -> Result<Vec<Record>, Error> {
        let mut by_block: FnvHashMap<usize, Vec<usize>> = FnvHashMap::default();
        for (index, &place) in places.iter().enumerate() {
            by_block.entry(self.blocks.partition_point(|(_, range)| range.end <= place)).or_default().push(index);
        }
        let read = by_block.iter().map(async |(&block, indices)| {
            let (file, range) = &self.blocks[block];
            block::read(&self.packed_block(*file).await?, indices.iter().map(|&index| places[index] - range.start))
        });
        let mut bills = vec![Record::default(); places.len()];
        for (bill, &index) in in_order(read).await?.into_iter().flatten().zip(by_block.values().flatten()) {
            bills[index] = bill;
        }
        Ok(bills)
    }

    /// The status of the bill at each of these places.
    pub async fn statuses(&self, places: &[usize]) -> Result<Vec<String>, Error> {
        let table = Table::Facet(Facet::Status);
        let tables = self.load(&[(table, None)], |range| places.iter().any(|place| range.contains(place))).await?;
        let wanted: FixedBitSet = places.iter().copied().collect();
        let mut found = FnvHashMap::default();
        for (status, entry, range) in tables.entries(table) {
            found.extend(entry.bills(range).filter(|&bill| wanted.contains(bill)).map(|bill| (bill, status)));
        }
        Ok(places.iter().map(|place| found.get(place).copied().unwrap_or_default().into()).collect())
    }

    pub async fn bills_with_statuses(&self, places: &[usize]) -> Result<Vec<Record>, Error> {
        let (bills, statuses) = futures_util::future::try_join(self.bills(places), self.statuses(places)).await?;
        Ok(bills.into_iter().zip(statuses).map(|(bill, status)| Record { status, ..bill }).collect())
    }

    fn len(&self) -> usize {
        self.segment_ranges.last().map_or(0, |range| range.end)
    }

    async fn packed_block(&self, file: FileId) -> Result<Rc<Vec<u8>>, Error> {
        if let Some(bytes) = self.packed_blocks.borrow().get(&file) {
            return Ok(bytes.clone());
        }
        let bytes = Rc::new(self.files.fetch(file).await?);
        let mut kept = self.packed_blocks.borrow_mut();
        if kept.len() >= MOST_BLOCKS_KEPT {
            kept.clear();
        }
        kept.insert(file, bytes.clone());
        Ok(bytes)
    }

    /// Fetches the shards for `needs` all at once, in the wanted segments that have them within reach.
    async fn load(&self, needs: &[Need], is_wanted: impl Fn(&Range<usize>) -> bool) -> Result<Tables<'_>, Error> {
        let files_of = |segment: &Segment| -> Vec<FileId> {
            let files = needs.iter().flat_map(|(table, key)| match key {
                Some(key) => Vec::from_iter(segment.shard(*table, key)),
                None => segment.tables[table.index()].clone(),
            });
            files.collect()
        };
        let mut segments: Vec<_> = self.catalogue.segments.iter().zip(self.segment_ranges.clone()).collect();
        segments.retain(|(segment, range)| {
            is_wanted(range) && files_of(segment).iter().all(|&file| self.files.can_fetch(file))
        });
        let files: FnvHashSet<FileId> = segments.iter().flat_map(|(segment, _)| files_of(segment)).collect();
        let shards = in_order(files.into_iter().map(async |file| Ok::<_, Error>((file, self.shard(file).await?))));
        Ok(Tables { bills: self.len(), shards: shards.await?.into_iter().collect(), segments })
    }

    async fn shard(&self, file: FileId) -> Result<Rc<Shard>, Error> {
        if let Some(shard) = self.shards.borrow().get(&file) {
            return Ok(shard.clone());
        }
        let shard = Rc::new(Shard::read(&self.files.fetch(file).await?)?);
        self.shards.borrow_mut().insert(file, shard.clone());
        Ok(shard)
    }

    /// The bills that `tables` cover and that can be shown.
    fn within_reach(&self, tables: &Tables) -> FixedBitSet {
        let mut bills = FixedBitSet::with_capacity(self.len());
        tables.segments.iter().for_each(|(_, range)| bills.insert_range(range.clone()));
        for (_, range) in self.blocks.iter().filter(|(file, _)| !self.files.can_fetch(*file)) {
            bills.remove_range(range.clone());
        }
        bills
    }
}

async fn in_order<T>(fetches: impl Iterator<Item = impl Future<Output = Result<T, Error>>>) -> Result<Vec<T>, Error> {
    stream::iter(fetches).buffered(MOST_FETCHES_AT_ONCE).try_collect().await
}

fn end_to_end(lengths: impl Iterator<Item = usize>) -> impl Iterator<Item = Range<usize>> {
    lengths.scan(0, |end, length| {
        *end += length;
        Some(*end - length..*end)
    })
}

/// The shards that one question needs.
struct Tables<'a> {
    bills: usize,
    segments: Vec<(&'a Segment, Range<usize>)>,
    shards: FnvHashMap<FileId, Rc<Shard>>,
}

impl Tables<'_> {
    /// A key's entry in each segment, with that segment's range.
    fn get(&self, table: Table, key: &str) -> impl Iterator<Item = (Entry<'_>, Range<usize>)> {
        self.segments.iter().map(move |(segment, range)| {
            (segment.shard(table, key).map(|file| self.shards[&file].get(key)).unwrap_or_default(), range.clone())
        })
    }

    /// Every entry of a table, the oldest segment's first.
    fn entries(&self, table: Table) -> impl Iterator<Item = (&str, Entry<'_>, Range<usize>)> {
        self.segments.iter().flat_map(move |(segment, range)| {
            let entries = segment.tables[table.index()].iter().flat_map(|file| self.shards[file].entries());
            entries.map(|(key, entry)| (key, entry, range.clone()))
        })
    }

    /// The bills that have any of these keys.
    fn any_of(&self, table: Table, keys: impl IntoIterator<Item = impl AsRef<str>>) -> FixedBitSet {
        let mut bills = FixedBitSet::with_capacity(self.bills);
        for key in keys {
            self.get(table, key.as_ref()).for_each(|(entry, range)| bills.extend(entry.bills(range)));
        }
        bills
    }

    /// The bills that have a key of `Table::Words`, each with its detail.
    fn details(&self, key: &str) -> impl Iterator<Item = (usize, u8)> {
        self.get(Table::Words, key).flat_map(|(entry, range)| entry.bills(range).zip(entry.details.iter().copied()))
    }

    /// Adds a term's BM25 score to each bill that has it. Scores are whole numbers, so that they
    /// rank alike on every platform.
    fn score(&self, term: &str, scores: &mut [u32]) -> FixedBitSet {
        let uses: usize = self.get(Table::Words, term).map(|(entry, _)| entry.details.len()).sum();
        let rarity = (16.0 * (1.0 + self.bills as f64 / (uses as f64 + 0.5)).ln()) as u32;
        let mut bills = FixedBitSet::with_capacity(self.bills);
        for (bill, weight) in self.details(term) {
            bills.insert(bill);
            scores[bill] += rarity * (2 * u32::from(weight) + 1);
        }
        bills
    }
}

/// The first `count` of `bills`: the highest score first, and among equals the newest.
fn best(bills: impl Iterator<Item = usize>, scores: &[u32], count: usize) -> Vec<usize> {
    let mut ranked: Vec<u64> = bills.map(|bill| !(u64::from(scores[bill]) << 32 | bill as u64)).collect();
    if count < ranked.len() {
        ranked.select_nth_unstable(count);
        ranked.truncate(count);
    }
    ranked.sort_unstable();
    ranked.into_iter().map(|key| !key as u32 as usize).collect()
}
