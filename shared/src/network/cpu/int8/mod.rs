//! The linear layer on integers. Each token is quantized with its own scale, so no text's
//! answer depends on another's.

#[cfg_attr(all(target_arch = "wasm32", target_feature = "simd128"), path = "wasm.rs")]
mod product;

use super::buffer::Buffer;
use super::simd::vectorized;
use crate::quantization::QuantizedMatrix;
use product::Weights;

/// Added to a value from 0 to 255, this leaves its nearest integer in the float's lowest byte.
const ROUNDER: f32 = (1 << 23) as f32;

pub struct Int8Matrix {
    weights: Weights,
    scales: Vec<f32>,
}

impl Int8Matrix {
    pub fn new(weight: &QuantizedMatrix) -> Self {
        Self { weights: Weights::new(&weight.integers(), weight.columns), scales: weight.row_scales.clone() }
    }

    pub fn linear(&self, input: &Buffer, bias: &Buffer) -> Buffer {
        let (inputs, outputs, bias) = (input.columns(), self.scales.len(), bias.values());
        let mut bytes = vec![0u8; input.values().len()];
        let rows = input.values().chunks(inputs).zip(bytes.chunks_mut(inputs));
        let (steps, zero_points): (Vec<f32>, Vec<u8>) = rows.map(|(row, bytes)| quantize(row, bytes)).unzip();

        // Each sum becomes its f32 in place.
        let mut values: Vec<f32> = bytemuck::cast_vec(self.weights.multiply(&bytes, &zero_points));
        vectorized(
            #[inline(always)]
            || {
                for (row, step) in values.chunks_mut(outputs).zip(&steps) {
                    for ((value, scale), bias) in row.iter_mut().zip(&self.scales).zip(bias) {
                        *value = value.to_bits() as i32 as f32 * (step * scale) + bias;
                    }
                }
            },
        );
        Buffer::new(values, outputs)
    }
}

/// By comparing, because WebAssembly's own minimum and maximum take nine instructions each on x86.
#[inline(always)]
fn range_with_zero(values: &[f32]) -> (f32, f32) {
    let (lower, higher) = (|a: f32, b: f32| if b < a { b } else { a }, |a: f32, b: f32| if a < b { b } else { a });
    let ((blocks, rest), mut lows, mut highs) = (values.as_chunks::<16>(), [0.0; 16], [0.0; 16]);
    for block in blocks {
        for lane in 0..16 {
            (lows[lane], highs[lane]) = (lower(lows[lane], block[lane]), higher(highs[lane], block[lane]));
        }
    }
    (lows.iter().chain(rest).copied().fold(0.0, lower), highs.iter().chain(rest).copied().fold(0.0, higher))
}

/// Fills `bytes` so that each value is about `step × (byte − zero point)`, and returns those two.
fn quantize(values: &[f32], bytes: &mut [u8]) -> (f32, u8) {
    let (lowest, highest) = vectorized(
        #[inline(always)]
        || range_with_zero(values),
    );
    // One step is left spare for rounding the zero point up, so no value needs clamping.
    let step = ((highest - lowest) / 254.0).max(f32::MIN_POSITIVE);
    let zero_point = (-lowest / step).ceil() as u8;
    let (per_step, offset) = (step.recip(), ROUNDER + f32::from(zero_point));
    vectorized(
        #[inline(always)]
        || {
            bytes
                .iter_mut()
                .zip(values)
                .for_each(move |(byte, value)| *byte = (value * per_step + offset).to_bits() as u8)
        },
    );
    (step, zero_point)
}
