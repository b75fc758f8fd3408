//! Trains the gate: bills against procedural texts, and against texts that are no bills at all.

use std::collections::{BTreeMap, HashMap, HashSet};

use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use rayon::prelude::*;
use temario_shared::bill::Bill;
use temario_shared::gate::{Gate, Lexicon, Word};
use temario_shared::ngrams::Feature;

use super::ngrams::distinct;
use super::svm::{Column, Sample, fit};
use crate::training::job::Plan;
use crate::training::random;

const MOST_WEIGHTS: usize = 60_000;
/// The costly written examples take many to settle.
const PASSES: usize = 60;
/// A word this many times commoner in procedural or mixed texts than in bills is their boilerplate.
const BOILERPLATE_RATIO: f32 = 3.0;
/// A mixed text has a subject if one of its words is this topical, and none if no word reaches the second.
const TOPICAL: f32 = 0.5;
const NOT_TOPICAL: f32 = 0.3;
/// The commonness of a word of about twenty bills.
const COMMON: f32 = 3.0;

const HAS_SUBJECT: &[usize] = &[];
const PROCEDURAL: &[usize] = &[0];
const NOT_A_BILL: &[usize] = &[1];

struct Lesson {
    text: String,
    answer: &'static [usize],
    cost: f32,
}

pub fn train_gate(plan: &Plan) -> Gate {
    let Some(recipe) = &plan.recipe.gate else { return Gate::default() };
    eprintln!("Training the gate");
    let (lexicon, mut random) = (lexicon(plan), random(plan.recipe.training.seed, "gate", 0));
    let mut lessons = given_lessons(plan, &lexicon);
    let given = lessons.len();
    lessons.extend(made_up_lessons(plan, &lexicon, &mut random));
    let features: Vec<Vec<Feature>> = lessons.par_iter().map(|lesson| lexicon.features(&lesson.text)).collect();

    // A feature must be in enough different texts. A written example is no secret, and is enough alone.
    let mut counts: BTreeMap<u32, f32> = BTreeMap::new();
    for (lesson, features) in lessons.iter().zip(&features).take(given) {
        features.iter().for_each(|feature| *counts.entry(feature.key).or_default() += lesson.cost.max(1.0));
    }
    let enough = counts.into_iter().filter(|(_, count)| *count >= least_texts(plan) as f32);
    let columns: Vec<Column> = enough.map(|(key, _)| Column { key, scale: 1.0 }).collect();
    let sample = |(lesson, features): (&Lesson, Vec<Feature>)| {
        let value = |Feature { key, value }| {
            Some((columns.binary_search_by_key(&key, |column| column.key).ok()? as u32, value))
        };
        Sample {
            margins: Vec::new(),
            values: features.into_iter().filter_map(value).collect(),
            positive: lesson.answer,
            cost: lesson.cost,
        }
    };
    let samples: Vec<Sample> = lessons.par_iter().zip(features).map(sample).collect();
    let gate = Gate { layer: fit(&samples, &columns, 2, MOST_WEIGHTS, PASSES, &mut random), lexicon, threshold: 0.0 };

    let mut doubts: Vec<f32> =
        plan.validation.iter().filter_map(|example| Some(gate.doubt(&example.bill.summary)?.1)).collect();
    doubts.sort_by(|a, b| b.total_cmp(a));
    let allowed = doubts.get((recipe.loses_at_most * doubts.len() as f64) as usize);
    Gate { threshold: allowed.map_or(0.0, |doubt| doubt.max(0.0)), ..gate }
}

fn least_texts(plan: &Plan) -> usize {
    plan.recipe.ngrams.min_texts.max(3)
}

fn lexicon(plan: &Plan) -> Lexicon {
    let words_of = |text: &str| Lexicon::words(text).into_iter().collect::<HashSet<_>>();
    let shares = |bills: &[Bill]| {
        let mut shares: HashMap<String, f32> = HashMap::new();
        bills
            .iter()
            .flat_map(|bill| words_of(&bill.summary))
            .for_each(|word| *shares.entry(word).or_default() += 1.0 / bills.len() as f32);
        shares
    };
    let (corpora, bills) = (&plan.corpora.gate, distinct(&plan.training));
    let base_rates: Vec<f32> =
        plan.subject_counts().iter().map(|&count| count as f32 / plan.training.len() as f32).collect();
    let elsewhere = [shares(&corpora.procedural), shares(&corpora.mixed)];
    let mut uses: BTreeMap<String, Vec<&[usize]>> = BTreeMap::new();
    for example in &bills {
        words_of(&example.bill.summary)
            .into_iter()
            .for_each(|word| uses.entry(word).or_default().push(&example.subjects));
    }
    let words = uses.iter().filter(|(_, uses)| uses.len() >= least_texts(plan)).map(|(word, uses)| {
        let share = uses.len() as f32 / bills.len() as f32;
        let is_boilerplate =
            elsewhere.iter().any(|shares| shares.get(word).is_some_and(|other| *other > BOILERPLATE_RATIO * share));
        let topicality = if is_boilerplate { 0.0 } else { topicality(uses, &base_rates) };
        (word.as_str(), Word { commonness: (uses.len() as f32).ln(), topicality })
    });
    Lexicon::new(words.collect())
}

