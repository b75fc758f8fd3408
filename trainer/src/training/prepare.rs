//! Makes a job of a recipe and labelled bills.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, ensure};
use half::f16;
use rand::RngExt;
use rand::seq::SliceRandom;
use rayon::prelude::*;
use temario_shared::model::SeenTexts;
use temario_shared::network::Parameter;
use temario_shared::reader::{Fields, Reader, Reading};
use temario_shared::text::{fold, key};

use super::job::{Example, Job, Plan};
use super::{Recipe, Task, random};
use crate::encoder::{Encoder, Vocabulary};
use crate::files::LabelledBill;

pub fn prepare(recipe: Recipe, bills: &[LabelledBill]) -> Result<Job> {
    let (subjects, labels) = index_subjects(bills);
    ensure!(subjects.len() >= 2, "training needs at least two subjects, and every row has \"{}\"", subjects[0]);
    let task = match (recipe.model.task, labels.iter().any(|labels| labels.len() > 1)) {
        (Task::SingleLabel, true) => {
            anyhow::bail!("the recipe's task is single-label, but some rows have several subjects")
        }
        (Task::Auto, true) => Task::MultiLabel,
        (Task::Auto, false) => Task::SingleLabel,
        (chosen, _) => chosen,
    };
    let held_out = hold_out(bills, &labels, &recipe);
    let training_bills: Vec<_> =
        bills.iter().zip(&held_out).filter(|(_, held)| !**held).map(|(bill, _)| bill).collect();

    let mut encoder = Encoder::open(&recipe.encoder.name)?;
    let reading = adapt_reading(&mut encoder.vocabulary, &training_bills, &recipe)?;
    let network = encoder.network(recipe.encoder.layers, reading.max_tokens, recipe.model.pooling, subjects.len())?;
    let tokenizer = encoder.vocabulary.to_json();
    let reader = Reader::new(reading.clone(), &tokenizer)?;
    let tokenized: Vec<_> =
        bills.par_iter().map(|labelled| reader.tokenize(&labelled.bill)).collect::<Result<_, _>>()?;
    let (mut training, mut validation) = (Vec::new(), Vec::new());
    for ((bill, subjects), held) in tokenized.into_iter().zip(labels).zip(held_out) {
        if held { &mut validation } else { &mut training }.push(Example { bill, subjects });
    }

    let remembered = bills.iter().take(if recipe.model.remember_training_texts { usize::MAX } else { 0 });
    let training_texts = SeenTexts::new(remembered.map(|labelled| labelled.bill.summary.as_str()));
    let plan = Plan { recipe, task, subjects, reading, tokenizer, network, training, validation };
    let starting_weight = |parameter: &Parameter| -> Result<Vec<f16>> {
        let values = if parameter.name.starts_with("classifier.") {
            new_head(parameter, &plan)
        } else {
            encoder.weight(parameter)?
        };
        Ok(values.into_iter().map(f16::from_f32).collect())
    };
    let weights = plan.network.parameters().iter().map(starting_weight).collect::<Result<_>>()?;
    Ok(Job { plan, weights, training_texts })
}

/// The subjects in alphabetical order, and each bill's. Names that differ only in case or accents
/// are one subject, under their commonest spelling.
fn index_subjects(bills: &[LabelledBill]) -> (Vec<String>, Vec<Vec<usize>>) {
    let mut spellings: BTreeMap<String, BTreeMap<&str, usize>> = BTreeMap::new();
    for name in bills.iter().flat_map(|bill| &bill.subjects) {
        *spellings.entry(fold(name)).or_default().entry(name).or_default() += 1;
    }
    let index: HashMap<&str, usize> = spellings
        .values()
        .enumerate()
        .flat_map(|(index, names)| names.keys().map(move |&name| (name, index)))
        .collect();
    let commonest =
        |names: &BTreeMap<&str, usize>| names.iter().max_by_key(|(_, count)| **count).map(|(name, _)| name.to_string());
    let labels = bills.iter().map(|bill| {
        let mut labels: Vec<usize> = bill.subjects.iter().map(|name| index[name.as_str()]).collect();
        labels.sort_unstable();
        labels.dedup();
        labels
    });
    (spellings.values().filter_map(commonest).collect(), labels.collect())
}

