//! Makes a job of a recipe and bills.

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, bail, ensure};
use half::f16;
use rand::RngExt;
use temario_shared::bill::{Bill, Fields};
use temario_shared::network::{LANGUAGE_HEAD, Parameter};
use temario_shared::reader::Reading;
use temario_shared::table::Columns;
use temario_shared::text::{fold, subject_key, wording};

use super::corpus::{Data, Sources};
use super::job::{Example, Job, Plan, TeacherSource};
use super::stratify::stratify;
use super::{Recipe, Task, random, teachers};
use crate::bills::LabelledBill;
use crate::encoder::{Encoder, Usage, Vocabulary};

/// How many times a rare subject's name is shown as a bill.
const NAME_COPIES: usize = 3;
/// Of the unlabelled ones. More would hardly change it.
const TEXTS_FOR_A_VOCABULARY: usize = 100_000;

pub fn prepare(recipe: Recipe, data: &Data, teachers: Vec<TeacherSource>) -> Result<Job> {
    let bills = &[data.labelled, data.validation].concat();
    let (subjects, labels) = index_subjects(bills);
    ensure!(subjects.len() >= 2, "training needs at least two subjects, and every row has \"{}\"", subjects[0]);
    let task = match (recipe.model.task, labels.iter().any(|labels| labels.len() > 1)) {
        (Task::SingleLabel, true) => bail!("the recipe's task is single-label, but some rows have several subjects"),
        (Task::Auto, true) => Task::MultiLabel,
        (Task::Auto, false) => Task::SingleLabel,
        (chosen, _) => chosen,
    };
    teachers.iter().try_for_each(|teacher| teachers::subject_order(teacher.subjects(), &subjects).map(drop))?;

    let [mut training, mut validation] = if data.validation.is_empty() {
        split(bills, labels, &recipe)
    } else {
        divide(bills, labels, (0..).map(|index| usize::from(index >= data.labelled.len())))
    };
    if task == Task::SingleLabel {
        [&mut training, &mut validation]
            .into_iter()
            .for_each(|part| part.retain(|example| !example.subjects.is_empty()));
    }
    for (subject, name) in subjects.iter().enumerate() {
        if training.iter().filter(|example| example.subjects.contains(&subject)).count() < recipe.training.names_below {
            training.extend(vec![Example { bill: Bill::from_summary(name), subjects: vec![subject] }; NAME_COPIES]);
        }
    }
    let job = start(recipe, task, subjects, [training, validation], data)?;
    Ok(Job { teachers, ..job })
}

/// The bills for training, and those for validation.
pub(super) fn split(bills: &[LabelledBill], labels: Vec<Vec<usize>>, recipe: &Recipe) -> [Vec<Example>; 2] {
    let share = recipe.training.validation_share;
    let summaries = bills.iter().map(|labelled| labelled.bill.summary.as_str());
    let shares = &[1.0 - share, share][..if share > 0.0 { 2 } else { 1 }];
    let parts = stratify(summaries, &labels, shares, &mut random(recipe.training.seed, "validation", 0));
    divide(bills, labels, parts.into_iter())
}

fn divide(bills: &[LabelledBill], labels: Vec<Vec<usize>>, parts: impl Iterator<Item = usize>) -> [Vec<Example>; 2] {
    let mut examples = [Vec::new(), Vec::new()];
    for ((labelled, subjects), part) in bills.iter().zip(labels).zip(parts) {
        examples[part].push(Example { bill: labelled.bill.clone(), subjects });
    }
    examples
}

/// A job with texts and no labels, on which only adaptation can run.
pub fn prepare_adaptation(mut recipe: Recipe, texts: &[Bill], columns: &Columns) -> Result<Job> {
    recipe.adaptation.get_or_insert_default();
    (recipe.uda, recipe.word_vectors, recipe.distillation, recipe.gate) = (None, None, None, None);
    recipe.training.augmenter = None;
    start(
        recipe,
        Task::MultiLabel,
        vec![String::new()],
        Default::default(),
        &Data { unlabelled: texts, columns: columns.clone(), ..Data::default() },
    )
}