/// The most by which a word raises any subject's share of the bills that `uses` gives the subjects of.
fn topicality(uses: &[&[usize]], base_rates: &[f32]) -> f32 {
    /// Without these made-up usual bills, a rare word would seem topical by chance.
    const SMOOTHING: f32 = 6.0;
    let mut excess: Vec<f32> = base_rates.iter().map(|rate| -rate * uses.len() as f32).collect();
    uses.iter().copied().flatten().for_each(|&subject| excess[subject] += 1.0);
    excess.into_iter().fold(0.0, f32::max) / (uses.len() as f32 + SMOOTHING)
}

fn lesson(text: &str, answer: &'static [usize], cost: f32) -> Lesson {
    Lesson { text: text.into(), answer, cost }
}

fn most_topical(text: &str, lexicon: &Lexicon) -> f32 {
    Lexicon::words(text).iter().map(|word| lexicon.look_up(word).topicality).fold(0.0, f32::max)
}

/// One for each different text.
fn given_lessons(plan: &Plan, lexicon: &Lexicon) -> Vec<Lesson> {
    let corpora = &plan.corpora.gate;
    let bills = distinct(&plan.training).into_iter().map(|example| lesson(&example.bill.summary, HAS_SUBJECT, 1.0));
    let procedural = corpora.procedural.iter().map(|bill| lesson(&bill.summary, PROCEDURAL, 1.0));
    let mixed = corpora.mixed.iter().filter_map(|bill| match most_topical(&bill.summary, lexicon) {
        TOPICAL.. => Some(lesson(&bill.summary, HAS_SUBJECT, 0.1)),
        ..NOT_TOPICAL => Some(lesson(&bill.summary, PROCEDURAL, 0.1)),
        _ => None,
    });
    let written = [
        (&corpora.written_procedural, PROCEDURAL, 10.0),
        (&corpora.written_other, NOT_A_BILL, 20.0),
        (&corpora.written_with_subject, HAS_SUBJECT, 20.0),
    ];
    let written =
        written.into_iter().flat_map(|(texts, answer, cost)| texts.iter().map(move |text| lesson(text, answer, cost)));
    bills.chain(procedural).chain(mixed).chain(written).collect()
}

/// What people type that no corpus has: a few words, or a procedural text that names a matter.
fn made_up_lessons(plan: &Plan, lexicon: &Lexicon, random: &mut impl Rng) -> Vec<Lesson> {
    let (corpora, bills) = (&plan.corpora.gate, distinct(&plan.training));
    // A rare word may be topical without the lexicon knowing it.
    let is_empty_talk = |text: &str| {
        let mut words = Lexicon::words(text).into_iter().map(|word| lexicon.look_up(&word)).peekable();
        words.peek().is_some() && words.all(|word| word.commonness > COMMON && word.topicality < NOT_TOPICAL)
    };
    let mut lessons = Vec::new();
    for _ in 0..bills.len() / 10 {
        let bill = &bills.choose(random).expect("there are bills").bill;
        let frame = corpora.written_procedural.choose(random).map_or("", String::as_str);
        lessons.push(lesson(&format!("{frame}, que {}", bill.summary), HAS_SUBJECT, 0.5));
        let words = excerpt([&bill.summary, &bill.keywords].choose(random).expect("there are two"), random);
        if most_topical(&words, lexicon) >= TOPICAL {
            lessons.extend([format!("{frame} sobre {words}"), words].map(|text| lesson(&text, HAS_SUBJECT, 1.0)));
        } else if is_empty_talk(&words) && words.split(' ').count() <= 3 {
            lessons.push(lesson(&words, PROCEDURAL, 0.3));
        }
        let phrases: Vec<&str> =
            bill.keywords.split([',', '.']).filter(|phrase| phrase.len() > 3 && !is_empty_talk(phrase)).collect();
        if let (Some(verb), Some(phrase)) = (bill.summary.split_whitespace().next(), phrases.choose(random)) {
            lessons.push(lesson(&format!("{verb} {phrase}"), HAS_SUBJECT, 0.1));
        }
        let talk = corpora.written_other.choose(random).map(|text| excerpt(text, random));
        lessons.extend(
            talk.filter(|talk| most_topical(talk, lexicon) < NOT_TOPICAL).map(|talk| lesson(&talk, NOT_A_BILL, 0.1)),
        );
        lessons.push(lesson(&gibberish(random), NOT_A_BILL, 0.3));
    }
    lessons
}

fn excerpt(text: &str, random: &mut impl Rng) -> String {
    let words: Vec<&str> = text.split_whitespace().collect();
    let first = random.random_range(0..words.len().max(1));
    words.into_iter().skip(first).take(random.random_range(1..=6)).collect::<Vec<_>>().join(" ")
}

/// Random keystrokes, or words that could be pronounced and mean nothing.
fn gibberish(random: &mut impl Rng) -> String {
    const STYLES: [[&str; 2]; 5] = [
        ["qwertyuiopasdfghjklzxcvbnm"; 2],
        ["asdfghjkl"; 2],
        ["bcdfglmnprstvz", "aeiou"],
        ["0123456789"; 2],
        ["0123456789", "abcdefxyz"],
    ];
    let style = STYLES.choose(random).expect("there are styles");
    let most_words = *[1, 3, 8, 30].choose(random).expect("there are sizes");
    let words = (0..random.random_range(1..=most_words)).map(|_| {
        let letters = 0..random.random_range(2..=9);
        letters
            .map(|place: usize| char::from(*style[place % 2].as_bytes().choose(random).expect("there are letters")))
            .collect::<String>()
    });
    words.collect::<Vec<_>>().join(" ")
}
