//! A linear layer in which most weights are zero. docs/formats.md gives its layout.

use super::Feature;
use super::features::KEY_BITS;
use crate::container::{Cursor, Problem, Writer, corrupt};

/// A weight is `step × code × |code|`, which is finest near zero, where most weights are.
const LARGEST_CODE: f32 = 40.0;
/// Keys that differ only in this many low bits share a bucket.
const BUCKET_BITS: u32 = KEY_BITS - 16;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct SparseLayer {
    outputs: usize,
    step: f32,
    /// Ascending.
    keys: Vec<u32>,
    /// Where each bucket's keys start. Searching all the keys would miss the cache at every step.
    buckets: Vec<u32>,
    /// Where each key's entries end.
    ends: Vec<u32>,
    /// An output and its weight's code.
    entries: Vec<(u16, i8)>,
}

impl SparseLayer {
    /// Each row is a feature's key and its weight for every output.
    pub fn new(outputs: usize, mut rows: Vec<(u32, &[f32])>) -> Self {
        rows.sort_unstable_by_key(|(key, _)| *key);
        let largest = rows.iter().flat_map(|(_, row)| *row).fold(f32::MIN_POSITIVE, |a, b| a.max(b.abs()));
        let mut layer = Self { outputs, step: largest / (LARGEST_CODE * LARGEST_CODE), ..Self::default() };
        for (key, row) in rows {
            let before = layer.entries.len();
            let codes = row.iter().map(|weight| (weight.abs() / layer.step).sqrt().round().copysign(*weight) as i8);
            layer.entries.extend((0..).zip(codes).filter(|(_, code)| *code != 0));
            if layer.entries.len() > before {
                layer.keys.push(key);
                layer.ends.push(layer.entries.len() as u32);
            }
        }
        layer.indexed()
    }

    fn indexed(mut self) -> Self {
        for (index, key) in self.keys.iter().enumerate() {
            self.buckets.resize((key >> BUCKET_BITS) as usize + 1, index as u32);
        }
        self
    }

    fn find(&self, key: u32) -> Option<usize> {
        let bucket = (key >> BUCKET_BITS) as usize;
        let start = *self.buckets.get(bucket)? as usize;
        let end = self.buckets.get(bucket + 1).map_or(self.keys.len(), |&end| end as usize);
        self.keys[start..end].binary_search(&key).ok().map(|place| start + place)
    }

    /// Zero for the empty layer of a model that has none.
    pub fn outputs(&self) -> usize {
        self.outputs
    }

    fn row(&self, index: usize) -> &[(u16, i8)] {
        let start = index.checked_sub(1).map_or(0, |before| self.ends[before]);
        &self.entries[start as usize..self.ends[index] as usize]
    }

    /// A feature's weights that are not zero, each with its output.
    pub fn weights(&self, key: u32) -> impl Iterator<Item = (usize, f32)> {
        let row = self.find(key).map_or(&[][..], |index| self.row(index));
        row.iter().map(|&(output, code)| (output.into(), self.step * f32::from(code) * f32::from(code).abs()))
    }

    /// The sum of two layers, with the outputs of the wider.
    pub fn plus(&self, other: &Self) -> Self {
        let mut keys = [&self.keys[..], &other.keys].concat();
        keys.sort_unstable();
        keys.dedup();
        let outputs = self.outputs.max(other.outputs);
        let mut dense = vec![0.0; keys.len() * outputs];
        for (&key, row) in keys.iter().zip(dense.chunks_mut(outputs)) {
            self.weights(key).chain(other.weights(key)).for_each(|(output, weight)| row[output] += weight);
        }
        Self::new(outputs, keys.into_iter().zip(dense.chunks(outputs)).collect())
    }

    pub fn apply(&self, features: &[Feature]) -> Vec<f32> {
        let mut sums = vec![0.0; self.outputs];
        for feature in features {
            self.weights(feature.key).for_each(|(output, weight)| sums[output] += weight * feature.value);
        }
        sums
    }

    /// Numbers of one kind lie together, which halves their compressed size.
    pub(crate) fn write(&self, body: &mut Writer) {
        let gaps = |ascending: &[u32]| -> Vec<u32> {
            ascending.iter().zip([&0].into_iter().chain(ascending)).map(|(next, last)| next - last).collect()
        };
        body.json(&(self.outputs, self.step));
        body.integers(gaps(&self.keys));
        body.integers(gaps(&self.ends));
        let outputs = |index| gaps(&self.row(index).iter().map(|(output, _)| u32::from(*output)).collect::<Vec<_>>());
        body.integers((0..self.keys.len()).flat_map(outputs));
        body.integers(self.entries.iter().map(|(_, code)| u32::from(code.unsigned_abs()) << 1 | u32::from(*code < 0)));
    }

    pub(crate) fn read(body: &mut Cursor) -> Result<Self, Problem> {
        let (outputs, step): (usize, f32) = body.json()?;
        let (keys, ends) = (running_sums(&body.integers()?).collect(), running_sums(&body.integers()?).collect());
        let mut layer = Self { outputs, step, keys, ends, ..Self::default() };
        let (output_gaps, codes) = (body.integers()?, body.integers()?);
        let total = layer.ends.last().map_or(0, |&end| end as usize);
        if layer.keys.len() != layer.ends.len() || [output_gaps.len(), codes.len()] != [total; 2] {
            return Err(corrupt("the parts of a sparse layer disagree on its size"));
        }
        layer.entries.reserve_exact(total);
        for &end in &layer.ends {
            let row = layer.entries.len()..end as usize;
            for (output, code) in running_sums(&output_gaps[row.clone()]).zip(&codes[row]) {
                let output = u16::try_from(output).ok().filter(|&output| usize::from(output) < outputs);
                let size = (code >> 1 & 127) as i8;
                let code = if code & 1 == 1 { -size } else { size };
                layer.entries.push((output.ok_or_else(|| corrupt("a sparse weight has no output"))?, code));
            }
        }
        Ok(layer.indexed())
    }
}

fn running_sums(gaps: &[u32]) -> impl Iterator<Item = u32> {
    gaps.iter().scan(0u32, |sum, &gap| {
        *sum = sum.saturating_add(gap);
        Some(*sum)
    })
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;
    use crate::container::Format;

    #[test]
    fn random_layers_survive_a_file_and_stay_near_the_dense_product() {
        const FORMAT: Format = Format { name: "test", magic: b"TESTTEST", version: 1 };
        let mut random = ChaCha8Rng::seed_from_u64(1);
        for (rows, outputs) in [(0, 0), (1, 1), (50, 3), (300, 400)] {
            let weight = |_| if random.random_bool(0.3) { random.random_range(-1.0..1.0) } else { 0.0 };
            let dense: Vec<f32> = (0..rows * outputs).map(weight).collect();
            let keyed: Vec<_> = (0..rows)
                .map(|row| {
                    ((rows - row) as u32 * 2 * (1 + outputs as u32 % 7 * 1000), &dense[row * outputs..][..outputs])
                })
                .collect();
            let layer = SparseLayer::new(outputs, keyed.clone());
            assert_eq!(FORMAT.read(&FORMAT.write(|body| layer.write(body)), SparseLayer::read).unwrap(), layer);
            for (key, row) in keyed {
                let found = layer.apply(&[Feature { key, value: 2.0 }, Feature { key: key + 1, value: 9.0 }]);
                assert!(found.iter().zip(row).all(|(found, weight)| (found - 2.0 * weight).abs() < 0.05));
            }
        }
    }
}
