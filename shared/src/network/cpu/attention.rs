//! Self-attention, one text and one head at a time, so that each fits in the first-level cache.
//!
//! A head's matrices are a few dozen rows and columns. A general matrix product spends longer
//! packing those than multiplying them, so this file has its own small one.

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdOp};
use rten_vecmath::Softmax;

use super::Spans;
use super::buffer::{Backward, Buffer};
use super::simd::dot;

pub fn attention([qkv]: [Buffer; 1], spans: Spans, heads: usize) -> (Buffer, impl Backward<1>) {
    let width = qkv.columns() / 3;
    let head_width = width / heads;
    let output = for_each_text(&spans, width, |first_row, output| {
        let qkv = &qkv.values()[first_row * 3 * width..][..3 * output.len()];
        let (mut head, mut context) = (Head::default(), Tile::default());
        for column in (0..width).step_by(head_width) {
            head.attend(qkv, width, column, head_width);
            context.multiply(head.weights.view(), &head.value);
            context.store(&mut output[column..], width);
        }
    });

    let backward = move |gradient: Buffer| {
        [for_each_text(&spans, 3 * width, |first_row, output| {
            let qkv = &qkv.values()[first_row * 3 * width..][..output.len()];
            let gradient = &gradient.values()[first_row * width..];
            let mut head = Head::default();
            let [mut context, mut scores, mut operand, mut result]: [Tile; 4] = Default::default();
            for column in (0..width).step_by(head_width) {
                // Recomputing the weights costs less than keeping them.
                let [query, key, value] = head.attend(qkv, width, column, head_width);
                context.load(View { values: &gradient[column..], row_step: width, ..query }, 1.0);
                result.multiply(head.weights.view().transposed(), &context);
                result.store(&mut output[2 * width + column..], 3 * width);

                operand.load(value.transposed(), 1.0);
                scores.multiply(context.view(), &operand);
                for (scores, weights) in scores.rows_mut().zip(head.weights.rows_mut()) {
                    let mean = dot(scores, weights);
                    scores.iter_mut().zip(weights).for_each(|(score, weight)| *score = *weight * (*score - mean));
                }
                for (scores, other, offset) in [(scores.view(), key, 0), (scores.view().transposed(), query, width)] {
                    operand.load(other, score_scale(head_width));
                    result.multiply(scores, &operand);
                    result.store(&mut output[offset + column..], 3 * width);
                }
            }
        })]
    };
    (output, backward)
}

fn score_scale(head_width: usize) -> f32 {
    (head_width as f32).sqrt().recip()
}

/// Builds a `[tokens, columns]` buffer, giving `fill` each text's first row and its part.
fn for_each_text(spans: &Spans, columns: usize, fill: impl Fn(usize, &mut [f32]) + Sync) -> Buffer {
    let mut values = vec![0.0; spans.last().map_or(0, |span| span.end) * columns];
    let mut rest = values.as_mut_slice();
    let parts: Vec<_> = spans.iter().map(|span| (span.start, rest.split_off_mut(..span.len() * columns))).collect();
    parts.into_par_iter().for_each(|(first_row, part)| fill(first_row, part.expect("spans tile the rows")));
    Buffer::new(values, columns)
}

#[derive(Default)]
struct Head {
    key: Tile,
    value: Tile,
    /// How much each token (row) attends to each other (column).
    weights: Tile,
}

impl Head {
    /// Computes the weights of the head that starts at `column`. Returns its query, key and value.
    fn attend<'a>(&mut self, qkv: &'a [f32], width: usize, column: usize, head_width: usize) -> [View<'a>; 3] {
        let [query, key, value] = [0, 1, 2].map(|part| View {
            values: &qkv[part * width + column..],
            rows: qkv.len() / (3 * width),
            columns: head_width,
            row_step: 3 * width,
            column_step: 1,
        });
        self.key.load(key.transposed(), score_scale(head_width));
        self.value.load(value, 1.0);
        self.weights.multiply(query, &self.key);
        for row in self.weights.rows_mut() {
            Softmax::new_mut(row).dispatch();
        }
        [query, key, value]
    }
}

