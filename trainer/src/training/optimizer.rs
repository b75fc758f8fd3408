//! AdamW as PyTorch defines it, with clipping by the global norm and loss scaling for f16.

use burn::tensor::Tensor;
use rayon::prelude::*;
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

/// One parameter's update: `weight × keep − step_size × m / (√v + epsilon)`.
#[derive(Clone, Copy)]
struct Update {
    keep: f32,
    step_size: f32,
    epsilon: f32,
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
                keep: (1.0 - rate * group.weight_decay) as f32,
                step_size: (rate * correction(BETA_2).sqrt() / correction(BETA_1)) as f32,
                epsilon: EPSILON * correction(BETA_2).sqrt() as f32,
            }
        });
        let updates: Vec<Update> = updates.collect();
        if self.compute.is_gpu() {
            self.step_tensors(weights, gradients, &updates)
        } else {
            self.step_slices(weights, gradients, &updates)
        }
    }

    fn step_tensors(&mut self, weights: &mut [Tensor<2>], gradients: Vec<Tensor<2>>, updates: &[Update]) {
        let squares = gradients.iter().map(|gradient| gradient.clone().square().sum());
        let norm = squares.reduce(|total, sum| total + sum).expect("a network has parameters").sqrt()
            / self.loss_scale.clone();
        let clip = ((norm.clone() + NORM_EPSILON).recip() * self.max_norm).clamp_max(1.0);
        let factor = clip / self.loss_scale.clone();
        let overflowed = self.compute.needs_loss_scale().then(|| norm.is_finite().bool_not());
        for (index, (gradient, update)) in gradients.into_iter().zip(updates).enumerate() {
            // Flat, because burn fuses a matrix's update with its bias's as a broadcast, and gets the bias's wrong.
            let shape = gradient.dims();
            let flat = |tensor: Tensor<2>| tensor.reshape([shape[0] * shape[1]]);
            let mut gradient = flat(gradient) * factor.clone();
            if let Some(overflowed) = &overflowed {
                let size = gradient.shape();
                gradient = gradient.mask_fill(overflowed.clone().expand(size), 0.0);
            }
            let parts = [&mut weights[index], &mut self.first_moments[index], &mut self.second_moments[index]];
            let [weight, first, second] = parts.each_ref().map(|part| flat(Tensor::clone(part)));
            let first = first * BETA_1 + gradient.clone() * (1.0 - BETA_1);
            let second = second * BETA_2 + gradient.square() * (1.0 - BETA_2);
            let direction = first.clone() / (second.clone().sqrt() + update.epsilon);
            let weight = weight * update.keep - direction * update.step_size;
            parts.into_iter().zip([weight, first, second]).for_each(|(part, flat)| *part = flat.reshape(shape));
        }
        if let Some(overflowed) = overflowed {
            let scale = self.loss_scale.clone();
            self.loss_scale = (scale.clone() * LOSS_SCALE_GROWTH).mask_where(overflowed, scale * 0.5).clamp(1.0, 1e9);
        }
    }

    /// The same update in one pass over memory.
    fn step_slices(&mut self, weights: &mut [Tensor<2>], gradients: Vec<Tensor<2>>, updates: &[Update]) {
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
                        || update.apply(weight, first, second, gradient, clip),
                    );
                },
            );
            parts.into_iter().for_each(|(buffer, tensor)| *tensor = buffer.into());
        });
    }
}

impl Update {
    #[inline(always)]
    fn apply(self, weights: &mut [f32], firsts: &mut [f32], seconds: &mut [f32], gradients: &[f32], clip: f32) {
        // A rare word's moments decay into subnormal numbers, which many CPUs multiply slowly.
        let flush = |value: f32| if value.abs() < 1e-30 { 0.0 } else { value };
        for (((weight, first), second), gradient) in weights.iter_mut().zip(firsts).zip(seconds).zip(gradients) {
            let gradient = gradient * clip;
            *first = flush(*first * BETA_1 + gradient * (1.0 - BETA_1));
            *second = flush(*second * BETA_2 + gradient * gradient * (1.0 - BETA_2));
            *weight = *weight * self.keep - *first / (second.sqrt() + self.epsilon) * self.step_size;
        }
    }
}
