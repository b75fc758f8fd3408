//! Finding and ranking the bills of a search. All its shards are fetched at once, so that first
//! results take two round trips: these, and the blocks.

use fixedbitset::FixedBitSet;
use fnv::FnvHashMap;

use super::{Files, Library, Need, Tables, best};
use crate::Error;
use crate::facet::Facet;
use crate::format::shard::{Table, number_key};
use crate::query::{self, Clause, Name, Order, Search};

/// Puts a bill that a search names above any that only mention it.
const SCORE_OF_A_NAME: u32 = 1 << 22;

pub struct Results {
    /// Offline, some bills may not have been searched.
    pub is_partial: bool,
    /// To highlight.
    pub terms: Vec<String>,
    /// The names of the authors in the filters, by id.
    pub author_names: FnvHashMap<String, String>,
    /// What the text alone finds.
    pub(super) found: FixedBitSet,
    /// The bills of the main types, if only they count.
    pub(super) main: Option<FixedBitSet>,
    pub(super) filters: Vec<(Facet, FixedBitSet)>,
    selected: FixedBitSet,
    scores: Vec<u32>,
    order: Order,
    undated: usize,
}

impl Results {
    pub fn total(&self) -> usize {
        self.selected.count_ones(..)
    }

    /// How many more there would be with all types.
    pub fn of_other_types(&self) -> usize {
        self.filtered(None, false).count_ones(..) - self.total()
    }

    /// The places of the first `count` results.
    pub fn first(&self, count: usize) -> Vec<usize> {
        let bills = || self.selected.ones();
        match self.order {
            Order::Relevance if !self.scores.is_empty() => best(bills(), &self.scores, count),
            Order::Relevance | Order::Newest => bills().rev().take(count).collect(),
            Order::Oldest => {
                let is_undated = |&bill: &usize| bill < self.undated;
                bills().skip_while(is_undated).chain(bills().take_while(is_undated)).take(count).collect()
            }
        }
    }

    pub(super) fn filtered(&self, ignored: Option<Facet>, only_main: bool) -> FixedBitSet {
        let filters = self.filters.iter().filter(|(facet, _)| Some(*facet) != ignored).map(|(_, bills)| bills);
        let mut bills = self.found.clone();
        filters.chain(self.main.iter().filter(|_| only_main)).for_each(|allowed| bills.intersect_with(allowed));
        bills
    }
}

impl<F: Files> Library<F> {
    pub async fn search(&self, search: &Search) -> Result<Results, Error> {
        let clauses = query::parse(&search.text, &self.catalogue.kinds)?;
        // Whoever names a type wants that type.
        let names_type = clauses.iter().any(|clause| matches!(clause, Clause::Name(name) if name.or_terms.is_empty()));
        let only_main =
            !(search.all_types || names_type || search.filters.iter().any(|(facet, _)| *facet == Facet::Type));
        let filters = search.filters.iter().map(|(facet, value)| (Table::Facet(*facet), Some(value.clone())));
        let main = only_main.then(|| (Table::Main, Some(String::new())));
        let needs: Vec<Need> = clauses.iter().flat_map(needs).chain(filters).chain(main).collect();
        let tables = self.load(&needs, |_| true).await?;

        let mut found = self.within_reach(&tables);
        let is_partial = !found.is_full();
        let mut scores = vec![0; if clauses.is_empty() { 0 } else { self.len() }];
        let mut main = only_main.then(|| tables.any_of(Table::Main, [""]));
        for clause in &clauses {
            found.intersect_with(&match clause {
                Clause::Phrase(terms) => tables.phrase(terms, &mut scores),
                Clause::Name(name) => {
                    let named = tables.named(name, &mut scores);
                    main.iter_mut().filter(|_| !name.kinds.is_empty()).for_each(|main| main.union_with(&named));
                    &named | &in_all(name.or_terms.iter().map(|term| tables.score(term, &mut scores)))
                }
            });
        }
        if clauses.is_empty() && !search.text.trim().is_empty() {
            found.clear();
        }
        let filter = |facet: Facet| {
            let values: Vec<_> =
                search.filters.iter().filter(|(own, _)| *own == facet).map(|(_, value)| value).collect();
            (!values.is_empty()).then(|| (facet, tables.any_of(Table::Facet(facet), values)))
        };
        let author_name = |(facet, value): &(Facet, String)| {
            let named = tables.get(Table::Facet(*facet), value).filter(|(entry, _)| !entry.details.is_empty());
            Some((value.clone(), named.last()?.0.name()))
        };
        let mut results = Results {
            is_partial,
            terms: clauses.iter().flat_map(Clause::terms).cloned().collect(),
            author_names: search.filters.iter().filter_map(author_name).collect(),
            found,
            main,
            filters: Facet::ALL.into_iter().filter_map(filter).collect(),
            selected: FixedBitSet::new(),
            scores,
            order: search.order,
            undated: self.catalogue.years().next().filter(|year| year.year == 0).map_or(0, |year| year.bills()),
        };
        results.selected = results.filtered(None, true);
        Ok(results)
    }
}

