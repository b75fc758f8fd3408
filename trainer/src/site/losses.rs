//! A missing or cut input file must not quietly shrink a published site.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use temario_search::format::catalogue::{Catalogue, Source};

use crate::bills::Collection;

const WHAT: [&str; 2] = ["bills", "bills with official subjects"];

/// Fails if the whole has lost over 5%, or one year over half of at least a hundred.
pub fn check(old: &Catalogue, new: Option<&Collection>) -> Result<()> {
    if old.source == Source::Examples {
        return Ok(());
    }
    let before: BTreeMap<u16, [usize; 2]> =
        old.years().map(|year| (year.year, [year.bills(), year.with_official_subjects as usize])).collect();
    let mut after: BTreeMap<u16, [usize; 2]> = BTreeMap::new();
    for bill in new.iter().filter(|new| new.source != Source::Examples).flat_map(|new| &new.bills) {
        let [all, official] = after.entry(bill.moment().year).or_default();
        *all += 1;
        *official += usize::from(!bill.subjects.official().is_empty());
    }
    for (index, what) in WHAT.into_iter().enumerate() {
        let [had, has] = [&before, &after].map(|years| years.values().map(|counts| counts[index]).sum::<usize>());
        ensure!(has + had / 20 >= had, "the site has {had} {what}, and the new one would have {has}");
        for (year, had) in before.iter().filter(|(year, _)| **year > 0).map(|(year, counts)| (year, counts[index])) {
            let has = after.get(year).map_or(0, |counts| counts[index]);
            ensure!(
                had < 100 || 2 * has >= had,
                "the site has {had} {what} filed in {year}, and the new one would have {has}"
            );
        }
    }
    Ok(())
}
