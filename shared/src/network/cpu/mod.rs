//! Fast CPU operations under burn's tensors, over texts packed end to end with no padding.
//! Each kernel brings its own backward pass.

mod attention;
#[cfg(target_arch = "x86_64")]
mod bf16;
mod buffer;
mod gelu;
mod int8;
mod linear;
mod norm;
mod pool;
mod simd;

use std::ops::Range;
use std::sync::Arc;

use burn::tensor::Tensor;

pub use buffer::Buffer;
pub use int8::Int8Matrix;
pub use simd::{dot, vectorized};

use super::{LayerNorm, Linear, Matrix, Ops, Pooling};
use buffer::apply;

/// Which rows belong to each text.
type Spans = Arc<[Range<usize>]>;

/// A batch for tensors on burn's `flex` device.
pub struct Packed {
    ids: Vec<u32>,
    spans: Spans,
    product: linear::Product,
}

impl Packed {
    pub fn new(sequences: &[Vec<u32>]) -> Self {
        let mut end = 0;
        let spans = sequences.iter().map(|ids| {
            end += ids.len();
            end - ids.len()..end
        });
        Self { spans: spans.collect(), ids: sequences.concat(), product: linear::f32_product }
    }

    pub fn has_bf16() -> bool {
        linear::bf16_product().is_some()
    }

    /// Rounds the linear layers' inputs to bfloat16, if this CPU [`has_bf16`](Self::has_bf16).
    pub fn in_bf16(self) -> Self {
        Self { product: linear::bf16_product().unwrap_or(self.product), ..self }
    }
}

impl Ops for Packed {
    fn ids(&self) -> &[u32] {
        &self.ids
    }

    fn positions(&self) -> Vec<u32> {
        self.spans.iter().flat_map(|span| 0..span.len() as u32).collect()
    }

    fn first_rows(&self) -> Vec<u32> {
        self.spans.iter().map(|span| span.start as u32).collect()
    }

    fn linear(&self, input: Tensor<2>, linear: &Linear) -> Tensor<2> {
        let bias = linear.bias.clone();
        match &linear.weight {
            Matrix::Float(weight) => {
                let learns = buffer::is_tracked(weight);
                apply([input, weight.clone(), bias], |inputs| linear::linear(inputs, self.product, learns))
            }
            Matrix::CpuInt8(weight) => weight.linear(&input.into(), &bias.into()).into(),
            Matrix::DeviceInt8(_) => panic!("a GPU's weights need a padded batch"),
        }
    }

    fn gelu(&self, input: Tensor<2>) -> Tensor<2> {
        apply([input], gelu::gelu)
    }

    fn add_norm(&self, input: Tensor<2>, residual: Tensor<2>, norm: &LayerNorm) -> Tensor<2> {
        let inputs = [input, residual, norm.weight.clone(), norm.bias.clone()];
        apply(inputs, |inputs| norm::add_norm(inputs, norm.epsilon as f32))
    }

    fn attention(&self, query_key_value: Tensor<2>, heads: usize) -> Tensor<2> {
        apply([query_key_value], |inputs| attention::attention(inputs, self.spans.clone(), heads))
    }

    fn pool(&self, hidden: Tensor<2>, pooling: Pooling) -> Tensor<2> {
        match pooling {
            Pooling::First => self.look_up(hidden, &self.first_rows()),
            Pooling::MeanMax => apply([hidden], |inputs| pool::mean_max(inputs, self.spans.clone())),
        }
    }
}