#[derive(Clone, Copy)]
struct View<'a> {
    values: &'a [f32],
    rows: usize,
    columns: usize,
    row_step: usize,
    column_step: usize,
}

impl View<'_> {
    fn transposed(self) -> Self {
        Self { rows: self.columns, columns: self.rows, row_step: self.column_step, column_step: self.row_step, ..self }
    }
}

/// A small matrix whose rows have room for whole pairs of the widest vectors.
#[derive(Default)]
struct Tile {
    values: Vec<f32>,
    rows: usize,
    columns: usize,
    row_step: usize,
}

impl Tile {
    /// Rows computed together, which with two vectors of columns fill eight registers.
    const ROWS_AT_ONCE: usize = 4;

    fn reshape(&mut self, rows: usize, columns: usize) {
        (self.rows, self.columns, self.row_step) = (rows, columns, columns.next_multiple_of(32));
        self.values.resize(rows.next_multiple_of(Self::ROWS_AT_ONCE) * self.row_step, 0.0);
    }

    fn view(&self) -> View<'_> {
        View { values: &self.values, rows: self.rows, columns: self.columns, row_step: self.row_step, column_step: 1 }
    }

    fn rows_mut(&mut self) -> impl Iterator<Item = &mut [f32]> {
        self.values.chunks_mut(self.row_step).take(self.rows).map(|row| &mut row[..self.columns])
    }

    fn load(&mut self, source: View, scale: f32) {
        self.reshape(source.rows, source.columns);
        for (index, row) in self.rows_mut().enumerate() {
            let values = &source.values[index * source.row_step..];
            if source.column_step == 1 {
                row.iter_mut().zip(values).for_each(|(cell, value)| *cell = value * scale);
            } else {
                row.iter_mut()
                    .enumerate()
                    .for_each(|(column, cell)| *cell = values[column * source.column_step] * scale);
            }
        }
    }

    fn store(&mut self, target: &mut [f32], row_step: usize) {
        for (row, target) in self.rows_mut().zip(target.chunks_mut(row_step)) {
            target[..row.len()].copy_from_slice(row);
        }
    }

    fn multiply(&mut self, left: View, right: &Tile) {
        self.reshape(left.rows, right.columns);
        Product { left, right, output: self }.dispatch();
    }
}

struct Product<'a> {
    left: View<'a>,
    right: &'a Tile,
    output: &'a mut Tile,
}

impl SimdOp for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn eval<I: Isa>(self, isa: I) {
        let (Self { left, right, output }, ops) = (self, isa.f32());
        assert_eq!(left.columns, right.rows);
        assert!((left.rows - 1) * left.row_step + (left.columns - 1) * left.column_step < left.values.len());
        for (block, outputs) in output.values.chunks_mut(Tile::ROWS_AT_ONCE * output.row_step).enumerate() {
            // The last block repeats the last row into the output's spare rows.
            let starts: [usize; Tile::ROWS_AT_ONCE] =
                std::array::from_fn(|row| (block * Tile::ROWS_AT_ONCE + row).min(left.rows - 1) * left.row_step);
            for column in (0..right.columns).step_by(2 * ops.len()) {
                let mut sums = [[ops.zero(); 2]; Tile::ROWS_AT_ONCE];
                for (depth, right_row) in right.values.chunks_exact(right.row_step).take(right.rows).enumerate() {
                    let [low, high] = ops.load_many(&right_row[column..]);
                    for (sums, start) in sums.iter_mut().zip(starts) {
                        // SAFETY: the row and `depth` are within `left`, whose last value was checked above.
                        let factor = ops.splat(unsafe { *left.values.get_unchecked(start + depth * left.column_step) });
                        *sums = [ops.mul_add(factor, low, sums[0]), ops.mul_add(factor, high, sums[1])];
                    }
                }
                for (row, [low, high]) in sums.into_iter().enumerate() {
                    ops.store(low, &mut outputs[row * output.row_step + column..]);
                    ops.store(high, &mut outputs[row * output.row_step + column + ops.len()..]);
                }
            }
        }
    }
}
