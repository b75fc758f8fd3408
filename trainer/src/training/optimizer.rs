//! AdamW as PyTorch defines it, with clipping by the global norm and loss scaling for f16.

use burn::tensor::Tensor;
use rayon::prelude::*;
use temario_gpu::optimizer::{Update, squared_norm};
use temario_shared::network::cpu::{Buffer, dot, vectorized};
use temario_shared::network::{LANGUAGE_HEAD, Parameter, WORD_EMBEDDINGS};

use super::TrainingRecipe;
use crate::device::Compute;

const BETA_1: f32 = 0.9;
const BETA_2: f32 = 0.999;
const EPSILON: f32 = 1e-8;
/// Added to the norm when clipping.
const NORM_EPSILON: f32 = 1e-6;
const FIRST_LOSS_SCALE: f32 = 16_384.0;
/// Doubles the loss scale over about a thousand steps without overflow.
const LOSS_SCALE_GROWTH: f32 = 1.0007;
/// Values a thread takes at once. It is fixed, so sums do not depend on the number of cores.
const CHUNK: usize = 1 << 15;

pub struct AdamW {
    pub steps: usize,
    pub first_moments: Vec<Tensor<2>>,
    pub second_moments: Vec<Tensor<2>>,
    /// Lifts small gradients into f16's range; 1 in f32. It lives on the device, so that an
    /// overflow is handled with no read-back.
    pub loss_scale: Tensor<1>,
    groups: Vec<Group>,
    max_norm: f32,
    compute: Compute,
}

struct Group {
    rate_factor: f64,
    weight_decay: f64,
}

impl AdamW {
    pub fn new(parameters: &[Parameter], recipe: &TrainingRecipe, compute: &Compute) -> Self {
        let zeros = || parameters.iter().map(|parameter| Tensor::zeros(parameter.shape, &compute.device)).collect();
        let group = |parameter: &Parameter| Group {
            rate_factor: match parameter.name.as_str() {
                WORD_EMBEDDINGS => recipe.embedding_rate_factor,
                _ if parameter.is_classifier() || parameter.name.starts_with(LANGUAGE_HEAD) => recipe.head_rate_factor,
                _ => 1.0,
            },
            weight_decay: if parameter.is_vector() { 0.0 } else { recipe.weight_decay },
        };
        Self {
            steps: 0,
            first_moments: zeros(),
            second_moments: zeros(),
            loss_scale: Tensor::full(
                [1],
                if compute.needs_loss_scale() { FIRST_LOSS_SCALE } else { 1.0 },
                &compute.device,
            ),
            groups: parameters.iter().map(group).collect(),
            max_norm: recipe.max_gradient_norm as f32,
            compute: compute.clone(),
        }
    }

    pub fn step(&mut self, weights: &mut [Tensor<2>], gradients: Vec<Tensor<2>>, learning_rate: f64) {
        self.steps += 1;
        // Both bias corrections fold into the step size and epsilon.
        let correction = |beta: f32| 1.0 - f64::from(beta).powi(self.steps as i32);
        let updates = self.groups.iter().map(|group| {
            let rate = learning_rate * group.rate_factor;
            Update {
                betas: [BETA_1, BETA_2],
                keep: (1.0 - rate * group.weight_decay) as f32,
                step_size: (rate * correction(BETA_2).sqrt() / correction(BETA_1)) as f32,
                epsilon: EPSILON * correction(BETA_2).sqrt() as f32,
            }
        });
        let updates: Vec<Update> = updates.collect();
        if self.compute.is_gpu() {
            self.step_on_gpu(weights, gradients, &updates)
        } else {
            self.step_on_cpu(weights, gradients, &updates)
        }
    }

    fn step_on_gpu(&mut self, weights: &mut [Tensor<2>], gradients: Vec<Tensor<2>>, updates: &[Update]) {
        let scale = self.loss_scale.clone();
        let norm = squared_norm(&gradients).reshape([1]).sqrt() / scale.clone();
        let clip = ((norm.clone() + NORM_EPSILON).recip() * self.max_norm).clamp_max(1.0);
        let mut factor = clip / scale.clone();
        if self.compute.needs_loss_scale() {
            let overflowed = norm.is_finite().bool_not();
            factor = factor.mask_fill(overflowed.clone(), 0.0);
            self.loss_scale = (scale.clone() * LOSS_SCALE_GROWTH).mask_where(overflowed, scale * 0.5).clamp(1.0, 1e9);
        }
        let factor = factor.reshape([1, 1]);
        for (index, (gradient, update)) in gradients.into_iter().zip(updates).enumerate() {
            let parts = [&mut weights[index], &mut self.first_moments[index], &mut self.second_moments[index]];
            update.apply(parts, gradient, factor.clone());
        }
    }

    fn step_on_cpu(&mut self, weights: &mut [Tensor<2>], gradients: Vec<Tensor<2>>, updates: &[Update]) {
        let gradients: Vec<Buffer> = gradients.into_iter().map(Buffer::from).collect();
        let chunks = gradients.par_iter().flat_map(|gradient| gradient.values().par_chunks(CHUNK));
        let squares: Vec<f32> = chunks
            .map(|chunk| {
                vectorized(
                    #[inline(always)]
                    || dot(chunk, chunk),
                )
            })
            .collect();
        let clip = (self.max_norm / (squares.iter().sum::<f32>().sqrt() + NORM_EPSILON)).min(1.0);

        let parameters = (weights, &mut self.first_moments, &mut self.second_moments, &gradients, updates);
        parameters.into_par_iter().for_each(|(weight, first, second, gradient, &update)| {
            let mut parts = [weight, first, second].map(|tensor| (Buffer::from(tensor.extract()), tensor));
            let [weight, first, second] = parts.each_mut().map(|(buffer, _)| buffer.values_mut().par_chunks_mut(CHUNK));
            (weight, first, second, gradient.values().par_chunks(CHUNK)).into_par_iter().for_each(
                |(weight, first, second, gradient)| {
                    vectorized(
                        #[inline(always)]
                        || apply(update, [weight, first, second], gradient, clip),
                    );
                },
            );
            parts.into_iter().for_each(|(buffer, tensor)| *tensor = buffer.into());
        });
    }
}

#[inline(always)]
fn apply(update: Update, [weights, firsts, seconds]: [&mut [f32]; 3], gradients: &[f32], clip: f32) {
    // A rare word's moments decay into subnormal numbers, which many CPUs multiply slowly.
    let flush = |value: f32| if value.abs() < 1e-30 { 0.0 } else { value };
    for (((weight, first), second), gradient) in weights.iter_mut().zip(firsts).zip(seconds).zip(gradients) {
        let gradient = gradient * clip;
        *first = flush(*first * BETA_1 + gradient * (1.0 - BETA_1));
        *second = flush(*second * BETA_2 + gradient * gradient * (1.0 - BETA_2));
        *weight = *weight * update.keep - *first / (second.sqrt() + update.epsilon) * update.step_size;
    }
}
