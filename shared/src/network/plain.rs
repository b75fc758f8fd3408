//! The operations in plain burn, over a padded batch. The page runs these on WebGPU, and the
//! fast operations are tested against them.

use std::f32::consts::FRAC_1_SQRT_2;

use burn::tensor::activation::softmax;
use burn::tensor::quantization::{QuantScheme, QuantValue, ScaleDtype};
use burn::tensor::{Device, Tensor, TensorData};

use super::{LayerNorm, Linear, Matrix, Ops, Pooling, matrix};
use crate::quantization::QuantizedMatrix;

/// Every new shape costs a GPU seconds of compiling and tuning, so lengths come in few sizes.
pub fn padded_length(tokens: usize) -> usize {
    tokens.next_multiple_of(if tokens <= 128 { 32 } else { 128 })
}

/// Texts padded to one length, which follow each other in the rows of each tensor.
pub struct Padded {
    ids: Vec<u32>,
    lengths: Vec<usize>,
    length: usize,
    /// 1 for a token and 0 for padding: `[texts, length]`.
    mask: Tensor<2>,
    /// Added to a score, this puts padding out of reach of a softmax or a maximum.
    penalty: Tensor<2>,
}

impl Padded {
    pub fn new(sequences: &[Vec<u32>], device: &Device) -> Self {
        let lengths: Vec<usize> = sequences.iter().map(Vec::len).collect();
        let length = padded_length(lengths.iter().copied().max().unwrap_or(1));
        let ids = sequences.iter().flat_map(|ids| (0..length).map(|i| ids.get(i).copied().unwrap_or(0))).collect();
        let mask = lengths.iter().flat_map(|&real| (0..length).map(move |i| f32::from(i < real))).collect();
        let mask = matrix(mask, [lengths.len(), length], device);
        Self { ids, penalty: (mask.clone() - 1.0) * 1e9, mask, lengths, length }
    }
}

impl Ops for Padded {
    fn ids(&self) -> &[u32] {
        &self.ids
    }

    fn positions(&self) -> Vec<u32> {
        let of_text = |&real: &usize| (0..self.length).map(move |i| if i < real { i as u32 } else { 0 });
        self.lengths.iter().flat_map(of_text).collect()
    }

    fn first_rows(&self) -> Vec<u32> {
        (0..self.lengths.len()).map(|text| (text * self.length) as u32).collect()
    }

    fn linear(&self, input: Tensor<2>, linear: &Linear) -> Tensor<2> {
        let product = match &linear.weight {
            Matrix::Float(weight) => input.matmul(weight.clone().transpose()),
            Matrix::DeviceInt8(weight) => input.matmul(weight.integers.clone()) * weight.scales.clone(),
            Matrix::CpuInt8(_) => panic!("packed CPU weights need a packed batch"),
        };
        product + linear.bias.clone()
    }

    fn gelu(&self, input: Tensor<2>) -> Tensor<2> {
        ((input.clone() * FRAC_1_SQRT_2).erf() * 0.5 + 0.5) * input
    }

    fn add_norm(&self, input: Tensor<2>, residual: Tensor<2>, norm: &LayerNorm) -> Tensor<2> {
        let sum = input + residual;
        let centered = sum.clone() - sum.mean_dim(1);
        let deviation = (centered.clone().square().mean_dim(1) + norm.epsilon).sqrt();
        centered / deviation * norm.weight.clone() + norm.bias.clone()
    }

    fn attention(&self, query_key_value: Tensor<2>, heads: usize) -> Tensor<2> {
        let [texts, length] = self.mask.dims();
        let width = query_key_value.dims()[1] / 3;
        // One copy lays all three out as a product wants them: [texts, heads, length, head width] each.
        let split = query_key_value.reshape([texts, length, 3, heads, width / heads]).permute([2, 0, 3, 1, 4]);
        let split = split.reshape([3, texts * width * length]);
        let [query, key, value] =
            [0, 1, 2].map(|part| split.clone().narrow(0, part, 1).reshape([texts, heads, length, width / heads]));
        let scores = query.matmul(key.transpose()) / ((width / heads) as f32).sqrt();
        let weights = softmax(scores + self.penalty.clone().reshape([texts, 1, 1, length]), 3);
        weights.matmul(value).swap_dims(1, 2).reshape([texts * length, width])
    }

    fn pool(&self, hidden: Tensor<2>, pooling: Pooling) -> Tensor<2> {
        let [texts, length] = self.mask.dims();
        let width = hidden.dims()[1];
        let hidden = hidden.reshape([texts, length, width]);
        match pooling {
            Pooling::First => hidden.narrow(1, 0, 1).reshape([texts, width]),
            Pooling::MeanMax => {
                let mask = self.mask.clone().reshape([texts, length, 1]);
                let mean = (hidden.clone() * mask.clone()).sum_dim(1) / mask.sum_dim(1);
                let max = (hidden + self.penalty.clone().reshape([texts, length, 1])).max_dim(1);
                Tensor::cat(vec![mean, max], 2).reshape([texts, 2 * width])
            }
        }
    }
}

/// A matrix that stays at a byte a weight in the device's memory.
pub struct DeviceMatrix {
    /// `[inputs, outputs]`, quantized with a scale of one.
    integers: Tensor<2>,
    /// `[1, outputs]`, applied to the product.
    scales: Tensor<2>,
}

impl DeviceMatrix {
    pub fn new(weight: &QuantizedMatrix, device: &Device) -> Self {
        let (outputs, inputs) = (weight.rows(), weight.columns);
        let integers = weight.integers();
        let transposed: Vec<i8> = (0..inputs * outputs).map(|i| integers[i % outputs * inputs + i / outputs]).collect();
        let scheme = QuantScheme::default().with_value(QuantValue::Q8S).per_tensor(ScaleDtype::F32);
        let data = TensorData::quantized(transposed, [inputs, outputs], scheme, &[1.0], None);
        Self {
            integers: Tensor::from_data(data, device),
            scales: matrix(weight.row_scales.clone(), [1, outputs], device),
        }
    }
}
