//! The matrix product on AVX-512 BF16: inputs rounded to bfloat16, and sums in f32.
//! `rten-gemm` has no kernel for it.

use std::arch::x86_64::*;
use std::mem::{MaybeUninit, transmute};
use std::sync::LazyLock;

use half::bf16;
use rayon::prelude::*;
use rten_tensor::Matrix;
use rten_tensor::prelude::*;

use super::buffer::Buffer;
use super::simd::vectorized;

/// A tile of the output is this many rows of this many vectors. A larger one spills registers.
const TILE_ROWS: usize = 6;
const TILE_VECTORS: usize = 3;
const PANEL: usize = 16 * TILE_VECTORS;
const TASK_ROWS: usize = 2 * PANEL;
/// This much of a panel stays in the first-level cache while a task's rows pass over it.
const PAIRS_AT_ONCE: usize = 192;

fn is_supported() -> bool {
    is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bf16")
}

/// Intel's CPUs have the instruction too, but only AMD's are known to gain by it.
pub fn is_fast() -> bool {
    static IS_FAST: LazyLock<bool> = LazyLock::new(|| is_supported() && __cpuid(0).ebx.to_le_bytes() == *b"Auth");
    *IS_FAST
}

/// Each operand is a contiguous matrix or the transpose of one.
pub fn product(left: Matrix, right: Matrix, bias: Option<&[f32]>) -> Buffer {
    let columns = right.size(1);
    assert!(is_supported() && left.size(1) == right.size(0) && bias.is_none_or(|bias| bias.len() == columns));
    let size = left.size(0) * columns;
    let (left, right) = (Operand::new(left), Operand::new(right.transposed()).side_by_side());
    let mut values = Vec::with_capacity(size);
    let tasks = values.spare_capacity_mut()[..size].par_chunks_mut(TASK_ROWS * columns).enumerate();
    // SAFETY: the CPU's support was checked above.
    tasks.for_each(|(task, output)| unsafe { multiply(&left, task * TASK_ROWS, &right, bias, output, columns) });
    // SAFETY: the tasks cover all `size` values, and `multiply` writes every one it is given.
    unsafe { values.set_len(size) };
    Buffer::new(values, columns)
}

/// Lines to take dot products of, in panels of `PANEL` lines padded with zeros. A word is a pair:
/// two neighbouring values of one line.
struct Operand {
    words: Vec<u32>,
    /// In each line.
    pairs: usize,
    line_step: usize,
    pair_step: usize,
}

impl Operand {
    /// Keeps the order that `lines` has in memory, because transposing costs more than rounding.
    fn new(lines: Matrix) -> Self {
        let [count, depth] = lines.shape();
        let pairs = depth.div_ceil(2);
        let mut words = vec![0; count.next_multiple_of(PANEL) * pairs];
        let panels = words.par_chunks_mut(PANEL * pairs);
        if let Some(values) = lines.data() {
            panels
                .zip(values.par_chunks(PANEL * depth))
                .for_each(|(panel, values)| pair_along_rows(values, depth, panel));
            return Self { words, pairs, line_step: pairs, pair_step: 1 };
        }
        let values = lines.transposed().data().expect("contiguous one way or the other");
        panels.enumerate().for_each(|(index, panel)| pair_down_columns(values, count, index * PANEL, panel));
        Self { words, pairs, line_step: 1, pair_step: PANEL }
    }

    /// With a panel's lines next to each other, as a vector loads them.
    fn side_by_side(mut self) -> Self {
        if self.pair_step == PANEL {
            return self;
        }
        self.words.par_chunks_mut(PANEL * self.pairs).for_each(|panel| {
            let lines = panel.to_vec();
            for (pair, words) in panel.as_chunks_mut::<PANEL>().0.iter_mut().enumerate() {
                words.iter_mut().zip(lines.chunks_exact(self.pairs)).for_each(|(word, line)| *word = line[pair]);
            }
        });
        Self { line_step: 1, pair_step: PANEL, ..self }
    }

    fn starting_at(&self, line: usize, pair: usize) -> &[u32] {
        &self.words[(line - line % PANEL) * self.pairs + line % PANEL * self.line_step + pair * self.pair_step..]
    }
}

