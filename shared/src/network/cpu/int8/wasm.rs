//! The integer product in WebAssembly. rten's kernel for it spends seven instructions on sixteen
//! products; this one spends four, or with relaxed SIMD one to three.

use std::arch::wasm32::{i16x8_splat, i32x4_splat, v128};
use std::hint::black_box;

#[cfg(not(feature = "relaxed-simd"))]
mod lanes {
    use std::arch::wasm32::{i32x4_add, i32x4_dot_i16x8, v128};

    pub type Factor = i16;
    pub const WEIGHT_OFFSET: i32 = 0;

    pub fn prefers_split() -> bool {
        false
    }

    #[inline(always)]
    pub fn dot_add<const SPLIT: bool>(inputs: v128, weights: v128, sums: v128, _ones: v128) -> v128 {
        i32x4_add(sums, i32x4_dot_i16x8(inputs, weights))
    }
}

#[cfg(feature = "relaxed-simd")]
mod lanes {
    use std::arch::wasm32::*;
    use std::hint::black_box;

    pub type Factor = i8;
    /// Brings weights into 0 to 127, where the instruction gives the same result on every CPU.
    pub const WEIGHT_OFFSET: i32 = 64;

    /// Whether this is an x86 without VNNI, where the browser spends five instructions on the whole dot product.
    /// Only there do sums of pairs saturate at 16 bits.
    #[target_feature(enable = "relaxed-simd")]
    pub fn prefers_split() -> bool {
        let sums =
            i32x4_relaxed_dot_i8x16_i7x16_add(black_box(i8x16_splat(127)), black_box(u8x16_splat(255)), i32x4_splat(0));
        i32x4_extract_lane::<0>(sums) == 2 * i32::from(i16::MAX)
    }

    #[inline]
    #[target_feature(enable = "relaxed-simd")]
    pub fn dot_add<const SPLIT: bool>(inputs: v128, weights: v128, sums: v128, ones: v128) -> v128 {
        if SPLIT {
            i32x4_add(sums, i32x4_dot_i16x8(i16x8_relaxed_dot_i8x16_i7x16(inputs, weights), ones))
        } else {
            i32x4_relaxed_dot_i8x16_i7x16_add(inputs, weights, sums)
        }
    }
}

use lanes::{Factor, WEIGHT_OFFSET, dot_add, prefers_split};

/// Inputs that one 32-bit lane multiplies at once.
const DEPTH: usize = 4 / size_of::<Factor>();
/// A tile of sums is a few tokens by two vectors, as many as fit the 16 registers of x86.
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
        if prefers_split() {
            self.in_tiles::<3, true>(bytes, zero_points)
        } else {
            self.in_tiles::<4, false>(bytes, zero_points)
        }
    }

    fn in_tiles<const TOKENS: usize, const SPLIT: bool>(&self, bytes: &[u8], zero_points: &[u8]) -> Vec<i32> {
        let (tokens, groups) = (zero_points.len(), self.inputs.div_ceil(DEPTH));
        let (outputs, tiles) = (self.totals.len(), self.totals.len().div_ceil(OUTPUTS));
        let mut blocks = vec![[0i32; TOKENS]; tokens.div_ceil(TOKENS) * groups];
        let mut sums = vec![[0i32; OUTPUTS]; tokens.next_multiple_of(TOKENS) * tiles];
        let mut signed: Vec<Factor> = vec![0; groups * DEPTH];
        // The kernel multiplies (byte − 128) by (weight + offset), so each sum starts at what makes up for both.
        let rows = bytes.chunks(self.inputs).zip(zero_points).zip(sums.chunks_mut(tiles));
        for (token, ((bytes, &zero_point), sums)) in rows.enumerate() {
            signed.iter_mut().zip(bytes).for_each(|(factor, &byte)| *factor = (i16::from(byte) - 128) as Factor);
            let lanes = blocks[token / TOKENS * groups..].iter_mut().zip(signed.as_chunks::<DEPTH>().0);
            lanes.for_each(|(group, &lane)| group[token % TOKENS] = bytemuck::cast(lane));
            let excess = WEIGHT_OFFSET * signed.iter().copied().map(i32::from).sum::<i32>();
            let shift = 128 - i32::from(zero_point);
            sums.as_flattened_mut().iter_mut().zip(&self.totals).for_each(|(sum, total)| *sum = shift * total - excess);
        }
        // A panel stays in the nearest cache while every token meets it.
        for (index, panel) in self.panels.chunks(groups).enumerate() {
            for (first, block) in (index..).step_by(TOKENS * tiles).zip(blocks.chunks(groups)) {
                for (token, products) in tile::<TOKENS, SPLIT>(block, panel).into_iter().enumerate() {
                    let sums = &mut sums[first + token * tiles];
                    *sums = std::array::from_fn(|output| sums[output] + products[output]);
                }
            }
        }
        let mut sums = sums.into_flattened();
        if !outputs.is_multiple_of(OUTPUTS) {
            sums = sums.chunks(tiles * OUTPUTS).flat_map(|row| &row[..outputs]).copied().collect();
        }
        sums.truncate(tokens * outputs);
        sums
    }
}

#[cfg_attr(feature = "relaxed-simd", target_feature(enable = "relaxed-simd"))]
#[inline(never)]
fn tile<const TOKENS: usize, const SPLIT: bool>(
    block: &[[i32; TOKENS]],
    panel: &[[v128; 2]],
) -> [[i32; OUTPUTS]; TOKENS] {
    // As a constant, it would be built anew for each product.
    let ones = if SPLIT { black_box(i16x8_splat(1)) } else { i16x8_splat(1) };
    let mut sums = [[i32x4_splat(0); 2]; TOKENS];
    for (group, &[low, high]) in block.iter().zip(panel) {
        for (sums, &lane) in sums.iter_mut().zip(group) {
            let inputs = i32x4_splat(lane);
            *sums = [dot_add::<SPLIT>(inputs, low, sums[0], ones), dot_add::<SPLIT>(inputs, high, sums[1], ones)];
        }
    }
    sums.map(bytemuck::cast)
}
