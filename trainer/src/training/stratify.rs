//! Iterative stratification (Sechidis, Tsoumakas and Vlahavas, 2011), with equal summaries kept together.

use std::collections::BTreeMap;

use rand::Rng;
use rand::seq::SliceRandom;
use temario_shared::text::wording;

/// Each bill's part. Part `i` gets about `shares[i]` of the bills, and of each subject's.
pub fn stratify<'a>(
    summaries: impl Iterator<Item = &'a str>,
    labels: &[Vec<usize>],
    shares: &[f64],
    random: &mut impl Rng,
) -> Vec<usize> {
    let mut groups: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    summaries.enumerate().for_each(|(bill, summary)| groups.entry(wording(summary)).or_default().push(bill));
    let mut groups: Vec<Vec<usize>> = groups.into_values().collect();
    groups.shuffle(random);
    // Large groups go first, while small ones remain to even the parts out.
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));

    // A last, made-up subject belongs to every bill, and stands for the parts' sizes.
    let everyone = labels.iter().flatten().max().map_or(0, |last| last + 1);
    let mut groups_with: Vec<Vec<&[usize]>> = vec![Vec::new(); everyone + 1];
    let subjects_of = |bill: usize| labels[bill].iter().copied().chain([everyone]);
    for group in &groups {
        group.iter().flat_map(|&bill| subjects_of(bill)).for_each(|subject| groups_with[subject].push(group));
    }
    let mut remaining: Vec<usize> = groups_with.iter().map(Vec::len).collect();
    let mut wanted: Vec<Vec<f64>> =
        shares.iter().map(|share| remaining.iter().map(|&count| share * count as f64).collect()).collect();

    let mut parts = vec![None; labels.len()];
    while let Some(rarest) =
        (0..=everyone).filter(|&subject| remaining[subject] > 0).min_by_key(|&subject| remaining[subject])
    {
        for &group in &groups_with[rarest] {
            if parts[group[0]].is_some() {
                continue;
            }
            let need = |part: &usize| (wanted[*part][rarest], wanted[*part][everyone]);
            let neediest =
                (0..shares.len()).rev().max_by(|a, b| need(a).partial_cmp(&need(b)).expect("shares are numbers"));
            let part = neediest.expect("there is a part");
            for &bill in group {
                parts[bill] = Some(part);
                for subject in subjects_of(bill) {
                    wanted[part][subject] -= 1.0;
                    remaining[subject] -= 1;
                }
            }
        }
    }
    parts.into_iter().map(|part| part.expect("every bill has the made-up subject")).collect()
}