#[inline(always)]
fn word(first: f32, second: f32) -> u32 {
    let rounded = |value| u32::from(bf16::from_f32(value).to_bits());
    rounded(first) | rounded(second) << 16
}

fn pair_along_rows(values: &[f32], columns: usize, panel: &mut [u32]) {
    vectorized(
        #[inline(always)]
        || {
            for (row, words) in values.chunks(columns).zip(panel.chunks_mut(columns.div_ceil(2))) {
                let (pairs, odd) = row.as_chunks();
                words.iter_mut().zip(pairs).for_each(|(target, &[first, second])| *target = word(first, second));
                if let &[last] = odd {
                    words[pairs.len()] = word(last, 0.0);
                }
            }
        },
    );
}

fn pair_down_columns(values: &[f32], columns: usize, first_column: usize, panel: &mut [u32]) {
    vectorized(
        #[inline(always)]
        || {
            for (rows, words) in values.chunks(2 * columns).zip(panel.as_chunks_mut::<PANEL>().0) {
                let (first, second) = (&rows[first_column..columns], rows.get(columns + first_column..));
                let second = second.filter(|row| !row.is_empty()).unwrap_or(&[0.0; PANEL]);
                for ((target, &first), &second) in words.iter_mut().zip(first).zip(second) {
                    *target = word(first, second);
                }
            }
        },
    );
}

/// Fills `output`, the rows of the product from `first_row` on.
#[target_feature(enable = "avx512f,avx512bf16")]
fn multiply(
    left: &Operand,
    first_row: usize,
    right: &Operand,
    bias: Option<&[f32]>,
    output: &mut [MaybeUninit<f32>],
    columns: usize,
) {
    for first_pair in (0..left.pairs).step_by(PAIRS_AT_ONCE) {
        let pairs = PAIRS_AT_ONCE.min(left.pairs - first_pair);
        for column in (0..columns).step_by(PANEL) {
            let panel = &right.starting_at(column, first_pair).as_chunks().0[..pairs];
            for (tile, rows) in output.chunks_mut(TILE_ROWS * columns).enumerate() {
                let lines = left.starting_at(first_row + tile * TILE_ROWS, first_pair);
                let sums = tile_sums(lines, left.line_step, left.pair_step, panel);
                for (row, sums) in rows.chunks_mut(columns).zip(&sums) {
                    for (start, &sum) in (column..columns).step_by(16).zip(sums) {
                        let mask = u16::MAX >> (start + 16).saturating_sub(columns);
                        let target = row[start..].as_mut_ptr().cast::<f32>();
                        let earlier = if first_pair > 0 {
                            Some(target.cast_const())
                        } else {
                            bias.map(|bias| bias[start..].as_ptr())
                        };
                        // SAFETY: the mask ends with the row and the bias, and the first pairs wrote `target`.
                        unsafe {
                            let sum =
                                earlier.map_or(sum, |earlier| _mm512_add_ps(sum, _mm512_maskz_loadu_ps(mask, earlier)));
                            _mm512_mask_storeu_ps(target, mask, sum);
                        }
                    }
                }
            }
        }
    }
}

#[target_feature(enable = "avx512f,avx512bf16")]
fn tile_sums(
    lines: &[u32],
    line_step: usize,
    pair_step: usize,
    panel: &[[u32; PANEL]],
) -> [[__m512; TILE_VECTORS]; TILE_ROWS] {
    assert!((TILE_ROWS - 1) * line_step + (panel.len() - 1) * pair_step < lines.len());
    let mut sums = [[_mm512_setzero_ps(); TILE_VECTORS]; TILE_ROWS];
    for (pair, &words) in panel.iter().enumerate() {
        // SAFETY: any bits make a vector.
        let vectors = unsafe { transmute::<[u32; PANEL], [__m512bh; TILE_VECTORS]>(words) };
        for (line, sums) in sums.iter_mut().enumerate() {
            let index = line * line_step + pair * pair_step;
            // SAFETY: the last index was checked above, and any bits make a vector.
            let factor = unsafe { transmute::<[u32; 16], __m512bh>([*lines.get_unchecked(index); 16]) };
            sums.iter_mut().zip(vectors).for_each(|(sum, vector)| *sum = _mm512_dpbf16_ps(*sum, factor, vector));
        }
    }
    sums
}
