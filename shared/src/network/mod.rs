//! The network: a BERT-family encoder with a pooled linear head, defined once in `bert`.
//! Its hot operations go through [`Ops`], which has a plain implementation and fast ones.

mod bert;
mod config;
pub mod cpu;
mod plain;
#[cfg(feature = "train")]
mod tracking;

use burn::tensor::{Device, Int, Tensor, TensorData};

pub use bert::Network;
pub use config::{Config, LANGUAGE_HEAD, MOST_VOCABULARY, Parameter, Pooling, WORD_EMBEDDINGS};
pub use cpu::Packed;
pub use plain::{DeviceMatrix, Padded, padded_length};
#[cfg(feature = "train")]
pub use tracking::track;

/// A weight of shape `[outputs, inputs]`, in the form its device computes with.
/// A bias or a scale is a matrix of one row.
#[allow(clippy::large_enum_variant, reason = "a network has a few dozen")]
pub enum Matrix {
    Float(Tensor<2>),
    /// For [`Packed`] only.
    CpuInt8(cpu::Int8Matrix),
    /// For [`Padded`] only.
    DeviceInt8(DeviceMatrix),
}

pub struct Linear {
    pub weight: Matrix,
    pub bias: Tensor<2>,
}

pub struct LayerNorm {
    pub weight: Tensor<2>,
    pub bias: Tensor<2>,
    pub epsilon: f64,
}

/// The operations over one batch. It knows which rows of a `[tokens, _]` tensor are which text's.
pub trait Ops {
    /// Each row's token id.
    fn ids(&self) -> &[u32];

    /// Each row's position in its text.
    fn positions(&self) -> Vec<u32>;

    /// The row at which each text starts.
    fn first_rows(&self) -> Vec<u32>;

    /// The given rows of a table.
    fn look_up(&self, table: Tensor<2>, rows: &[u32]) -> Tensor<2> {
        look_up(table, rows)
    }

    fn linear(&self, input: Tensor<2>, linear: &Linear) -> Tensor<2>;

    fn gelu(&self, input: Tensor<2>) -> Tensor<2>;

    /// Layer normalization of `input + residual`.
    fn add_norm(&self, input: Tensor<2>, residual: Tensor<2>, norm: &LayerNorm) -> Tensor<2>;

    /// Self-attention within each text: `[tokens, 3 × width]` to `[tokens, width]`.
    fn attention(&self, query_key_value: Tensor<2>, heads: usize) -> Tensor<2>;

    /// `[tokens, width]` to `[texts, pooled width]`.
    fn pool(&self, hidden: Tensor<2>, pooling: Pooling) -> Tensor<2>;
}

pub fn matrix(values: Vec<f32>, shape: [usize; 2], device: &Device) -> Tensor<2> {
    Tensor::from_data(TensorData::new(values, shape), device)
}

/// The given rows of a table.
pub fn look_up(table: Tensor<2>, rows: &[u32]) -> Tensor<2> {
    let indices: Vec<i32> = rows.iter().map(|&row| row as i32).collect();
    let indices = Tensor::<1, Int>::from_data(TensorData::new(indices, [rows.len()]), &table.device());
    table.select(0, indices)
}
