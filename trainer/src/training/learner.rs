//! The weights being trained, and one step of training them.

use std::collections::HashMap;

use anyhow::{Context, Result};
use burn::tensor::Tensor;
use temario_shared::network::{Config, Matrix, Network, Ops, Parameter, WORD_EMBEDDINGS, look_up, matrix};

use super::TrainingRecipe;
use super::dropout::{Draws, Dropout, Dropping};
use super::optimizer::AdamW;
use crate::device::Compute;

/// The network's parameters, then the language head's. A learner has those it was given weights for.
fn parameters(config: &Config, weights: usize) -> Vec<Parameter> {
    config.parameters().into_iter().chain(config.language_head()).take(weights).collect()
}

/// The network over f32 weights, as an objective sees it.
pub struct Trainable<'a> {
    pub compute: &'a Compute,
    pub config: &'a Config,
    network: Network,
    weights: HashMap<String, Tensor<2>>,
    dropout: Option<Draws>,
}

impl<'a> Trainable<'a> {
    pub fn new(config: &'a Config, weights: &[Tensor<2>], compute: &'a Compute) -> Self {
        let names = parameters(config, weights.len()).into_iter().map(|parameter| parameter.name);
        Self::named(config, names.zip(weights.iter().cloned()).collect(), compute)
    }

    fn named(config: &'a Config, weights: HashMap<String, Tensor<2>>, compute: &'a Compute) -> Self {
        let matrices = weights.iter().map(|(name, weight)| (name.clone(), Matrix::Float(weight.clone())));
        Self { compute, config, network: Network::new(config, matrices.collect()), weights, dropout: None }
    }

    /// The same network, with no gradients and no dropout.
    pub fn frozen(&self) -> Self {
        let weights = self.weights.iter().map(|(name, weight)| (name.clone(), weight.clone().inner()));
        Self::named(self.config, weights.collect(), self.compute)
    }

    pub fn weight(&self, name: &str) -> Tensor<2> {
        self.weights[name].clone()
    }

    pub fn ops(&self, sequences: &[Vec<u32>]) -> Box<dyn Ops + '_> {
        let ops = self.compute.batch(sequences);
        match &self.dropout {
            Some(draws) => Box::new(Dropping(ops, draws)),
            None => ops,
        }
    }

    pub fn hidden_states(&self, ops: &dyn Ops) -> Tensor<2> {
        self.network.hidden_states(ops, look_up(self.weight(WORD_EMBEDDINGS), ops.ids()))
    }

    pub fn logits(&self, sequences: &[Vec<u32>]) -> Tensor<2> {
        let ops = self.ops(sequences);
        self.network.logits(&*ops, look_up(self.weight(WORD_EMBEDDINGS), ops.ids()))
    }
}

/// Everything a run needs to go on exactly as it would have. Each list follows `parameters()`.
pub struct State {
    pub steps: usize,
    pub loss_scale: f32,
    pub weights: Vec<Vec<f32>>,
    pub first_moments: Vec<Vec<f32>>,
    pub second_moments: Vec<Vec<f32>>,
}

pub struct Learner {
    config: Config,
    compute: Compute,
    weights: Vec<Tensor<2>>,
    optimizer: AdamW,
    dropout: Option<Dropout>,
}

impl Learner {
    pub fn new(config: &Config, weights: Vec<Vec<f32>>, recipe: &TrainingRecipe, compute: &Compute) -> Self {
        let optimizer = AdamW::new(&parameters(config, weights.len()), recipe, compute);
        let dropout =
            (recipe.dropout > 0.0).then(|| Dropout::new(recipe.dropout, config.width, recipe.seed, &compute.device));
        Self {
            config: config.clone(),
            compute: compute.clone(),
            weights: upload(config, weights, compute),
            optimizer,
            dropout,
        }
    }

    pub fn steps(&self) -> usize {
        self.optimizer.steps
    }

    /// The network without gradients.
    pub fn frozen(&self) -> Trainable<'_> {
        Trainable::new(&self.config, &self.weights, &self.compute)
    }

    /// The loss, and the gradients of the loss times the optimizer's loss scale.
    pub fn gradients(&self, loss: impl FnOnce(&Trainable) -> Tensor<1>) -> (Tensor<1>, Vec<Tensor<2>>) {
        let leaves: Vec<_> = self.weights.iter().map(|weight| weight.clone().autodiff().require_grad()).collect();
        let dropout = self.dropout.as_ref().map(|dropout| dropout.for_step(self.steps()));
        let loss = loss(&Trainable { dropout, ..Trainable::new(&self.config, &leaves, &self.compute) });
        let mut gradients = (loss.clone() * self.optimizer.loss_scale.clone()).backward();
        let of_leaf = |(leaf, weight): (&Tensor<2>, &Tensor<2>)| {
            leaf.grad_remove(&mut gradients).unwrap_or_else(|| weight.zeros_like())
        };
        (loss.inner(), leaves.iter().zip(&self.weights).map(of_leaf).collect())
    }

    /// Returns the loss still on its device: reading it would make the host wait for a GPU.
    pub fn step(&mut self, learning_rate: f64, loss: impl FnOnce(&Trainable) -> Tensor<1>) -> Tensor<1> {
        let (loss, gradients) = self.gradients(loss);
        self.optimizer.step(&mut self.weights, gradients, learning_rate);
        loss
    }

    pub fn weights(&self) -> Result<Vec<Vec<f32>>> {
        self.weights.iter().map(download).collect()
    }

    pub fn state(&self) -> Result<State> {
        let optimizer = &self.optimizer;
        Ok(State {
            steps: optimizer.steps,
            loss_scale: download(&optimizer.loss_scale)?[0],
            weights: self.weights()?,
            first_moments: optimizer.first_moments.iter().map(download).collect::<Result<_>>()?,
            second_moments: optimizer.second_moments.iter().map(download).collect::<Result<_>>()?,
        })
    }

    pub fn restore(&mut self, state: State) {
        let upload = |values| upload(&self.config, values, &self.compute);
        self.weights = upload(state.weights);
        self.optimizer.steps = state.steps;
        self.optimizer.first_moments = upload(state.first_moments);
        self.optimizer.second_moments = upload(state.second_moments);
        if self.compute.needs_loss_scale() {
            self.optimizer.loss_scale = Tensor::full([1], state.loss_scale, &self.compute.device);
        }
    }
}

fn upload(config: &Config, values: Vec<Vec<f32>>, compute: &Compute) -> Vec<Tensor<2>> {
    parameters(config, values.len())
        .iter()
        .zip(values)
        .map(|(parameter, values)| matrix(values, parameter.shape, &compute.device))
        .collect()
}

pub fn download<const D: usize>(tensor: &Tensor<D>) -> Result<Vec<f32>> {
    tensor.try_to_vec_as().context("the device failed; if it ran out of memory, lower batch_size")
}
