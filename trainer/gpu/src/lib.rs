//! GPU kernels under burn's tensors, over texts packed end to end. Each brings its own backward pass, and adds in a
//! fixed order. Large matrix products are burn's own.

mod attention;
mod buffer;
mod gelu;
mod linear;
mod look_up;
mod norm;
pub mod optimizer;
mod pool;
mod sums;

use std::cell::OnceCell;
use std::iter::{once, repeat, repeat_n};

use burn::tensor::{FloatDType, Tensor};
use burn_cubecl::cubecl;
use temario_shared::network::{LayerNorm, Linear, Matrix, Ops, Pooling};

use buffer::{Buffer, apply};

/// A batch is filled up to a multiple of this many rows, which a product's tiles then divide.
pub const ROWS_AT_ONCE: usize = 256;

/// A batch for tensors on a GPU.
pub struct GpuBatch {
    ids: Vec<u32>,
    /// The row at which each text starts, and then where the last ends.
    bounds: Vec<u32>,
    /// For each row, where its text starts and ends. A filling row is a text of its own.
    spans: OnceCell<Buffer>,
    products: FloatDType,
}

impl GpuBatch {
    /// `products` is the precision of the inputs of large matrix products. All else is in f32.
    pub fn new(sequences: &[Vec<u32>], products: FloatDType) -> Self {
        let ends = sequences.iter().scan(0, |end, ids| {
            *end += ids.len() as u32;
            Some(*end)
        });
        let mut ids = sequences.concat();
        ids.resize(ids.len().next_multiple_of(ROWS_AT_ONCE), 0);
        Self { ids, bounds: once(0).chain(ends).collect(), spans: OnceCell::new(), products }
    }

    fn spans(&self) -> Vec<u32> {
        let mut spans: Vec<_> = self
            .bounds
            .windows(2)
            .flat_map(|text| repeat_n([text[0], text[1]], (text[1] - text[0]) as usize))
            .collect();
        spans.extend((spans.len() as u32..self.ids.len() as u32).map(|row| [row, row + 1]));
        spans.into_flattened()
    }
}

impl Ops for GpuBatch {
    fn ids(&self) -> &[u32] {
        &self.ids
    }

    fn positions(&self) -> Vec<u32> {
        self.bounds.windows(2).flat_map(|text| 0..text[1] - text[0]).chain(repeat(0)).take(self.ids.len()).collect()
    }

    fn first_rows(&self) -> Vec<u32> {
        self.bounds[..self.bounds.len() - 1].to_vec()
    }

    fn look_up(&self, table: Tensor<2>, rows: &[u32]) -> Tensor<2> {
        apply([table], |inputs| look_up::look_up(inputs, rows.to_vec()))
    }

    fn linear(&self, input: Tensor<2>, linear: &Linear) -> Tensor<2> {
        let Matrix::Float(weight) = &linear.weight else { panic!("these kernels need float weights") };
        apply([input, weight.clone(), linear.bias.clone()], |inputs| linear::linear(inputs, self.products))
    }

    fn gelu(&self, input: Tensor<2>) -> Tensor<2> {
        apply([input], gelu::gelu)
    }

    fn add_norm(&self, input: Tensor<2>, residual: Tensor<2>, norm: &LayerNorm) -> Tensor<2> {
        let inputs = [input, residual, norm.weight.clone(), norm.bias.clone()];
        apply(inputs, |inputs| norm::add_norm(inputs, norm.epsilon as f32))
    }

    fn attention(&self, query_key_value: Tensor<2>, heads: usize) -> Tensor<2> {
        apply([query_key_value], |[input]| {
            let spans = self.spans.get_or_init(|| input.indices(&self.spans()));
            attention::attention(input, spans.clone(), heads)
        })
    }

    fn pool(&self, hidden: Tensor<2>, pooling: Pooling) -> Tensor<2> {
        match pooling {
            Pooling::First => self.look_up(hidden, &self.first_rows()),
            Pooling::MeanMax => apply([hidden], |inputs| pool::mean_max(inputs, &self.bounds)),
        }
    }
}
