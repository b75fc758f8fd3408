//! Runs a recipe's stages in order. Each starts from the weights that the one before left.

use std::cell::LazyCell;

use anyhow::Result;
use serde::Serialize;
use temario_shared::model::Model;

use super::assemble::{assemble, set_probes};
use super::checkpoint::{Best, Store};
use super::objectives::{Distillation, FineTuning, Lessons, MaskedLm, Objective, Uda};
use super::run::{Stage, run};
use super::sparse::{train_gate, train_ngrams};
use super::{Job, Learner, Recipe, TrainingRecipe, continuing, fingerprint, teachers};
use crate::device::Compute;
use crate::encoder::Folder;

pub struct Pipeline<'a> {
    job: &'a Job,
    compute: Compute,
    store: &'a Store,
    best: Best,
    /// Of everything that led to `best`.
    fingerprint: String,
}

/// The best epoch depends on how subjects are chosen.
fn choice(recipe: &Recipe) -> (Option<f32>, bool) {
    (recipe.decision.threshold, recipe.decision.at_least_one)
}

impl<'a> Pipeline<'a> {
    pub fn new(job: &'a Job, compute: &Compute, store: &'a Store) -> Result<Self> {
        let compute = compute.clone().with_precision(job.plan.recipe.training.precision)?;
        eprintln!("Device: {compute}");
        let best = Best { score: None, weights: job.starting_weights() };
        Ok(Self { job, compute, store, best, fingerprint: job.fingerprint() })
    }

    /// Only the adaptation stage, which keeps its language head.
    pub fn adapt(&mut self) -> Result<()> {
        self.adapt_on(&Lessons::new(&self.job.plan)?)
    }

    fn adapt_on(&mut self, lessons: &Lessons) -> Result<()> {
        let plan = lessons.plan;
        let Some(adaptation) = &plan.recipe.adaptation else { return Ok(()) };
        let schedule = adaptation.schedule.over(&plan.recipe.training);
        let objective = MaskedLm::new(lessons, &schedule)?;
        if let Some(before) = objective.validate(&self.learner(&schedule).frozen())? {
            eprintln!("Before adaptation: {}", before.description);
        }
        self.run("Adaptation", &objective, &schedule, &plan.corpora.adaptation)
    }

    fn fine_tune(&mut self, lessons: &Lessons) -> Result<()> {
        let recipe = &lessons.plan.recipe;
        if recipe.training.epochs == 0 {
            return Ok(());
        }
        self.run("Fine-tuning", &FineTuning::new(lessons, &recipe.training), &recipe.training, &choice(recipe))
    }

    /// For a job that `continuing::prepare` made of `base`.
    pub fn train_on_from(&mut self, base: &Model) -> Result<Model> {
        self.fine_tune(&Lessons::new(&self.job.plan)?)?;
        continuing::assemble(base, &self.job.plan, &self.best)
    }

    pub fn train(&mut self) -> Result<Model> {
        let plan = &self.job.plan;
        let (recipe, lessons) = (&plan.recipe, Lessons::new(plan)?);
        self.adapt_on(&lessons)?;
        self.best.weights.truncate(plan.network.parameters().len());
        self.fine_tune(&lessons)?;
        if let Some(uda) = &recipe.uda {
            let schedule = uda.schedule.over(&recipe.training);
            self.run("UDA", &Uda::new(&lessons, &schedule, uda), &schedule, &(choice(recipe), uda, &plan.corpora.uda))?;
        }
        let ngrams = LazyCell::new(|| train_ngrams(plan, &recipe.ngrams, &plan.training));
        if let Some(distillation) = &recipe.distillation {
            let files: Vec<_> = self.job.teachers.iter().map(|teacher| fingerprint(&teacher.to_bytes())).collect();
            let asked = (&distillation.teachers, files, distillation.label_share == 1.0, &plan.corpora.distillation);
            let stage = self.enter("Teachers", &(asked, &recipe.ngrams, &recipe.decision));
            let taught = self.store.finish(&stage, || {
                let logits = teachers::consult(self.job, distillation, &self.best, &ngrams, &self.compute.engine())?;
                Ok(Best { score: None, weights: vec![logits] })
            })?;
            let schedule = distillation.schedule.over(&recipe.training);
            let objective = Distillation::new(&lessons, &schedule, distillation, taught.weights.concat())?;
            let earlier = self.best.weights.clone();
            self.run("Distillation", &objective, &schedule, distillation)?;
            self.average_with(&earlier, &objective, &schedule)?;
        }
        let own = recipe.finishing.ngrams.as_ref();
        let ngrams = own.map_or_else(|| ngrams.clone(), |own| train_ngrams(plan, own, &plan.training));
        let gate = train_gate(plan);
        eprintln!("Quantizing and calibrating");
        let mut model = assemble(plan, &self.best, ngrams, gate)?;
        if recipe.finishing.refit_ngrams {
            model.ngrams =
                train_ngrams(plan, own.unwrap_or(&recipe.ngrams), &[&plan.training[..], &plan.validation].concat());
            set_probes(&mut model, &recipe.model.probes)?;
        }
        Ok(model)
    }

    fn average_with(
        &mut self,
        earlier: &[Vec<f32>],
        objective: &impl Objective,
        schedule: &TrainingRecipe,
    ) -> Result<()> {
        let share = self.job.plan.recipe.finishing.earlier_share;
        if share > 0.0 {
            let pairs = self.best.weights.iter_mut().flatten().zip(earlier.iter().flatten());
            pairs.for_each(|(weight, earlier)| *weight += share * (earlier - *weight));
            self.best.score = objective.validate(&self.learner(schedule).frozen())?.map(|validation| validation.score);
        }
        Ok(())
    }

    /// The encoder as it now is, unquantized.
    pub fn encoder(&self) -> Folder<'_> {
        let plan = &self.job.plan;
        Folder {
            network: &plan.network,
            tokenizer: &plan.hub_tokenizer,
            weights: plan.parameters().into_iter().zip(&self.best.weights).collect(),
        }
    }

    fn learner(&self, schedule: &TrainingRecipe) -> Learner {
        Learner::new(&self.job.plan.network, self.best.weights.clone(), schedule, &self.compute)
    }

    /// Takes a stage's `inputs` into the fingerprint, and returns the name of its result.
    fn enter(&mut self, name: &str, inputs: &impl Serialize) -> String {
        self.fingerprint = fingerprint(&(&self.fingerprint, name, inputs));
        format!("{}-{:.24}", name.to_lowercase(), self.fingerprint)
    }

    fn run(
        &mut self,
        name: &str,
        objective: &impl Objective,
        schedule: &TrainingRecipe,
        inputs: &impl Serialize,
    ) -> Result<()> {
        let id = self.enter(name, &(schedule, inputs));
        let stage = Stage { name, id: &id, schedule, store: self.store };
        self.best = self.store.finish(&id, || run(objective, self.learner(schedule), &stage))?;
        Ok(())
    }
}
