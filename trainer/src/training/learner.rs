//! The weights being trained, and one step of training them.

use std::collections::HashMap;

use anyhow::{Context, Result, ensure};
use burn::tensor::Tensor;
use temario_shared::network::{Config, Matrix, Network, Ops, Parameter, Pooling, WORD_EMBEDDINGS, matrix};

use super::TrainingRecipe;
use super::dropout::{Draws, Dropout, Dropping};
use super::optimizer::AdamW;
use crate::device::Compute;
use crate::progress::Progress;

/// How many texts go through the network at once when nothing is learned.
const READING_BATCH: usize = 32;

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

    fn words(&self, ops: &dyn Ops) -> Tensor<2> {
        ops.look_up(self.weight(WORD_EMBEDDINGS), ops.ids())
    }

    pub fn hidden_states(&self, ops: &dyn Ops) -> Tensor<2> {
        self.network.hidden_states(ops, self.words(ops))
    }

    /// What the head reads.
    pub fn pooled(&self, sequences: &[Vec<u32>]) -> Tensor<2> {
        let ops = self.ops(sequences);
        ops.pool(self.hidden_states(&*ops), self.config.pooling)
    }

    /// Each text's mean state after each layer: `[texts, layers × width]`.
    pub fn layer_means(&self, sequences: &[Vec<u32>]) -> Tensor<2> {
        let ops = self.ops(sequences);
        let layers = self.network.each_layer(&*ops, self.words(&*ops));
        let mean = |hidden| ops.pool(hidden, Pooling::MeanMax).narrow(1, 0, self.config.width);
        Tensor::cat(layers.map(mean).collect(), 1)
    }

    /// Each text's row of `answer`.
    pub fn for_each_text(
        &self,
        label: &str,
        sequences: Vec<Vec<u32>>,
        answer: fn(&Self, &[Vec<u32>]) -> Tensor<2>,
    ) -> Result<Vec<Vec<f32>>> {
        let (progress, mut answers) = (Progress::new(label, sequences.len() as u64), Vec::new());
        for batch in sequences.chunks(READING_BATCH) {
            let values = download(&answer(self, batch))?;
            answers.extend(values.chunks(values.len() / batch.len()).map(<[f32]>::to_vec));
            progress.advance(batch.len() as u64);
        }
        Ok(answers)
    }

    pub fn logits(&self, sequences: &[Vec<u32>]) -> Tensor<2> {
        let ops = self.ops(sequences);
        self.network.logits(&*ops, self.words(&*ops))
    }
}

/// Everything a run needs to go on exactly as it would have. Each list follows `parameters()`, and
/// the moments leave out a fixed word table.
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
    /// How many of the first weights stay as they are: the word table, or none.
    fixed: usize,
    optimizer: AdamW,
    dropout: Option<Dropout>,
}

impl Learner {
    pub fn new(config: &Config, weights: Vec<Vec<f32>>, recipe: &TrainingRecipe, compute: &Compute) -> Self {
        let fixed = usize::from(recipe.embedding_rate_factor == 0.0);
        let optimizer = AdamW::new(&parameters(config, weights.len())[fixed..], recipe, compute);
        let dropout =
            (recipe.dropout > 0.0).then(|| Dropout::new(recipe.dropout, config.width, recipe.seed, &compute.device));
        Self {
            config: config.clone(),
            compute: compute.clone(),
            weights: upload(config, weights, 0, compute),
            fixed,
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
        let leaf =
            |(index, weight): (usize, &Tensor<2>)| weight.clone().autodiff().set_require_grad(index >= self.fixed);
        let leaves: Vec<_> = self.weights.iter().enumerate().map(leaf).collect();
        let dropout = self.dropout.as_ref().map(|dropout| dropout.for_step(self.steps()));
        let loss = loss(&Trainable { dropout, ..Trainable::new(&self.config, &leaves, &self.compute) });
        let mut gradients = (loss.clone() * self.optimizer.loss_scale.clone()).backward();
        let of_leaf = |(leaf, weight): (&Tensor<2>, &Tensor<2>)| {
            leaf.grad_remove(&mut gradients).unwrap_or_else(|| weight.zeros_like())
        };
        (loss.inner(), leaves.iter().zip(&self.weights).skip(self.fixed).map(of_leaf).collect())
    }

    /// Returns the loss still on its device: reading it would make the host wait for a GPU.
    pub fn step(&mut self, learning_rate: f64, loss: impl FnOnce(&Trainable) -> Tensor<1>) -> Tensor<1> {
        let (loss, gradients) = self.gradients(loss);
        self.optimizer.step(&mut self.weights[self.fixed..], gradients, learning_rate);
        loss
    }

    pub fn weights(&self) -> Result<Vec<Vec<f32>>> {
        let weights: Vec<Vec<f32>> = self.weights.iter().map(download).collect::<Result<_>>()?;
        let is_finite = weights.iter().flatten().all(|value| value.is_finite());
        ensure!(is_finite, "the weights are no longer numbers; lower learning_rate");
        Ok(weights)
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

    pub fn restore(&mut self, state: State) -> Result<()> {
        let fits = |values: &[Vec<f32>], first: usize| {
            values.iter().map(Vec::len).eq(self.weights[first..].iter().map(|weight| weight.shape().num_elements()))
        };
        ensure!(
            fits(&state.weights, 0)
                && fits(&state.first_moments, self.fixed)
                && fits(&state.second_moments, self.fixed),
            "the checkpoint does not fit this network (--restart discards it)"
        );
        let upload = |values, first| upload(&self.config, values, first, &self.compute);
        self.weights = upload(state.weights, 0);
        self.optimizer.steps = state.steps;
        self.optimizer.first_moments = upload(state.first_moments, self.fixed);
        self.optimizer.second_moments = upload(state.second_moments, self.fixed);
        if self.compute.needs_loss_scale() {
            self.optimizer.loss_scale = Tensor::full([1], state.loss_scale, &self.compute.device);
        }
        Ok(())
    }
}

fn upload(config: &Config, values: Vec<Vec<f32>>, first: usize, compute: &Compute) -> Vec<Tensor<2>> {
    parameters(config, first + values.len())[first..]
        .iter()
        .zip(values)
        .map(|(parameter, values)| matrix(values, parameter.shape, &compute.device))
        .collect()
}

pub fn download<const D: usize>(tensor: &Tensor<D>) -> Result<Vec<f32>> {
    tensor.try_to_vec_as().context("the device failed; if it ran out of memory, lower batch_size")
}
