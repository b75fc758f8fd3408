//! The supervised objective: binary cross-entropy on sigmoids, or cross-entropy on a softmax.

use anyhow::Result;
use burn::tensor::Tensor;
use rand::Rng;
use temario_shared::network::matrix;

use super::balance::Balancer;
use super::batch::indicators;
use super::{Batch, Lessons, Objective, Validation, bucketed};
use crate::training::{Task, Trainable, TrainingRecipe, random};

impl Batch {
    pub fn loss(&self, model: &Trainable, task: Task, boosts: Option<&[f32]>) -> Tensor<1> {
        task.mean(self.parts(model, task, boosts).0)
    }

    /// The cross-entropy's parts, the logits and the true answers: `[bills, subjects]` each.
    pub(super) fn parts(
        &self,
        model: &Trainable,
        task: Task,
        boosts: Option<&[f32]>,
    ) -> (Tensor<2>, Tensor<2>, Tensor<2>) {
        let (logits, device) = (model.logits(&self.sequences), &model.compute.device);
        let [_, subjects] = logits.dims();
        let truth = indicators(self.targets.iter(), subjects, device);
        let boosts = boosts.map(|boosts| matrix(boosts.to_vec(), [1, subjects], device));
        (task.cross_entropy(logits.clone(), truth.clone(), boosts), logits, truth)
    }
}

pub struct FineTuning<'a> {
    pub(super) lessons: &'a Lessons<'a>,
    pub(super) recipe: &'a TrainingRecipe,
    pub(super) balancer: Balancer,
}

impl<'a> FineTuning<'a> {
    pub fn new(lessons: &'a Lessons, recipe: &'a TrainingRecipe) -> Self {
        Self { lessons, recipe, balancer: Balancer::new(lessons.plan) }
    }

    pub(super) fn batches(&self, random: &mut impl Rng) -> Vec<Batch> {
        let Lessons { plan, training, .. } = self.lessons;
        let bills = self.balancer.draw(random).into_iter();
        let examples =
            bills.map(|bill| (self.lessons.sequence(&training[bill], random), plan.training[bill].subjects.clone()));
        bucketed(examples.collect(), self.recipe.batch_size, random)
    }
}

impl Objective for FineTuning<'_> {
    type Batch = Batch;

    fn steps_per_epoch(&self) -> usize {
        self.balancer.bills_per_epoch().div_ceil(self.recipe.batch_size)
    }

    fn epoch(&self, epoch: usize) -> Result<Vec<Batch>> {
        Ok(self.batches(&mut random(self.recipe.seed, "epoch", epoch)))
    }

    fn examples_in(batch: &Batch) -> usize {
        batch.sequences.len()
    }

    fn loss(&self, model: &Trainable, batch: &Batch, _: f32) -> Tensor<1> {
        batch.loss(model, self.lessons.plan.task, self.balancer.boosts.as_deref())
    }

    fn validate(&self, model: &Trainable) -> Result<Option<Validation>> {
        self.lessons.validate(model, self.recipe.batch_size)
    }
}
