//! How many results each filter would leave.

use fnv::FnvHashMap;

use super::{Files, Library, Results};
use crate::Error;
use crate::facet::Facet;
use crate::format::shard::Table;

#[derive(Clone, Debug, PartialEq)]
pub struct Count {
    pub value: String,
    /// An author's latest name, and otherwise the value.
    pub name: String,
    pub bills: usize,
}

impl<F: Files> Library<F> {
    /// The values that the results have, the commonest first. The facet's own filter is left out,
    /// since another value would add to it. `None` if, offline, not all results can be counted.
    pub async fn count(&self, results: &Results, facet: Facet) -> Result<Option<Vec<Count>>, Error> {
        let (table, bills) = (Table::Facet(facet), results.filtered(Some(facet), true));
        let tables = self.load(&[(table, None)], |range| bills.contains_any_in_range(range.clone())).await?;
        if !bills.is_subset(&self.within_reach(&tables)) {
            return Ok(None);
        }
        let mut found = FnvHashMap::default();
        for (value, entry, range) in tables.entries(table) {
            let (count, latest) = found.entry(value).or_insert((0, entry));
            *count += entry.bills(range).filter(|&bill| bills.contains(bill)).count();
            *latest = entry;
        }
        let mut counts: Vec<Count> = Vec::new();
        for (value, (bills, entry)) in found.into_iter().filter(|(_, (bills, _))| *bills > 0) {
            let name = if entry.details.is_empty() { value.into() } else { entry.name() };
            counts.push(Count { value: value.into(), name, bills });
        }
        counts.sort_unstable_by(|a, b| (b.bills, &a.value).cmp(&(a.bills, &b.value)));
        Ok(Some(counts))
    }
}
