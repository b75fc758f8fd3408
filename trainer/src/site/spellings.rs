//! "SAUDE" and "Saúde" must be one filter.

use std::collections::{BTreeMap, HashMap};

use temario_search::record::{Record, Subjects};
use temario_shared::text::key;

/// A subject takes the model's spelling. Other subjects, statuses and parties take their commonest.
pub fn unify_spellings(bills: &mut [Record], model_subjects: &[String]) {
    unify(bills, model_subjects, |bill| match &mut bill.subjects {
        Subjects::Official(names) | Subjects::Reviewed(names) => names.iter_mut().collect(),
        _ => Vec::new(),
    });
    unify(bills, &[], |bill| vec![&mut bill.status]);
    unify(bills, &[], |bill| bill.authors.iter_mut().map(|author| &mut author.party).collect());
    for bill in bills {
        if let Subjects::Official(names) | Subjects::Reviewed(names) = &mut bill.subjects {
            names.sort();
            names.dedup();
        }
    }
}

fn unify(bills: &mut [Record], preferred: &[String], values: impl Fn(&mut Record) -> Vec<&mut String>) {
    let mut uses: BTreeMap<String, usize> = BTreeMap::new();
    bills.iter_mut().flat_map(&values).for_each(|value| *uses.entry(value.clone()).or_default() += 1);
    let mut rarest_first: Vec<&String> = uses.keys().collect();
    rarest_first.sort_by_key(|spelling| uses[*spelling]);
    let by_key: HashMap<String, &String> =
        rarest_first.into_iter().chain(preferred).map(|name| (key(name), name)).collect();
    let chosen: HashMap<&String, &String> = uses.keys().map(|spelling| (spelling, by_key[&key(spelling)])).collect();
    bills.iter_mut().flat_map(&values).for_each(|value| value.clone_from(chosen[value]));
}
