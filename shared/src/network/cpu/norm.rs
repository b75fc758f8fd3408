//! A residual sum and its layer normalization.

use rayon::prelude::*;
use rten_simd::SimdOp;
use rten_vecmath::{Sum, SumSquareSub};

use super::buffer::{Backward, Buffer};
use super::simd::{ROWS_PER_TASK, add, column_sums, dot, vectorized};

pub fn add_norm([input, residual, weight, bias]: [Buffer; 4], epsilon: f32) -> (Buffer, impl Backward<4>) {
    let width = input.columns();
    let mut normalized = input;
    let mut output = vec![0.0; normalized.values().len()];
    let mut inverse_deviations = vec![0.0; normalized.rows()];
    let (weights, biases) = (weight.values(), bias.values());
    let rows = (
        normalized.values_mut().par_chunks_mut(width),
        residual.values().par_chunks(width),
        output.par_chunks_mut(width),
        &mut inverse_deviations,
    );
    rows.into_par_iter().with_min_len(ROWS_PER_TASK).for_each(|(row, residual, output, inverse_deviation)| {
        vectorized(
            #[inline(always)]
            || {
                add(row, residual);
                let mean = Sum::new(row).dispatch() / width as f32;
                let scale = (SumSquareSub::new(row, mean).dispatch() / width as f32 + epsilon).sqrt().recip();
                for ((value, output), (weight, bias)) in row.iter_mut().zip(output).zip(weights.iter().zip(biases)) {
                    *value = (*value - mean) * scale;
                    *output = *value * weight + bias;
                }
                *inverse_deviation = scale;
            },
        );
    });

    let backward = move |mut gradient: Buffer| {
        let [weight_gradient, bias_gradient] = parameter_gradients(&gradient, &normalized);
        let weights = weight.values();
        let rows =
            (gradient.values_mut().par_chunks_mut(width), normalized.values().par_chunks(width), &inverse_deviations);
        rows.into_par_iter().with_min_len(ROWS_PER_TASK).for_each(|(gradient, normalized, inverse_deviation)| {
            vectorized(
                #[inline(always)]
                || {
                    let mean = dot(gradient, weights) / width as f32;
                    gradient.iter_mut().zip(weights).for_each(|(gradient, weight)| *gradient *= weight);
                    let along = dot(gradient, normalized) / width as f32;
                    for (gradient, normalized) in gradient.iter_mut().zip(normalized) {
                        *gradient = (*gradient - mean - normalized * along) * inverse_deviation;
                    }
                },
            );
        });
        [gradient.clone(), gradient, weight_gradient, bias_gradient]
    };
    (Buffer::new(output, width), backward)
}

fn parameter_gradients(gradient: &Buffer, normalized: &Buffer) -> [Buffer; 2] {
    let (width, gradients, normalized) = (gradient.columns(), gradient.values(), normalized.values());
    let mut weight = column_sums(
        gradient.rows(),
        2 * width,
        #[inline(always)]
        |row, sums| {
            let (weight, bias) = sums.split_at_mut(width);
            let (gradients, normalized) = (&gradients[row * width..], &normalized[row * width..]);
            for ((sum, gradient), normalized) in weight.iter_mut().zip(gradients).zip(normalized) {
                *sum += gradient * normalized;
            }
            add(bias, gradients);
        },
    );
    let bias = weight.split_off(width);
    [Buffer::new(weight, width), Buffer::new(bias, width)]
}
