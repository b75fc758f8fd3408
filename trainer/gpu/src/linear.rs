//! The linear layer.

use burn::tensor::{DType, FloatDType};
use burn_cubecl::kernel::cast;
use burn_cubecl::kernel::matmul::{MatmulStrategy, matmul};
use burn_cubecl::ops::permute;
use burn_cubecl::tensor::CubeTensor;

use crate::ROWS_AT_ONCE;
use crate::buffer::{Backward, Buffer, group};
use crate::cubecl::{self, prelude::*};
use crate::sums::column_sums;

/// A layer with fewer weights, such as the head, is not worth the seconds that tuning its products takes.
const TUNED_WEIGHTS: usize = 1 << 16;
/// A weight's gradient has too few tiles to fill a GPU, so a long batch is multiplied in this many parts.
const PARTS: usize = 8;
const LONG_BATCH: usize = 4096;

pub fn linear([input, weight, bias]: [Buffer; 3], products: FloatDType) -> (Buffer, impl Backward<3>) {
    let is_large = weight.size() >= TUNED_WEIGHTS;
    let product = if is_large { tuned_product } else { small_product };
    let rounded = move |buffer: Buffer| if is_large { Buffer(cast(buffer.0, products.into())) } else { buffer };
    let (input, weight) = (rounded(input), rounded(weight));
    let output = Buffer(product(input.0.clone(), permute(weight.0.clone(), &[1, 0])));
    let groups = output.groups_for(output.size() / output.lanes());
    add_bias::launch(output.client(), groups, group(), output.lanes(), bias.argument(), output.argument());

    let backward = move |gradient: Buffer| {
        let bias_gradient = column_sums(&gradient, None);
        let (gradient, rows) = (rounded(gradient), input.rows());
        let weight_gradient = if is_large && rows >= LONG_BATCH && rows.is_multiple_of(ROWS_AT_ONCE) {
            let split = |buffer: &Buffer| buffer.reshaped([PARTS, rows / PARTS, buffer.columns()]);
            let parts = Buffer(product(permute(split(&gradient), &[0, 2, 1]), split(&input)));
            column_sums(&Buffer(parts.reshaped([PARTS, weight.size()])), None)
                .reshaped([weight.rows(), weight.columns()])
        } else {
            product(permute(gradient.0.clone(), &[1, 0]), input.0.clone())
        };
        [Buffer(product(gradient.0, weight.0.clone())), Buffer(weight_gradient), bias_gradient]
    };
    (output, backward)
}

fn tuned_product(left: CubeTensor, right: CubeTensor) -> CubeTensor {
    Buffer::from(matmul(left, right, None, MatmulStrategy::Autotune, DType::F32).expect("the shapes agree")).0
}

fn small_product(left: CubeTensor, right: CubeTensor) -> CubeTensor {
    let (rows, columns) = (left.meta.shape()[0], right.meta.shape()[1]);
    let output = Buffer(left.clone()).blank(rows, columns);
    let (left, right) = (left.into_tensor_arg(), right.into_tensor_arg());
    small_product_kernel::launch(
        output.client(),
        output.groups_for(output.size()),
        group(),
        left,
        right,
        output.argument(),
    );
    output.0
}

#[cube(launch)]
fn small_product_kernel(left: &Tensor<f32>, right: &Tensor<f32>, output: &mut [f32]) {
    if ABSOLUTE_POS < output.len() {
        let row = ABSOLUTE_POS / right.shape(1) * left.stride(0);
        let column = ABSOLUTE_POS % right.shape(1) * right.stride(1);
        let (along_row, along_column) = (left.stride(1), right.stride(0));
        let mut sum = 0f32;
        for index in 0..left.shape(1) {
            sum += left[row + index * along_row] * right[column + index * along_column];
        }
        output[ABSOLUTE_POS] = sum;
    }
}

#[cube(launch)]
fn add_bias<N: Size>(bias: &[Vector<f32, N>], output: &mut [Vector<f32, N>]) {
    if ABSOLUTE_POS < output.len() {
        output[ABSOLUTE_POS] += bias[ABSOLUTE_POS % bias.len()];
    }
}
