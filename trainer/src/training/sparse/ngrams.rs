//! The n-gram part: an SVM for each subject, over every view of each training bill.

use std::collections::{HashMap, HashSet};

use rayon::prelude::*;
use temario_shared::bill::Fields;
use temario_shared::ngrams::{Feature, SparseLayer, features};
use temario_shared::text::wording;

use super::svm::{Column, Sample, fit};
use crate::training::job::{Example, Plan};
use crate::training::random;
use crate::training::recipe::NgramRecipe;

const PASSES: usize = 7;
/// Each view's share of a bill's cost. A view that adds no field to the one before joins it.
const VIEW_COSTS: [(Fields, f32); 3] = [(Fields::NONE, 0.3), (Fields::TYPE_AND_YEAR, 0.2), (Fields::ALL, 0.25)];

pub fn train_ngrams(plan: &Plan, recipe: &NgramRecipe, bills: &[Example]) -> SparseLayer {
    if recipe.weights == 0 {
        return SparseLayer::default();
    }
    correction(plan, recipe, bills, &SparseLayer::default())
}

/// `base`, changed as little as the plan's bills allow.
pub fn continue_ngrams(plan: &Plan, base: &SparseLayer) -> SparseLayer {
    if base.outputs() == 0 {
        base.clone()
    } else {
        base.plus(&correction(plan, &plan.recipe.ngrams, &plan.training, base))
    }
}

fn correction(plan: &Plan, recipe: &NgramRecipe, bills: &[Example], base: &SparseLayer) -> SparseLayer {
    eprintln!("Training the n-grams");
    let columns = columns(plan, recipe, bills);
    let places: HashMap<u32, u32> = columns.iter().map(|column| column.key).zip(0..).collect();
    let value = |Feature { key, value }| places.get(&key).map(|&place| (place, value * columns[place as usize].scale));
    let samples = bills.par_iter().flat_map_iter(|Example { bill, subjects }| {
        let bill = plan.reading.view(bill);
        let views = VIEW_COSTS.map(|(fields, cost)| (bill.showing(fields), cost));
        let sample = |same: &[(_, f32)]| {
            let features = features(&same[0].0);
            Sample {
                margins: base.apply(&features),
                values: features.into_iter().filter_map(value).collect(),
                positive: subjects,
                cost: recipe.cost * same.iter().map(|(_, cost)| cost).sum::<f32>(),
            }
        };
        views.chunk_by(|a, b| a.0 == b.0).map(sample).collect::<Vec<_>>()
    });
    let mut random = random(plan.recipe.training.seed, "n-grams", 0);
    fit(&samples.collect::<Vec<_>>(), &columns, plan.subjects.len(), recipe.weights, PASSES, &mut random)
}

/// The features of enough different summaries, commonest first. One is scaled up, and so held back
/// less, the rarer it is and the more its bills' subjects differ from the usual.
fn columns(plan: &Plan, recipe: &NgramRecipe, bills: &[Example]) -> Vec<Column> {
    /// A feature starts out as if it had this many bills of the usual subjects.
    const SMOOTHING: f32 = 2.0;
    let (distinct, counts) = (distinct(bills), plan.subject_counts());
    let usual: Vec<f32> =
        counts.iter().map(|&count| (count as f32 + 0.5) / counts.iter().sum::<usize>() as f32).collect();
    let mut uses: Vec<(u32, u32)> = (distinct.par_iter().enumerate())
        .flat_map_iter(|(index, example)| {
            features(&plan.reading.view(&example.bill)).into_iter().map(move |feature| (feature.key, index as u32))
        })
        .collect();
    uses.par_sort_unstable();

    let column = |uses: &[(u32, u32)]| {
        let mut own: Vec<f32> = usual.iter().map(|share| SMOOTHING * share).collect();
        uses.iter().flat_map(|&(_, bill)| &distinct[bill as usize].subjects).for_each(|&subject| own[subject] += 1.0);
        let total: f32 = own.iter().sum();
        let divergence: f32 = own.iter().zip(&usual).map(|(own, usual)| own / total * (own / total / usual).ln()).sum();
        let rarity = (distinct.len() as f32 / uses.len() as f32).ln() + 1.0;
        Column { key: uses[0].0, scale: 0.55 * rarity.powf(0.4) * (divergence.max(0.0) + 0.1).powf(0.6) }
    };
    let mut groups: Vec<_> = uses.chunk_by(|a, b| a.0 == b.0).filter(|uses| uses.len() >= recipe.min_texts).collect();
    groups.sort_by_key(|uses| std::cmp::Reverse(uses.len()));
    groups.into_par_iter().map(column).collect()
}

/// One bill for each summary.
pub fn distinct(bills: &[Example]) -> Vec<&Example> {
    let mut seen = HashSet::new();
    bills.iter().filter(|example| seen.insert(wording(&example.bill.summary))).collect()
}
