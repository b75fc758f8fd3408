//! From one bill to others.

use fnv::FnvHashMap;

use super::{Files, Library, Need, best};
use crate::Error;
use crate::facet::Facet;
use crate::format::shard::{Table, children_key, id_key};
use crate::record::{Record, Subjects};
use crate::words::{term, words};

/// Each costs a shard of every segment.
const TELLING_TERMS: usize = 8;
/// The wording of any bill, which says nothing of this one.
const FORMULAS: &str = "altera alteração acrescenta acrescentar dispõe dispor dispositivo institui estabelece lei leis \
    decreto artigo art inciso parágrafo redação nova outras providências requer requerimento solicita sugere informações \
    senhor excelentíssimo ministro ministério executivo poder federal nacional projeto criação termos forma especifica \
    janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro";

impl<F: Files> Library<F> {
    /// The place of the bill with this id.
    pub async fn find(&self, id: &str) -> Result<Option<usize>, Error> {
        let (key, low_byte) = id_key(id);
        let tables = self.load(&[(Table::Words, Some(key.clone()))], |_| true).await?;
        let reachable = self.within_reach(&tables);
        let found = tables.details(&key).find(|&(bill, detail)| detail == low_byte && reachable.contains(bill));
        Ok(found.map(|(bill, _)| bill))
    }

    /// The amendments, opinions and bills filed under this one, the newest first.
    pub async fn children(&self, id: &str) -> Result<Vec<usize>, Error> {
        let key = children_key(id);
        let tables = self.load(&[(Table::Words, Some(key.clone()))], |_| true).await?;
        Ok((&tables.any_of(Table::Words, [key]) & &self.within_reach(&tables)).ones().rev().collect())
    }

    /// Bills of the main types that share the most telling words with the one at `place`.
    pub async fn similar(&self, bill: &Record, place: usize, count: usize) -> Result<Vec<usize>, Error> {
        let mut alike = self.alike(bill, (Table::Main, ""), count + 1).await?;
        alike.retain(|&other| other != place);
        alike.truncate(count);
        Ok(alike)
    }

    /// Likewise for any text, among the bills with official subjects.
    pub async fn precedents(&self, bill: &Record, count: usize) -> Result<Vec<usize>, Error> {
        self.alike(bill, (Table::Facet(Facet::Origin), Subjects::Official(Vec::new()).origin()), count).await
    }

    async fn alike(&self, bill: &Record, (table, key): (Table, &str), count: usize) -> Result<Vec<usize>, Error> {
        let terms = telling_terms(bill);
        let words = terms.iter().map(|term| (Table::Words, Some(term.clone())));
        let needs: Vec<Need> = words.chain([(table, Some(key.into()))]).collect();
        let tables = self.load(&needs, |_| true).await?;
        let (mut scores, mut shared) = (vec![0; self.len()], vec![0u8; self.len()]);
        terms.iter().for_each(|term| tables.score(term, &mut scores).ones().for_each(|other| shared[other] += 1));
        let candidates = &tables.any_of(table, [key]) & &self.within_reach(&tables);
        let is_similar = |&other: &usize| usize::from(shared[other]) >= terms.len().clamp(1, 2);
        Ok(best(candidates.ones().filter(is_similar), &scores, count))
    }
}

/// A term's rarity is unknown until it is fetched, so repeated and long ones are taken.
fn telling_terms(bill: &Record) -> Vec<String> {
    let terms = |text| words(text).filter_map(|(_, word)| term(word));
    let mut uses: FnvHashMap<String, usize> = FnvHashMap::default();
    terms(&bill.summary).for_each(|term| *uses.entry(term).or_insert(1) += 1);
    terms(&bill.keywords).for_each(|term| *uses.entry(term).or_default() += 1);
    terms(FORMULAS).for_each(|term| _ = uses.remove(&term));
    let mut terms: Vec<_> =
        uses.into_iter().filter(|(term, _)| term.len() > 2 && term.parse::<u64>().is_err()).collect();
    terms.sort_unstable_by(|(a, a_uses), (b, b_uses)| (b_uses.min(&3), b.len(), a).cmp(&(a_uses.min(&3), a.len(), b)));
    terms.into_iter().take(TELLING_TERMS).map(|(term, _)| term).collect()
}
