//! Runs a recipe's stages in order. Each starts from the weights that the one before left.

use std::cell::LazyCell;

use anyhow::Result;
use serde::Serialize;
use temario_shared::bill::Bill;
use temario_shared::model::Model;
use temario_shared::reader::Reader;

use super::assemble::{assemble, compressed, set_probes};
use super::checkpoint::{Best, Store};
use super::head::fit_head;
use super::objectives::{Distillation, FineTuning, Lessons, MaskedLm, Objective, Uda};
use super::run::{Stage, run};
use super::sparse::{Meanings, train_gate, train_ngrams};
use super::{Job, Learner, Recipe, TeacherSource, Trainable, TrainingRecipe, continuing, fingerprint, teachers};
use crate::device::Compute;
use crate::encoder::Folder;
use crate::files::AtomicFile;
use crate::inference::load_model;
use crate::scoring::intervals::Intervals;

pub struct Pipeline<'a> {
    job: &'a Job,
    compute: Compute,
    store: &'a Store,
    best: Best,
    /// Of everything that led to `best`.
    fingerprint: String,
    /// The validation bills' scores, once there is a model.
    pub held_out: Option<Intervals>,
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
        Ok(Self { job, compute, store, best, fingerprint: job.fingerprint(), held_out: None })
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

    fn start_head(&mut self, lessons: &Lessons) -> Result<()> {
        let training = &lessons.plan.recipe.training;
        let Some(cost) = training.head_cost else { return Ok(()) };
        let stage = self.enter("Head", &(cost, training.precision));
        let head = self.store.finish(&stage, || {
            Ok(Best { score: None, weights: fit_head(lessons, &self.learner(training).frozen(), cost)?.into() })
        })?;
        self.best.weights.truncate(self.best.weights.len() - head.weights.len());
        self.best.weights.extend(head.weights);
        Ok(())
    }

    /// Few labels are too precious to leave some only for validation.
    fn refit(&mut self, model: &mut Model, meanings: &Meanings) -> Result<()> {
        let recipe @ Recipe { training, finishing, .. } = &self.job.plan.recipe;
        let epochs = finishing.refit_epochs.filter(|_| !self.job.plan.validation.is_empty());
        if epochs.is_none() && !finishing.refit_ngrams {
            return Ok(());
        }
        let whole = self.job.plan.holding_none_out();
        if let Some(epochs) = epochs {
            let schedule = TrainingRecipe { epochs, learning_rate: training.learning_rate / 2.0, ..training.clone() };
            self.run(
                "Refitting",
                &FineTuning::new(&Lessons::new(&whole)?, &schedule),
                &schedule,
                &finishing.earlier_share,
            )?;
            model.weights = compressed(&whole, &self.best)?;
        }
        if finishing.refit_ngrams {
            let settings = finishing.ngrams.as_ref().unwrap_or(&recipe.ngrams);
            model.ngrams = train_ngrams(&self.job.plan, settings, &whole.training, meanings);
        }
        set_probes(model, &recipe.model.probes)
    }

    /// Each bill's mean state after each layer of the encoder as it now is.
    pub fn layer_means(&self, bills: &[Bill]) -> Result<Vec<Vec<f32>>> {
        let plan = &self.job.plan;
        let reader = Reader::new(plan.reading.clone(), &plan.tokenizer)?;
        let sequences = bills.iter().map(|bill| reader.sequence(bill)).collect::<Result<_, _>>()?;
        self.learner(&plan.recipe.training).frozen().for_each_text("Encoding", sequences, Trainable::layer_means)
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
        self.start_head(&lessons)?;
        self.fine_tune(&lessons)?;
        if let Some(uda) = &recipe.uda {
            let schedule = uda.schedule.over(&recipe.training);
            self.run("UDA", &Uda::new(&lessons, &schedule, uda), &schedule, &(choice(recipe), uda, &plan.corpora.uda))?;
        }
        let meanings = Meanings::learn(plan);
        let ngrams = LazyCell::new(|| train_ngrams(plan, &recipe.ngrams, &plan.training, &meanings));
        if let Some(distillation) = &recipe.distillation {
            let models = self.job.teachers.iter().map(|teacher| self.trained(teacher)).collect::<Result<Vec<_>>>()?;
            let files: Vec<_> = models.iter().map(|teacher| fingerprint(&teacher.to_bytes())).collect();
            let asked = (&distillation.teachers, files, distillation.label_share == 1.0, &plan.corpora.distillation);
            let stage = self.enter(
                "Teachers",
                &(asked, &recipe.ngrams, &recipe.decision, (&recipe.word_vectors, &plan.corpora.word_vectors)),
            );
            let taught = self.store.finish(&stage, || {
                let logits =
                    teachers::consult(plan, &models, distillation, &self.best, &ngrams, &self.compute.engine())?;
                Ok(Best { score: None, weights: vec![logits] })
            })?;
            let schedule = distillation.schedule.over(&recipe.training);
            let objective = Distillation::new(&lessons, &schedule, distillation, taught.weights.concat())?;
            let earlier = self.best.weights.clone();
            self.run("Distillation", &objective, &schedule, distillation)?;
            self.average_with(&earlier, &objective, &schedule)?;
        }
        let own = recipe.finishing.ngrams.as_ref();
        let ngrams = own.map_or_else(|| ngrams.clone(), |own| train_ngrams(plan, own, &plan.training, &meanings));
        let gate = train_gate(plan);
        eprintln!("Quantizing and calibrating");
        let (mut model, held_out) = assemble(plan, &self.best, ngrams, gate, &self.compute.engine())?;
        self.held_out = held_out;
        self.refit(&mut model, &meanings)?;
        Ok(model)
    }

    /// A teacher that is trained here is kept with the finished stages.
    fn trained(&self, teacher: &TeacherSource) -> Result<Model> {
        let job = match teacher {
            TeacherSource::Trained(model) => return Ok(Model::clone(model)),
            TeacherSource::Untrained(job) => job,
        };
        let saved = self.store.path(&format!("teacher-{:.24}", fingerprint(&(job.fingerprint(), &job.plan))));
        if !saved.exists() {
            eprintln!("Training the teacher {}", job.plan.recipe.encoder.name);
            let model = Pipeline::new(job, &self.compute, self.store)?.train()?;
            AtomicFile::create(&saved)?.commit_bytes(&model.to_bytes())?;
        }
        load_model(Some(&saved))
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
