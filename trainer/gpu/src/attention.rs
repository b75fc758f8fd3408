//! Self-attention within each text, without ever storing its weights. A thread takes one head of one token, keeps that
//! in registers and walks the text. Its neighbours read the same tokens at the same time.

use crate::buffer::{Backward, Buffer, group, lanes};
use crate::cubecl::{self, prelude::*};

/// The three parts of an input row, in order.
const QUERY: usize = 0;
const KEY: usize = 1;
const VALUE: usize = 2;

/// `spans` holds, for each row, where its text starts and ends.
pub fn attention(input: Buffer, spans: Buffer, heads: usize) -> (Buffer, impl Backward<1>) {
    let (rows, width) = (input.rows(), input.columns() / 3);
    let (lanes, scale) = (lanes(width / heads), ((width / heads) as f32).sqrt().recip());
    let size = width / heads / lanes;
    let (output, log_sums) = (input.blank(rows, width), input.blank(heads, rows));
    assert_eq!(spans.size(), 2 * rows);
    // SAFETY: every span lies within the rows, and each buffer has as many rows as the input.
    unsafe {
        forward::launch_unchecked(
            input.client(),
            input.groups_for(rows * heads),
            group(),
            lanes,
            input.argument(),
            spans.argument(),
            output.argument(),
            log_sums.argument(),
            scale,
            heads,
            size,
        );
    }
    let attended = output.clone();
    let backward = move |gradient: Buffer| {
        let (output, offsets) = (input.blank_alike(), log_sums.blank_alike());
        // One at a time, because two would not fit a thread's registers. The first writes `offsets`.
        for part in [QUERY, KEY, VALUE] {
            // SAFETY: as above.
            unsafe {
                backward::launch_unchecked(
                    input.client(),
                    input.groups_for(rows * heads),
                    group(),
                    lanes,
                    input.argument(),
                    spans.argument(),
                    attended.argument(),
                    gradient.argument(),
                    log_sums.argument(),
                    offsets.argument(),
                    output.argument(),
                    scale,
                    heads,
                    size,
                    part,
                );
            }
        }
        [output]
    };
    (output, backward)
}

#[cube]
fn load<N: Size>(source: &[Vector<f32, N>], start: usize, #[comptime] size: usize) -> Array<Vector<f32, N>> {
    let mut head = Array::<Vector<f32, N>>::new(size);
    #[unroll]
    for index in 0..size {
        head[index] = source[start + index];
    }
    head
}

#[cube]
fn zeros<N: Size>(#[comptime] size: usize) -> Array<Vector<f32, N>> {
    let mut head = Array::<Vector<f32, N>>::new(size);
    #[unroll]
    for index in 0..size {
        head[index] = Vector::new(0f32);
    }
    head
}

#[cube]
fn dot<N: Size>(head: &Array<Vector<f32, N>>, source: &[Vector<f32, N>], start: usize, #[comptime] size: usize) -> f32 {
    let mut sum = Vector::<f32, N>::new(0f32);
    #[unroll]
    for index in 0..size {
        sum += head[index] * source[start + index];
    }
    sum.vector_sum()
}

#[cube]
fn add_times<N: Size>(
    head: &mut Array<Vector<f32, N>>,
    factor: f32,
    source: &[Vector<f32, N>],
    start: usize,
    #[comptime] size: usize,
) {
    #[unroll]
    for index in 0..size {
        head[index] += source[start + index] * Vector::new(factor);
    }
}

/// `size` is a head's width in vectors. `log_sums` gets the logarithm of each softmax's denominator.
#[cube(launch_unchecked)]
fn forward<N: Size>(
    input: &[Vector<f32, N>],
    spans: &[u32],
    output: &mut [Vector<f32, N>],
    log_sums: &mut [f32],
    scale: f32,
    #[comptime] heads: usize,
    #[comptime] size: usize,
) {
    if ABSOLUTE_POS < log_sums.len() {
        let rows = spans.len() / 2;
        let (row, head) = (ABSOLUTE_POS % rows, ABSOLUTE_POS / rows * size);
        let width = comptime!(heads * size);
        let query = load(input, (3 * row + QUERY) * width + head, size);
        let mut sum = zeros::<N>(size);
        let mut maximum = f32::new(-1e30f32);
        let mut total = 0f32;
        for other in spans[2 * row] as usize..spans[2 * row + 1] as usize {
            let score = dot(&query, input, (3 * other + KEY) * width + head, size) * scale;
            if score > maximum {
                let shrink = (maximum - score).exp();
                #[unroll]
                for index in 0..size {
                    sum[index] *= Vector::new(shrink);
                }
                total *= shrink;
                maximum = score;
            }
            let weight = (score - maximum).exp();
            total += weight;
            add_times(&mut sum, weight, input, (3 * other + VALUE) * width + head, size);
        }
        let share = Vector::<f32, N>::new(total.recip());
        #[unroll]
        for index in 0..size {
            output[row * width + head + index] = sum[index] * share;
        }
        log_sums[ABSOLUTE_POS] = maximum + total.ln();
    }
}

/// The gradient of one `part` of the input. An offset is the dot product of a query's output with its gradient,
/// which the softmax takes from each of its weights' gradients.
#[cube(launch_unchecked)]
#[allow(clippy::too_many_arguments)]
fn backward<N: Size>(
    input: &[Vector<f32, N>],
    spans: &[u32],
    attended: &[Vector<f32, N>],
    gradient: &[Vector<f32, N>],
    log_sums: &[f32],
    offsets: &mut [f32],
    output: &mut [Vector<f32, N>],
    scale: f32,
    #[comptime] heads: usize,
    #[comptime] size: usize,
    #[comptime] part: usize,
) {
    if ABSOLUTE_POS < log_sums.len() {
        let rows = spans.len() / 2;
        let (row, head) = (ABSOLUTE_POS % rows, ABSOLUTE_POS / rows * size);
        let width = comptime!(heads * size);
        let (start, end) = (spans[2 * row] as usize, spans[2 * row + 1] as usize);
        let mut sum = zeros::<N>(size);
        if comptime!(part == QUERY) {
            let query = load(input, (3 * row + QUERY) * width + head, size);
            let own_gradient = load(gradient, row * width + head, size);
            let (log_sum, offset) = (log_sums[ABSOLUTE_POS], dot(&own_gradient, attended, row * width + head, size));
            offsets[ABSOLUTE_POS] = offset;
            for other in start..end {
                let key = (3 * other + KEY) * width + head;
                let change = dot(&own_gradient, input, (3 * other + VALUE) * width + head, size) - offset;
                let weight = (dot(&query, input, key, size) * scale - log_sum).exp();
                add_times(&mut sum, weight * change * scale, input, key, size);
            }
        } else {
            let key = load(input, (3 * row + KEY) * width + head, size);
            let value = load(input, (3 * row + VALUE) * width + head, size);
            for other in start..end {
                let (query, softmax) = ((3 * other + QUERY) * width + head, ABSOLUTE_POS - row + other);
                if comptime!(part == KEY) {
                    let change = dot(&value, gradient, other * width + head, size) - offsets[softmax];
                    let weight = (dot(&key, input, query, size) * scale - log_sums[softmax]).exp();
                    add_times(&mut sum, weight * change * scale, input, query, size);
                } else {
                    let weight = (dot(&key, input, query, size) * scale - log_sums[softmax]).exp();
                    add_times(&mut sum, weight, gradient, other * width + head, size);
                }
            }
        }
        #[unroll]
        for index in 0..size {
            output[(3 * row + part) * width + head + index] = sum[index];
        }
    }
}
