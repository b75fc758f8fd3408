//! The two passes of AdamW over a parameter.

use burn::tensor::Tensor as BurnTensor;

use crate::buffer::{Buffer, group};
use crate::cubecl::{self, prelude::*};

/// How many threads, at most, share a gradient's squares.
const SLOTS: usize = 1 << 16;

/// One parameter's update: `weight × keep − step_size × m / (√v + epsilon)`.
#[derive(Clone, Copy)]
pub struct Update {
    pub betas: [f32; 2],
    pub keep: f32,
    pub step_size: f32,
    pub epsilon: f32,
}

/// `[1, 1]`: the sum of the squares of all their values.
pub fn squared_norm(gradients: &[BurnTensor<2>]) -> BurnTensor<2> {
    let gradients: Vec<Buffer> = gradients.iter().cloned().map(Buffer::from).collect();
    let sums = gradients[0].zeros(SLOTS, 1);
    for gradient in &gradients {
        let groups = gradient.groups_for(SLOTS.min(gradient.size() / gradient.lanes()));
        add_squares::launch(gradient.client(), groups, group(), gradient.lanes(), gradient.argument(), sums.argument());
    }
    crate::sums::column_sums(&sums, None).into()
}

#[cube(launch)]
fn add_squares<N: Size>(values: &[Vector<f32, N>], sums: &mut [f32]) {
    let mut sum = Vector::<f32, N>::new(0f32);
    for index in range_stepped(ABSOLUTE_POS, values.len(), SLOTS) {
        sum += values[index] * values[index];
    }
    sums[ABSOLUTE_POS] += sum.vector_sum();
}

impl Update {
    /// Changes a weight and its two moments **in place**, so their clones change too. The gradient is multiplied by
    /// `factor`, `[1, 1]`; zero discards even one that is not finite.
    pub fn apply(self, parts: [&mut BurnTensor<2>; 3], gradient: BurnTensor<2>, factor: BurnTensor<2>) {
        let (gradient, factor) = (Buffer::from(gradient), Buffer::from(factor));
        let [weight, first, second] = parts.each_ref().map(|part| Buffer::from(BurnTensor::clone(part)));
        update::launch(
            weight.client(),
            weight.groups_for(weight.size() / weight.lanes()),
            group(),
            weight.lanes(),
            gradient.argument(),
            factor.argument(),
            weight.argument(),
            first.argument(),
            second.argument(),
            self.betas[0],
            self.betas[1],
            self.keep,
            self.step_size,
            self.epsilon,
        );
        parts.into_iter().zip([weight, first, second]).for_each(|(part, buffer)| *part = buffer.into());
    }
}

#[cube(launch)]
#[allow(clippy::too_many_arguments)]
fn update<N: Size>(
    gradients: &[Vector<f32, N>],
    factor: &[f32],
    weights: &mut [Vector<f32, N>],
    firsts: &mut [Vector<f32, N>],
    seconds: &mut [Vector<f32, N>],
    beta_1: f32,
    beta_2: f32,
    keep: f32,
    step_size: f32,
    epsilon: f32,
) {
    if ABSOLUTE_POS < weights.len() {
        let mut gradient = gradients[ABSOLUTE_POS] * Vector::new(factor[0]);
        if factor[0] == 0f32 {
            gradient = Vector::new(0f32);
        }
        let first = firsts[ABSOLUTE_POS] * Vector::new(beta_1) + gradient * Vector::new(1f32 - beta_1);
        let second = seconds[ABSOLUTE_POS] * Vector::new(beta_2) + gradient * gradient * Vector::new(1f32 - beta_2);
        let direction = first / (second.sqrt() + Vector::new(epsilon));
        weights[ABSOLUTE_POS] = weights[ABSOLUTE_POS] * Vector::new(keep) - direction * Vector::new(step_size);
        firsts[ABSOLUTE_POS] = first;
        seconds[ABSOLUTE_POS] = second;
    }
}