fn start(
    recipe: Recipe,
    task: Task,
    subjects: Vec<String>,
    [training, validation]: [Vec<Example>; 2],
    data: &Data,
) -> Result<Job> {
    let corpora = Sources { recipe: &recipe, data, training: &training, validation: &validation }.corpora()?;
    let mut encoder = Encoder::open(&recipe.encoder.name)?;
    let labelled: Vec<&Bill> = training.iter().map(|example| &example.bill).collect();
    let read = if labelled.is_empty() { corpora.adaptation.iter().collect() } else { labelled };
    let others = corpora.word_vectors.iter().take(TEXTS_FOR_A_VOCABULARY);
    let reading = adapt_reading(&mut encoder.vocabulary, &read, others, &recipe)?;
    let network = encoder.network(recipe.encoder.layers, reading.max_tokens, recipe.model.pooling, subjects.len())?;
    let vocabulary = &encoder.vocabulary;
    let (tokenizer, hub_tokenizer, mask_token) =
        (vocabulary.to_json(), vocabulary.to_hub_json(), vocabulary.mask_token());
    ensure!(
        mask_token.is_some() || recipe.adaptation.is_none(),
        "this encoder cannot be adapted: its tokenizer has no mask token"
    );

    let plan = Plan {
        recipe,
        task,
        subjects,
        areas: data.areas.clone(),
        reading,
        tokenizer,
        hub_tokenizer,
        mask_token,
        network,
        training,
        validation,
        corpora,
    };
    let starting_weight = |parameter: &Parameter| -> Result<Vec<f16>> {
        let values = if parameter.is_classifier() {
            new_classifier(parameter, &plan)
        } else if parameter.name.starts_with(LANGUAGE_HEAD) && !encoder.has_language_head() {
            new_language_head(parameter)
        } else {
            encoder.weight(parameter)?
        };
        Ok(values.into_iter().map(f16::from_f32).collect())
    };
    let weights = plan.parameters().iter().map(starting_weight).collect::<Result<_>>()?;
    Ok(Job { plan, weights, teachers: Vec::new() })
}

/// The subjects in alphabetical order, and each bill's. Names that differ only in case, accents or spaces
/// are one subject, under their commonest spelling.
pub fn index_subjects(bills: &[LabelledBill]) -> (Vec<String>, Vec<Vec<usize>>) {
    let mut spellings: BTreeMap<String, BTreeMap<&str, usize>> = BTreeMap::new();
    for name in bills.iter().flat_map(|bill| &bill.subjects) {
        *spellings.entry(subject_key(name)).or_default().entry(name).or_default() += 1;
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

/// Fits the vocabulary to the training bills and the `others`. The model reads only the fields that the former have.
fn adapt_reading<'a>(
    vocabulary: &mut Vocabulary,
    bills: &[&'a Bill],
    others: impl Iterator<Item = &'a Bill>,
    recipe: &Recipe,
) -> Result<Reading> {
    let bills = || bills.iter();
    let wanted = &recipe.reading;
    let years = || bills().filter_map(|bill| bill.year);
    let fields = Fields {
        kind: wanted.type_and_year_share > 0.0 && bills().any(|bill| !bill.kind.trim().is_empty()),
        year: wanted.type_and_year_share > 0.0 && years().next().is_some(),
        keywords: wanted.keywords_share > 0.0 && bills().any(|bill| !bill.keywords.trim().is_empty()),
    };
    let mut texts: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for bill in bills().copied().chain(others) {
        let year = bill.year.map(|year| year.to_string()).unwrap_or_default();
        texts
            .entry(wording(&bill.summary))
            .or_default()
            .push([&*bill.summary, &bill.kind, &bill.keywords, &year].join(" "));
    }
    let texts = texts.into_values().map(|repeats| repeats.join(" ")).collect();
    let usage = Usage { texts, min_texts: recipe.texts_for_a_token() };
    if wanted.fold {
        vocabulary.fold(&usage)?;
    }
    let prepare = if wanted.fold { fold } else { str::to_owned };
    if recipe.encoder.new_words > 0 {
        vocabulary.add_words(recipe.encoder.new_words, &usage, prepare)?;
    }
    if recipe.encoder.vocabulary > 0 {
        vocabulary.trim(recipe.encoder.vocabulary, &usage, prepare)?;
    }
    Ok(Reading {
        fold: wanted.fold,
        max_tokens: wanted.max_tokens,
        fields,
        years: [years().min().unwrap_or(0), years().max().unwrap_or(0)],
        letters: wanted.letters,
        start_token: vocabulary.start_token(),
        separator_token: vocabulary.separator_token(),
    })
}

/// Small random weights, and biases at each subject's log odds, which saves the first hundreds
/// of steps from learning that most answers are "no".
fn new_classifier(parameter: &Parameter, plan: &Plan) -> Vec<f32> {
    if !parameter.is_vector() {
        let mut random = random(plan.recipe.training.seed, "head", 0);
        return (0..parameter.size()).map(|_| random.random_range(-0.02..0.02)).collect();
    }
    let counts = plan.subject_counts().into_iter().map(|count| count as f32 + 0.5);
    counts.map(|count| (count / (plan.training.len() as f32 + 1.0 - count)).ln()).collect()
}

/// It starts by passing each state through, so tokens are first scored by likeness to it.
fn new_language_head(Parameter { name, shape: [rows, columns] }: &Parameter) -> Vec<f32> {
    let value = |index: usize| match name {
        _ if name.ends_with("dense.weight") => f32::from(index / columns == index % columns),
        _ => f32::from(name.ends_with("LayerNorm.weight")),
    };
    (0..rows * columns).map(value).collect()
}
