//! The integer product in WebAssembly. rten's kernel for it spends seven instructions on sixteen
//! products; this one spends four, or one with relaxed SIMD.

use std::arch::wasm32::{i32x4_splat, v128};

#[cfg(not(feature = "relaxed-simd"))]
mod lanes {
    use std::arch::wasm32::{i32x4_add, i32x4_dot_i16x8, v128};

    pub type Factor = i16;
    pub const WEIGHT_OFFSET: i32 = 0;

    #[inline(always)]
    pub fn dot_add(inputs: v128, weights: v128, sums: v128) -> v128 {
        i32x4_add(sums, i32x4_dot_i16x8(inputs, weights))
    }
}

#[cfg(feature = "relaxed-simd")]
mod lanes {
    pub use std::arch::wasm32::i32x4_relaxed_dot_i8x16_i7x16_add as dot_add;

    pub type Factor = i8;
    /// Brings weights into 0 to 127, where the instruction gives the same result on every CPU.
    pub const WEIGHT_OFFSET: i32 = 64;
}

use lanes::{Factor, WEIGHT_OFFSET, dot_add};

/// Inputs that one 32-bit lane multiplies at once.
const DEPTH: usize = 4 / size_of::<Factor>();
/// A tile of sums is this many tokens by two vectors, which leaves x86 a few of its 16 registers.
const TOKENS: usize = 4;
const OUTPUTS: usize = 8;

pub struct Weights {
    /// For each group of outputs, for each group of inputs, two vectors of `[outputs, DEPTH]`.
    panels: Vec<[v128; 2]>,
    /// Of each output's weights.
    totals: Vec<i32>,
    inputs: usize,
}

impl Weights {
    /// `integers` is `[outputs, inputs]`.
    pub fn new(integers: &[i8], inputs: usize) -> Self {
        let (outputs, groups) = (integers.len() / inputs, inputs.div_ceil(DEPTH));
        let mut panels = vec![[[0 as Factor; DEPTH]; OUTPUTS]; outputs.div_ceil(OUTPUTS) * groups];
        for (output, row) in integers.chunks(inputs).enumerate() {
            for (panel, weights) in panels[output / OUTPUTS * groups..].iter_mut().zip(row.chunks(DEPTH)) {
                let factors = panel[output % OUTPUTS].iter_mut().zip(weights);
                factors.for_each(|(factor, &weight)| *factor = (i32::from(weight) + WEIGHT_OFFSET) as Factor);
            }
        }
        let totals = integers.chunks(inputs).map(|row| row.iter().copied().map(i32::from).sum()).collect();
        Self { panels: panels.into_iter().map(bytemuck::cast).collect(), totals, inputs }
    }

    /// Each row of `bytes`, less its zero point, times the weights: `[tokens, outputs]`.
    pub fn multiply(&self, bytes: &[u8], zero_points: &[u8]) -> Vec<i32> {
        let (outputs, groups) = (self.totals.len(), self.inputs.div_ceil(DEPTH));
        let mut sums = vec![0; zero_points.len() * outputs];
        let mut block = vec![[0i32; TOKENS]; groups];
        let mut signed: Vec<Factor> = vec![0; groups * DEPTH];
        let blocks = bytes.chunks(TOKENS * self.inputs).zip(zero_points.chunks(TOKENS));
        for ((bytes, zero_points), sums) in blocks.zip(sums.chunks_mut(TOKENS * outputs)) {
            // The kernel multiplies (byte − 128) by (weight + offset), so each sum starts at what makes up for both.
            let rows = bytes.chunks(self.inputs).zip(zero_points).zip(sums.chunks_mut(outputs));
            for (token, ((bytes, &zero_point), sums)) in rows.enumerate() {
                signed.iter_mut().zip(bytes).for_each(|(factor, &byte)| *factor = (i16::from(byte) - 128) as Factor);
                let lanes = signed.as_chunks::<DEPTH>().0;
                block.iter_mut().zip(lanes).for_each(|(group, &lane)| group[token] = bytemuck::cast(lane));
                let excess = WEIGHT_OFFSET * signed.iter().copied().map(i32::from).sum::<i32>();
                let shift = 128 - i32::from(zero_point);
                sums.iter_mut().zip(&self.totals).for_each(|(sum, total)| *sum = shift * total - excess);
            }
            for (index, panel) in self.panels.chunks(groups).enumerate() {
                for (sums, products) in sums.chunks_mut(outputs).zip(tile(&block, panel)) {
                    sums[index * OUTPUTS..].iter_mut().zip(products).for_each(|(sum, product)| *sum += product);
                }
            }
        }
        sums
    }
}

#[cfg_attr(feature = "relaxed-simd", target_feature(enable = "relaxed-simd"))]
#[inline(never)]
fn tile(block: &[[i32; TOKENS]], panel: &[[v128; 2]]) -> [[i32; OUTPUTS]; TOKENS] {
    let mut sums = [[i32x4_splat(0); 2]; TOKENS];
    for (group, &[low, high]) in block.iter().zip(panel) {
        for (sums, &lane) in sums.iter_mut().zip(group) {
            let inputs = i32x4_splat(lane);
            *sums = [dot_add(inputs, low, sums[0]), dot_add(inputs, high, sums[1])];
        }
    }
    bytemuck::cast(sums)
}