/// Which bills are for validation. Equal summaries stay together, or validation would reward
/// memorizing, and no subject loses its last training example.
fn hold_out(bills: &[LabelledBill], labels: &[Vec<usize>], recipe: &Recipe) -> Vec<bool> {
    let mut groups: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    let mut remaining: HashMap<usize, usize> = HashMap::new();
    for (index, labelled) in bills.iter().enumerate() {
        groups.entry(key(&labelled.bill.summary)).or_default().push(index);
        labels[index].iter().for_each(|&subject| *remaining.entry(subject).or_default() += 1);
    }
    let mut groups: Vec<Vec<usize>> = groups.into_values().collect();
    groups.shuffle(&mut random(recipe.training.seed, "validation", 0));
    let mut room = (bills.len() as f64 * recipe.training.validation_share).round() as usize;
    let mut held_out = vec![false; bills.len()];
    for group in groups {
        let subjects = || group.iter().flat_map(|&index| &labels[index]);
        if group.len() <= room && subjects().all(|subject| remaining[subject] > group.len()) {
            room -= group.len();
            subjects().for_each(|&subject| *remaining.entry(subject).or_default() -= 1);
            group.iter().for_each(|&index| held_out[index] = true);
        }
    }
    held_out
}

/// Fits the vocabulary to the training bills. The model reads only the fields they have.
fn adapt_reading(vocabulary: &mut Vocabulary, bills: &[&LabelledBill], recipe: &Recipe) -> Result<Reading> {
    let bills = || bills.iter().map(|labelled| &labelled.bill);
    let wanted = &recipe.reading;
    let years = || bills().filter_map(|bill| bill.year);
    let fields = Fields {
        kind: wanted.type_and_year_share > 0.0 && bills().any(|bill| !bill.kind.trim().is_empty()),
        year: wanted.type_and_year_share > 0.0 && years().next().is_some(),
        keywords: wanted.keywords_share > 0.0 && bills().any(|bill| !bill.keywords.trim().is_empty()),
    };
    let year_texts: Vec<String> = years().map(|year| year.to_string()).collect();
    let texts = bills().flat_map(|bill| [&bill.summary, &bill.kind, &bill.keywords]).chain(&year_texts);
    let texts: Vec<&str> = texts.map(String::as_str).filter(|text| !text.is_empty()).collect();
    if wanted.fold {
        vocabulary.fold(&texts)?;
    }
    if recipe.encoder.vocabulary > 0 {
        vocabulary.trim(recipe.encoder.vocabulary, &texts, if wanted.fold { fold } else { str::to_owned })?;
    }
    Ok(Reading {
        fold: wanted.fold,
        max_tokens: wanted.max_tokens,
        fields,
        years: [years().min().unwrap_or(0), years().max().unwrap_or(0)],
        start_token: vocabulary.start_token(),
        separator_token: vocabulary.separator_token(),
    })
}

/// Small random weights, and biases at each subject's log odds, which saves the first hundreds
/// of steps from learning that most answers are "no".
fn new_head(parameter: &Parameter, plan: &Plan) -> Vec<f32> {
    if !parameter.is_vector() {
        let mut random = random(plan.recipe.training.seed, "head", 0);
        return (0..parameter.size()).map(|_| random.random_range(-0.02..0.02)).collect();
    }
    let mut counts = vec![0.5f32; plan.subjects.len()];
    plan.training.iter().flat_map(|example| &example.subjects).for_each(|&subject| counts[subject] += 1.0);
    counts.into_iter().map(|count| (count / (plan.training.len() as f32 + 1.0 - count)).ln()).collect()
}
