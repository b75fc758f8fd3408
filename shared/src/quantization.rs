//! Four-bit weights that expand exactly to small integers with one scale a row.
//!
//! A weight is `row scale × round(LEVELS[code] × block scale / 256)`, with one signed byte of
//! block scale for every 32 weights. The file pays 4.25 bits a weight, and integer kernels run
//! on the very numbers the f32 reference uses, with no second rounding.

use rayon::prelude::*;

pub const BLOCK: usize = 32;

/// Denser near zero, where trained weights are. One side reaches further, and the sign of a
/// block's scale points that side at the block's largest weight.
const LEVELS: [i32; 16] = [-126, -99, -78, -61, -46, -33, -21, -10, 1, 12, 24, 37, 51, 67, 86, 110];

/// The integers stay within seven bits, so the byte products of x86 without VNNI cannot saturate.
const LARGEST_INTEGER: f32 = 63.0;

/// The sixteen integers a block with this scale can hold.
fn palette(block_scale: i8) -> [i8; 16] {
    LEVELS.map(|level| ((level * i32::from(block_scale) + 128) >> 8) as i8)
}

#[derive(Clone, Debug, PartialEq)]
pub struct QuantizedMatrix {
    pub columns: usize,
    pub row_scales: Vec<f32>,
    /// Row after row; each block is its scale, then 16 bytes of codes, low half first.
    pub blocks: Vec<u8>,
}

impl QuantizedMatrix {
    const BLOCK_BYTES: usize = 1 + BLOCK / 2;

    pub fn row_bytes(columns: usize) -> usize {
        columns.div_ceil(BLOCK) * Self::BLOCK_BYTES
    }

    pub fn new(values: &[f32], columns: usize) -> Self {
        let mut blocks = vec![0; values.len() / columns * Self::row_bytes(columns)];
        let rows = values.par_chunks(columns).zip(blocks.par_chunks_mut(Self::row_bytes(columns)));
        let row_scales = rows.map(|(row, blocks)| quantize_row(row, blocks)).collect();
        Self { columns, row_scales, blocks }
    }

    pub fn rows(&self) -> usize {
        self.row_scales.len()
    }

    /// All weights before their rows' scales, row after row.
    pub fn integers(&self) -> Vec<i8> {
        let mut integers = Vec::with_capacity(self.rows() * self.columns);
        (0..self.rows()).for_each(|row| self.expand_row(row, &mut integers, |integer| integer));
        integers
    }

    pub fn dequantize_rows(&self, rows: impl ExactSizeIterator<Item = usize>) -> Vec<f32> {
        let mut values = Vec::with_capacity(rows.len() * self.columns);
        for row in rows {
            let scale = self.row_scales[row];
            self.expand_row(row, &mut values, |integer| f32::from(integer) * scale);
        }
        values
    }

    pub fn dequantize(&self) -> Vec<f32> {
        self.dequantize_rows(0..self.rows())
    }

    fn expand_row<T: Copy>(&self, row: usize, output: &mut Vec<T>, convert: impl Fn(i8) -> T) {
        let row_bytes = Self::row_bytes(self.columns);
        let blocks = self.blocks[row * row_bytes..][..row_bytes].as_chunks::<{ Self::BLOCK_BYTES }>().0.iter();
        for (index, block) in blocks.enumerate() {
            let palette = palette(block[0] as i8).map(&convert);
            let values: [T; BLOCK] =
                std::array::from_fn(|i| palette[usize::from(block[1 + i / 2] >> (i % 2 * 4) & 15)]);
            output.extend_from_slice(&values[..BLOCK.min(self.columns - index * BLOCK)]);
        }
    }
}

fn quantize_row(row: &[f32], blocks: &mut [u8]) -> f32 {
    let largest = row.iter().fold(0f32, |largest, value| largest.max(value.abs()));
    if largest == 0.0 {
        return 0.0;
    }
    let scale = largest / LARGEST_INTEGER;
    for (values, block) in row.chunks(BLOCK).zip(blocks.chunks_mut(QuantizedMatrix::BLOCK_BYTES)) {
        let targets: Vec<f32> = values.iter().map(|value| value / scale).collect();
        let block_scale = best_block_scale(&targets);
        let palette = palette(block_scale).map(f32::from);
        block[0] = block_scale as u8;
        for (i, target) in targets.iter().enumerate() {
            let distance = |code: &usize| (palette[*code] - target).abs();
            let code = (0..16).min_by(|a, b| distance(a).total_cmp(&distance(b))).unwrap_or(0);
            block[1 + i / 2] |= (code as u8) << (i % 2 * 4);
        }
    }
    scale
}

/// Tries the scales, of both signs, around the one that just fits the block's largest weight.
fn best_block_scale(targets: &[f32]) -> i8 {
    let squared_error = |block_scale: i8| {
        let mut distances = [f32::MAX; BLOCK];
        for integer in palette(block_scale) {
            for (distance, target) in distances.iter_mut().zip(targets) {
                let candidate = (f32::from(integer) - target).abs();
                *distance = if candidate < *distance { candidate } else { *distance };
            }
        }
        distances[..targets.len()].iter().map(|distance| distance * distance).sum::<f32>()
    };
    let fitting = 2.0 * targets.iter().fold(0f32, |largest, target| largest.max(target.abs()));
    let magnitudes = (fitting * 0.8) as i8..=(fitting * 1.25 + 1.0) as i8;
    let candidates = magnitudes.flat_map(|magnitude| [magnitude, -magnitude]);
    let scored = candidates.map(|block_scale| (squared_error(block_scale), block_scale));
    scored.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, block_scale)| block_scale)
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    #[test]
    fn bell_shaped_weights_of_any_width_come_back_within_a_tenth() {
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for columns in [1, 7, 32, 33, 384] {
            let bell = |_| (0..6).map(|_| random.random_range(-0.1f32..0.1)).sum();
            let values: Vec<f32> = (0..40 * columns).map(bell).collect();
            let matrix = QuantizedMatrix::new(&values, columns);
            let restored = matrix.dequantize();
            let error: f32 = values.iter().zip(&restored).map(|(a, b)| (a - b).powi(2)).sum();
            let energy: f32 = values.iter().map(|value| value * value).sum();
            assert!((error / energy).sqrt() < 0.1, "{columns} columns");
            for (i, integer) in matrix.integers().into_iter().enumerate() {
                assert_eq!(f32::from(integer) * matrix.row_scales[i / columns], restored[i]);
            }
        }
    }

    #[test]
    fn no_block_scale_leaves_seven_bits() {
        assert!((i8::MIN..=i8::MAX).flat_map(palette).all(|integer| (-63..=63).contains(&integer)));
    }

    #[test]
    fn a_row_of_zeros_stays_zero() {
        assert_eq!(QuantizedMatrix::new(&[0.0; 5], 5).dequantize(), [0.0; 5]);
    }
}
