//! The training loop. What it minimizes is the objective's business.

use std::fmt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::sync_channel;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use burn::tensor::Tensor;

use super::checkpoint::{Best, Checkpoints};
use super::learner::download;
use super::{Learner, Trainable, TrainingRecipe};
use crate::progress::Progress;

/// Losses are read back together after this many steps, so a GPU is rarely waited for.
const STEPS_PER_REPORT: usize = 25;
const BATCHES_AHEAD: usize = 64;

pub trait Objective: Sync {
    type Batch: Send;

    fn steps_per_epoch(&self) -> usize;

    /// An epoch's batches, which must follow from the seed and `epoch` alone.
    fn epoch(&self, epoch: usize) -> Vec<Self::Batch>;

    fn examples_in(batch: &Self::Batch) -> usize;

    fn loss(&self, model: &Trainable, batch: &Self::Batch) -> Tensor<1>;

    /// `None` if there is no validation data.
    fn validate(&self, model: &Trainable) -> Result<Option<Validation>>;
}

pub struct Validation {
    pub measure: &'static str,
    /// From 0 to 1; higher is better.
    pub score: f64,
}

#[derive(Debug)]
pub struct Interrupted {
    steps: usize,
}

impl fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Stopped and saved after step {}. Run the same command to resume.", self.steps)
    }
}

impl std::error::Error for Interrupted {}

/// Linear warm-up, then linear decay. `step` counts from 0.
fn learning_rate(recipe: &TrainingRecipe, step: usize, steps: usize) -> f64 {
    let warmup = (recipe.warmup_share * steps as f64).round() as usize;
    let share =
        if step < warmup { (step + 1) as f64 / warmup as f64 } else { (steps - step) as f64 / (steps - warmup) as f64 };
    recipe.learning_rate * share
}

/// Trains from the checkpoint, if there is one, and returns the best epoch's weights.
pub fn run<O: Objective>(
    objective: &O,
    mut learner: Learner,
    recipe: &TrainingRecipe,
    checkpoints: &Checkpoints,
    stop: &AtomicBool,
) -> Result<Best> {
    let per_epoch = objective.steps_per_epoch();
    let steps = per_epoch.saturating_mul(recipe.epochs).min(recipe.max_steps.unwrap_or(usize::MAX));
    let mut best = None;
    if let Some(saved) = checkpoints.load()? {
        learner.restore(saved.state);
        best = saved.best;
        eprintln!("Resuming after step {} of {steps}", learner.steps());
    }
    let first = learner.steps();
    let progress = Progress::resumed("Training", steps as u64, first as u64);
    let (mut meter, mut last_saved) = (Meter::new(), Instant::now());

    std::thread::scope(|scope| {
        let (sender, batches) = sync_channel(BATCHES_AHEAD);
        scope.spawn(move || {
            let remaining = (first / per_epoch..).flat_map(|epoch| objective.epoch(epoch)).skip(first % per_epoch);
            remaining.take(steps - first).try_for_each(|batch| sender.send(batch)).is_ok()
        });
        for batch in batches {
            let rate = learning_rate(recipe, learner.steps(), steps);
            meter.record(learner.step(rate, |model| objective.loss(model, &batch)), O::examples_in(&batch));
            let done = learner.steps();
            let ends_epoch = done.is_multiple_of(per_epoch) || done == steps;
            if ends_epoch || done.is_multiple_of(STEPS_PER_REPORT) {
                progress.set_detail(format!("step {done}/{steps}, {}", meter.report()?));
            }
            progress.advance(1);
            if ends_epoch {
                let summary = format!("Epoch {}: {}", done.div_ceil(per_epoch), meter.epoch_report());
                progress.suspend(|| finish_epoch(objective, &learner, &summary, &mut best))?;
                meter = Meter::new();
            }
            let stopping = stop.load(Ordering::Relaxed);
            if stopping || last_saved.elapsed() >= checkpoints.interval {
                checkpoints.save(&learner.state()?, best.as_ref())?;
                last_saved = Instant::now();
            }
            if stopping {
                return Err(Interrupted { steps: done }.into());
            }
        }
        best.context("the checkpoint holds no finished epoch")
    })
}

fn finish_epoch(objective: &impl Objective, learner: &Learner, summary: &str, best: &mut Option<Best>) -> Result<()> {
    let validation = objective.validate(&learner.frozen())?;
    match &validation {
        Some(Validation { measure, score }) => eprintln!("{summary}, validation {measure} {:.2}", 100.0 * score),
        None => eprintln!("{summary}"),
    }
    let score = validation.map(|validation| validation.score);
    if best.as_ref().is_none_or(|best| score >= best.score) {
        *best = Some(Best { score, weights: learner.weights()? });
    }
    Ok(())
}

/// Loss and speed since the epoch, or this run, began.
struct Meter {
    unread: Vec<Tensor<1>>,
    losses: Vec<f32>,
    examples: usize,
    started: Instant,
}

impl Meter {
    fn new() -> Self {
        Self { unread: Vec::new(), losses: Vec::new(), examples: 0, started: Instant::now() }
    }

    fn record(&mut self, loss: Tensor<1>, examples: usize) {
        self.unread.push(loss);
        self.examples += examples;
    }

    fn report(&mut self) -> Result<String> {
        let recent = download(&Tensor::cat(std::mem::take(&mut self.unread), 0))?;
        ensure!(
            recent.iter().all(|loss| loss.is_finite()),
            "the loss is no longer a number; lower learning_rate, or set precision = \"f32\""
        );
        self.losses.extend(&recent);
        Ok(self.describe(&recent))
    }

    fn epoch_report(&self) -> String {
        self.describe(&self.losses)
    }

    fn describe(&self, losses: &[f32]) -> String {
        let seconds = self.started.elapsed().max(Duration::from_micros(1)).as_secs_f64();
        format!(
            "loss {:.4}, {:.0} samples/s",
            losses.iter().sum::<f32>() / losses.len() as f32,
            self.examples as f64 / seconds
        )
    }
}
