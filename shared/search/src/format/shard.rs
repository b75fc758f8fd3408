//! A part of one table of a segment: keys, each with its bills and some bytes about them.

use std::hash::Hasher;
use std::ops::Range;

use super::{Packer, inflate, parse};
use crate::Error;
use crate::facet::Facet;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Table {
    /// Terms, numbers, ids and parents. The details are a byte for each bill.
    Words,
    /// The details are a term's places in each of the bills that `Words` lists for it.
    Positions,
    /// The empty key lists the bills of the main types.
    Main,
    /// The details are the name that a value is shown by.
    Facet(Facet),
}

impl Table {
    pub const COUNT: usize = 3 + Facet::ALL.len();

    pub fn index(self) -> usize {
        match self {
            Self::Words => 0,
            Self::Positions => 1,
            Self::Main => 2,
            Self::Facet(facet) => 3 + facet as usize,
        }
    }
}

pub fn number_key(number: u32) -> String {
    format!("#{number}")
}

pub fn children_key(parent: &str) -> String {
    format!(">{parent}")
}

/// Ids that are neighbours share a key, and their detail tells them apart.
pub fn id_key(id: &str) -> (String, u8) {
    match id.parse::<u64>() {
        Ok(number) if number.to_string() == id => (format!("={}", number >> 8), number as u8),
        _ => (format!("@{id}"), 0),
    }
}

/// The same on every platform.
pub fn hash(key: &str) -> u32 {
    let mut hasher = fnv::FnvHasher::default();
    hasher.write(key.as_bytes());
    // FNV's last byte barely reaches its upper bits, and its lower bits see only lower bits.
    (hasher.finish().wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) as u32
}

/// One key's entry, while it is being written.
#[derive(Default)]
pub struct List {
    gaps: Vec<u8>,
    next: u32,
    pub details: Vec<u8>,
}

impl List {
    /// Bills come in order. One that comes twice is listed once.
    pub fn push(&mut self, bill: u32) {
        if let Some(gap) = bill.checked_sub(self.next) {
            write_number(&mut self.gaps, gap);
            self.next = bill + 1;
        }
    }

    pub fn push_positions(&mut self, positions: impl ExactSizeIterator<Item = u32>) {
        let (count, mut previous) = (positions.len(), 0);
        for (index, position) in positions.enumerate() {
            write_number(&mut self.details, (position - previous) << 1 | u32::from(index + 1 < count));
            previous = position;
        }
    }

    pub fn bytes(&self) -> usize {
        self.gaps.len() + self.details.len()
    }
}

fn write_number(bytes: &mut Vec<u8>, number: u32) {
    leb128::write::unsigned(bytes, number.into()).expect("it writes to memory");
}

fn numbers(mut bytes: &[u8]) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || match bytes.split_first()? {
        (&small, rest) if small < 0x80 => {
            bytes = rest;
            Some(small.into())
        }
        _ => leb128::read::unsigned(&mut bytes).ok().map(|number| number as u32),
    })
}

/// `lists` are in the order of their keys.
pub fn write(lists: &[(String, List)]) -> Vec<u8> {
    let keys: Vec<&str> = lists.iter().map(|(key, _)| key.as_str()).collect();
    let lengths: Vec<_> = lists.iter().map(|(_, list)| (list.gaps.len(), list.details.len())).collect();
    let gaps: Vec<u8> = lists.iter().flat_map(|(_, list)| &list.gaps).copied().collect();
    let details: Vec<u8> = lists.iter().flat_map(|(_, list)| &list.details).copied().collect();
    Packer::new().add(&(keys, lengths)).add(&gaps).add(&details).finish()
}

/// The keys, the lengths of each one's gaps and details, and those bytes.
type Stored<'a> = (Vec<String>, Vec<(usize, usize)>, &'a [u8], &'a [u8]);

pub struct Shard {
    /// Each key with its ranges of `gaps` and of `details`.
    keys: Vec<(String, Range<usize>, Range<usize>)>,
    gaps: Vec<u8>,
    details: Vec<u8>,
}

#[derive(Clone, Copy, Default)]
pub struct Entry<'a> {
    gaps: &'a [u8],
    pub details: &'a [u8],
}

impl Shard {
    pub fn read(bytes: &[u8]) -> Result<Self, Error> {
        let inflated = inflate(bytes)?;
        let (keys, lengths, gaps, details): Stored = parse(&inflated)?;
        let (mut gaps_end, mut details_end) = (0, 0);
        let take = |end: &mut usize, length: usize, all: &[u8]| {
            let range = *end..end.checked_add(length).filter(|&end| end <= all.len())?;
            *end = range.end;
            Some(range)
        };
        let keys = keys.into_iter().zip(lengths).map(|(key, lengths)| {
            Some((key, take(&mut gaps_end, lengths.0, gaps)?, take(&mut details_end, lengths.1, details)?))
        });
        Ok(Self {
            keys: keys.collect::<Option<_>>().ok_or(Error::Damaged)?,
            gaps: gaps.into(),
            details: details.into(),
        })
    }

    pub fn get(&self, key: &str) -> Entry<'_> {
        self.keys.binary_search_by(|(own, ..)| own.as_str().cmp(key)).map(|index| self.at(index).1).unwrap_or_default()
    }

    pub fn entries(&self) -> impl Iterator<Item = (&str, Entry<'_>)> {
        (0..self.keys.len()).map(|index| self.at(index))
    }

    fn at(&self, index: usize) -> (&str, Entry<'_>) {
        let (key, gaps, details) = &self.keys[index];
        (key, Entry { gaps: &self.gaps[gaps.clone()], details: &self.details[details.clone()] })
    }
}

impl Entry<'_> {
    /// Its bills, given the range of its segment.
    pub fn bills(self, segment: Range<usize>) -> impl Iterator<Item = usize> {
        let mut next = segment.start;
        numbers(self.gaps).map_while(move |gap| {
            let bill = next.checked_add(gap as usize).filter(|&bill| bill < segment.end)?;
            next = bill + 1;
            Some(bill)
        })
    }

    /// Each position, after its bill's index in the list.
    pub fn positions(self) -> impl Iterator<Item = (usize, u32)> {
        let (mut index, mut position) = (0, 0u32);
        numbers(self.details).map(move |number| {
            let found = (index, position.saturating_add(number >> 1));
            (index, position) = if number & 1 == 1 { found } else { (index + 1, 0) };
            found
        })
    }

    pub fn name(self) -> String {
        String::from_utf8_lossy(self.details).into_owned()
    }
}
