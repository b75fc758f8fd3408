//! The supervised objective: binary cross-entropy on sigmoids, or cross-entropy on a softmax.

use anyhow::Result;
use burn::tensor::Tensor;
use burn::tensor::activation::{log_sigmoid, log_softmax};
use rand::seq::SliceRandom;
use rand::{Rng, RngExt};
use temario_shared::decision::Decision;
use temario_shared::network::matrix;
use temario_shared::reader::Fields;

use super::job::{Example, Plan};
use super::learner::download;
use super::run::{Objective, Validation};
use super::{Task, Trainable, random};
use crate::metrics::{self, Outcome, Scores};
use crate::progress::Progress;

/// Lengths are sorted within this many batches: enough to pad little, few enough to stay shuffled.
const BATCHES_PER_BUCKET: usize = 50;
/// How often type or year is hidden on its own, as when a user gives only the other.
const LONE_FIELD_SHARE: f64 = 0.1;

#[derive(Default)]
pub struct Batch {
    pub sequences: Vec<Vec<u32>>,
    pub subjects: Vec<Vec<usize>>,
}

impl Batch {
    /// The mean over bills and, for multi-label data, over subjects.
    pub fn loss(&self, model: &Trainable, task: Task) -> Tensor<1> {
        let logits = model.logits(&*model.compute.batch(&self.sequences));
        let [bills, subjects] = logits.dims();
        let targets =
            self.subjects.iter().flat_map(|own| (0..subjects).map(|subject| f32::from(own.contains(&subject))));
        let targets = matrix(targets.collect(), [bills, subjects], &model.compute.device);
        if task == Task::SingleLabel {
            -(log_softmax(logits, 1) * targets).sum() / bills as f32
        } else {
            (logits.clone() - logits.clone() * targets - log_sigmoid(logits)).mean()
        }
    }
}

/// Shuffled batches of examples with similar lengths.
pub fn bucketed(mut examples: Vec<(Vec<u32>, Vec<usize>)>, batch_size: usize, random: &mut impl Rng) -> Vec<Batch> {
    examples.shuffle(random);
    for bucket in examples.chunks_mut(batch_size.saturating_mul(BATCHES_PER_BUCKET)) {
        bucket.sort_by_key(|(sequence, _)| sequence.len());
    }
    let batch = |examples: &mut [_]| {
        let (sequences, subjects) = examples.iter_mut().map(std::mem::take).unzip();
        Batch { sequences, subjects }
    };
    let mut batches: Vec<Batch> = examples.chunks_mut(batch_size).map(batch).collect();
    batches.shuffle(random);
    batches
}

pub struct FineTuning<'a>(pub &'a Plan);

impl FineTuning<'_> {
    /// Hiding fields at random is what lets one model do well with or without them.
    fn sequence(&self, example: &Example, random: &mut impl Rng) -> Vec<u32> {
        let shares = &self.0.recipe.reading;
        let context = random.random_bool(shares.type_and_year_share);
        let shown = Fields {
            kind: context && !random.random_bool(LONE_FIELD_SHARE),
            year: context && !random.random_bool(LONE_FIELD_SHARE),
            keywords: random.random_bool(shares.keywords_share),
        };
        self.0.reading.sequence(&example.bill, shown)
    }

    /// The validation bills, with fields hidden as often as in training and the same way each time.
    pub fn validation_sequences(&self) -> Vec<Vec<u32>> {
        let mut random = random(self.0.recipe.training.seed, "validation fields", 0);
        self.0.validation.iter().map(|example| self.sequence(example, &mut random)).collect()
    }

    pub fn decision(&self, threshold: f32) -> Decision {
        match self.0.task {
            Task::SingleLabel => Decision::SingleLabel,
            _ => Decision::MultiLabel { thresholds: vec![threshold; self.0.subjects.len()] },
        }
    }

    /// Scores one answer for each validation bill.
    pub fn score(&self, answers: &[Vec<f32>], decision: &Decision) -> Scores {
        let outcome = |(example, probabilities): (&Example, &Vec<f32>)| Outcome {
            truth: example.subjects.clone(),
            chosen: decision.choose(probabilities),
            probabilities: probabilities.clone(),
        };
        let outcomes: Vec<Outcome> = self.0.validation.iter().zip(answers).map(outcome).collect();
        metrics::score(&outcomes, self.0.subjects.iter().enumerate())
    }

    /// The one threshold with the best weighted F1, and that F1. Ties go to the one nearest 0.5.
    pub fn best_decision(&self, answers: &[Vec<f32>]) -> (Decision, f64) {
        let decisions = (6..=20).map(|fortieths| self.decision(fortieths as f32 / 40.0));
        let scored = decisions.map(|decision| (self.score(answers, &decision).f1_weighted, decision));
        let (f1, decision) = scored.max_by(|a, b| a.0.total_cmp(&b.0)).expect("there are thresholds to try");
        (decision, f1)
    }
}

impl Objective for FineTuning<'_> {
    type Batch = Batch;

    fn steps_per_epoch(&self) -> usize {
        self.0.training.len().div_ceil(self.0.recipe.training.batch_size)
    }

    fn epoch(&self, epoch: usize) -> Vec<Batch> {
        let recipe = &self.0.recipe.training;
        let mut random = random(recipe.seed, "epoch", epoch);
        let examples =
            self.0.training.iter().map(|example| (self.sequence(example, &mut random), example.subjects.clone()));
        bucketed(examples.collect(), recipe.batch_size, &mut random)
    }

    fn examples_in(batch: &Batch) -> usize {
        batch.sequences.len()
    }

    fn loss(&self, model: &Trainable, batch: &Batch) -> Tensor<1> {
        batch.loss(model, self.0.task)
    }

    fn validate(&self, model: &Trainable) -> Result<Option<Validation>> {
        let mut sequences: Vec<_> = self.validation_sequences().into_iter().enumerate().collect();
        if sequences.is_empty() {
            return Ok(None);
        }
        sequences.sort_by_key(|(_, sequence)| sequence.len());
        let progress = Progress::new("Validating", sequences.len() as u64);
        let (decision, batch_size) = (self.decision(0.5), self.0.recipe.training.batch_size.min(self.0.training.len()));
        let mut answers = vec![Vec::new(); sequences.len()];
        for batch in sequences.chunks(batch_size) {
            // Filling the last batch spares a GPU a new shape.
            let texts: Vec<_> = batch.iter().cycle().take(batch_size).map(|(_, sequence)| sequence.clone()).collect();
            let logits = download(&model.logits(&*model.compute.batch(&texts)))?;
            for ((index, _), logits) in batch.iter().zip(logits.chunks(self.0.subjects.len())) {
                answers[*index] = decision.probabilities(logits);
            }
            progress.advance(batch.len() as u64);
        }
        Ok(Some(Validation { measure: "weighted F1", score: self.best_decision(&answers).1 }))
    }
}
