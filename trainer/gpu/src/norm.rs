//! A residual sum and its layer normalization. A workgroup takes one row.

use crate::buffer::{Backward, Buffer};
use crate::cubecl::{self, calculate_cube_count_elemwise, prelude::*};
use crate::sums::column_sums;

const ROW_THREADS: usize = 32;

pub fn add_norm([input, residual, weight, bias]: [Buffer; 4], epsilon: f32) -> (Buffer, impl Backward<4>) {
    let (output, normalized, scales) = (input.blank_alike(), input.blank_alike(), input.blank(1, input.rows()));
    let group = CubeDim::new_1d(ROW_THREADS as u32);
    let groups = move |rows: &Buffer| calculate_cube_count_elemwise(rows.client(), rows.rows() * ROW_THREADS, group);
    forward::launch(
        input.client(),
        groups(&input),
        group,
        input.lanes(),
        input.argument(),
        residual.argument(),
        weight.argument(),
        bias.argument(),
        output.argument(),
        normalized.argument(),
        scales.argument(),
        epsilon,
        input.columns() as f32,
    );
    let backward = move |gradient: Buffer| {
        let output = gradient.blank_alike();
        backward::launch(
            gradient.client(),
            groups(&gradient),
            group,
            gradient.lanes(),
            gradient.argument(),
            weight.argument(),
            normalized.argument(),
            scales.argument(),
            output.argument(),
            gradient.columns() as f32,
        );
        [output.clone(), output, column_sums(&gradient, Some(&normalized)), column_sums(&gradient, None)]
    };
    (output, backward)
}

/// The sum of all the workgroup's parts, in every lane.
#[cube]
fn row_sum<N: Size>(part: Vector<f32, N>) -> Vector<f32, N> {
    let mut parts = Shared::<[f32]>::new_slice(ROW_THREADS);
    parts[UNIT_POS as usize] = part.vector_sum();
    sync_cube();
    let mut sum = 0f32;
    #[unroll]
    for thread in 0..ROW_THREADS {
        sum += parts[thread];
    }
    sync_cube();
    Vector::new(sum)
}

/// `scales` gets each row's inverse deviation.
#[cube(launch)]
#[allow(clippy::too_many_arguments)]
fn forward<N: Size>(
    input: &[Vector<f32, N>],
    residual: &[Vector<f32, N>],
    weight: &[Vector<f32, N>],
    bias: &[Vector<f32, N>],
    output: &mut [Vector<f32, N>],
    normalized: &mut [Vector<f32, N>],
    scales: &mut [f32],
    epsilon: f32,
    width: f32,
) {
    if CUBE_POS < scales.len() {
        let (first, columns) = (UNIT_POS as usize, weight.len());
        let row = CUBE_POS * columns;
        let mut sum = Vector::<f32, N>::new(0f32);
        for column in range_stepped(first, columns, ROW_THREADS) {
            sum += input[row + column] + residual[row + column];
        }
        let mean = row_sum(sum) / Vector::new(width);
        let mut squares = Vector::<f32, N>::new(0f32);
        for column in range_stepped(first, columns, ROW_THREADS) {
            let centered = input[row + column] + residual[row + column] - mean;
            squares += centered * centered;
        }
        let scale = (row_sum(squares) / Vector::new(width) + Vector::new(epsilon)).sqrt().recip();
        for column in range_stepped(first, columns, ROW_THREADS) {
            let value = (input[row + column] + residual[row + column] - mean) * scale;
            normalized[row + column] = value;
            output[row + column] = value * weight[column] + bias[column];
        }
        if first == 0 {
            scales[CUBE_POS] = scale.extract(0usize);
        }
    }
}

#[cube(launch)]
fn backward<N: Size>(
    gradient: &[Vector<f32, N>],
    weight: &[Vector<f32, N>],
    normalized: &[Vector<f32, N>],
    scales: &[f32],
    output: &mut [Vector<f32, N>],
    width: f32,
) {
    if CUBE_POS < scales.len() {
        let (first, columns) = (UNIT_POS as usize, weight.len());
        let row = CUBE_POS * columns;
        let mut sum = Vector::<f32, N>::new(0f32);
        let mut products = Vector::<f32, N>::new(0f32);
        for column in range_stepped(first, columns, ROW_THREADS) {
            let weighted = gradient[row + column] * weight[column];
            sum += weighted;
            products += weighted * normalized[row + column];
        }
        let mean = row_sum(sum) / Vector::new(width);
        let along = row_sum(products) / Vector::new(width);
        let scale = Vector::<f32, N>::new(scales[CUBE_POS]);
        for column in range_stepped(first, columns, ROW_THREADS) {
            let weighted = gradient[row + column] * weight[column];
            output[row + column] = (weighted - mean - normalized[row + column] * along) * scale;
        }
    }
}