fn needs(clause: &Clause) -> Vec<Need> {
    let terms = |table| clause.terms().into_iter().map(move |term| (table, Some(term.clone())));
    let mut needs: Vec<Need> = terms(Table::Words).collect();
    match clause {
        Clause::Phrase(phrase) if phrase.len() > 1 => needs.extend(terms(Table::Positions)),
        Clause::Phrase(_) => {}
        Clause::Name(name) => {
            needs.extend(
                keys_of(name).into_iter().flat_map(|(table, keys)| keys.into_iter().map(move |key| (table, Some(key)))),
            );
        }
    }
    needs
}

/// The bill so named has one of the keys in each table.
fn keys_of(name: &Name) -> Vec<(Table, Vec<String>)> {
    let parts = [
        (Table::Words, vec![number_key(name.number)]),
        (Table::Facet(Facet::Type), name.kinds.clone()),
        (Table::Facet(Facet::Year), name.years.iter().map(u16::to_string).collect()),
    ];
    parts.into_iter().filter(|(_, keys)| !keys.is_empty()).collect()
}

fn in_all(sets: impl Iterator<Item = FixedBitSet>) -> FixedBitSet {
    sets.reduce(|all, set| &all & &set).unwrap_or_default()
}

impl Tables<'_> {
    fn named(&self, name: &Name, scores: &mut [u32]) -> FixedBitSet {
        let named = in_all(keys_of(name).into_iter().map(|(table, keys)| self.any_of(table, keys)));
        named.ones().for_each(|bill| scores[bill] += SCORE_OF_A_NAME);
        named
    }

    fn phrase(&self, terms: &[(u32, String)], scores: &mut [u32]) -> FixedBitSet {
        let mut bills = in_all(terms.iter().map(|(_, term)| self.score(term, scores)));
        if terms.len() > 1 {
            let starts =
                terms.iter().map(|(offset, term)| self.starts(term, *offset, &bills)).reduce(|mut starts, others| {
                    starts.retain(|start| others.binary_search(start).is_ok());
                    starts
                });
            bills.clear();
            bills.extend(starts.into_iter().flatten().map(|(bill, _)| bill));
        }
        bills
    }

    /// In order, each candidate and position where a phrase would start that has `term` at `offset`.
    fn starts(&self, term: &str, offset: u32, candidates: &FixedBitSet) -> Vec<(usize, u32)> {
        let mut starts = Vec::new();
        for ((list, range), (positions, _)) in self.get(Table::Words, term).zip(self.get(Table::Positions, term)) {
            let bills: Vec<usize> = list.bills(range).collect();
            starts.extend(positions.positions().filter_map(|(index, position)| {
                Some((*bills.get(index).filter(|&&bill| candidates.contains(bill))?, position.checked_sub(offset)?))
            }));
        }
        starts
    }
}
