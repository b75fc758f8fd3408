//! Batches, and the cross-entropy that every classifying objective is made of.

use burn::tensor::activation::{log_sigmoid, log_softmax, sigmoid, softmax};
use burn::tensor::{Device, Tensor};
use rand::Rng;
use rand::seq::SliceRandom;
use temario_shared::network::matrix;

use crate::training::Task;

/// Lengths are sorted within this many batches: enough to pad little, few enough to stay shuffled.
const BATCHES_PER_BUCKET: usize = 50;

/// Texts, each with what is wanted of it: by default, its subjects.
pub struct Batch<T = Vec<usize>> {
    pub sequences: Vec<Vec<u32>>,
    pub targets: Vec<T>,
}

/// Shuffled batches of examples with similar lengths.
pub fn bucketed<T>(mut examples: Vec<(Vec<u32>, T)>, batch_size: usize, random: &mut impl Rng) -> Vec<Batch<T>> {
    examples.shuffle(random);
    for bucket in examples.chunks_mut(batch_size.saturating_mul(BATCHES_PER_BUCKET)) {
        bucket.sort_by_key(|(sequence, _)| sequence.len());
    }
    let (count, mut examples) = (examples.len().div_ceil(batch_size), examples.into_iter());
    let batch = |_| {
        let (sequences, targets) = examples.by_ref().take(batch_size).unzip();
        Batch { sequences, targets }
    };
    let mut batches: Vec<Batch<T>> = (0..count).map(batch).collect();
    batches.shuffle(random);
    batches
}

/// `[bills, subjects]`: one where a bill has the subject.
pub fn indicators<'a>(
    labels: impl ExactSizeIterator<Item = &'a Vec<usize>>,
    subjects: usize,
    device: &Device,
) -> Tensor<2> {
    let shape = [labels.len(), subjects];
    matrix(
        labels.flat_map(|own| (0..subjects).map(|subject| f32::from(own.contains(&subject)))).collect(),
        shape,
        device,
    )
}

impl Task {
    pub(super) fn probabilities(self, logits: Tensor<2>) -> Tensor<2> {
        if self == Self::SingleLabel { softmax(logits, 1) } else { sigmoid(logits) }
    }

    /// Each subject's part of each bill's cross-entropy. `boosts` multiplies each subject's "yes".
    pub(super) fn cross_entropy(self, logits: Tensor<2>, targets: Tensor<2>, boosts: Option<Tensor<2>>) -> Tensor<2> {
        let yes = boosts.map_or(targets.clone(), |boosts| targets.clone() * boosts);
        if self == Self::SingleLabel {
            return -(log_softmax(logits, 1) * yes);
        }
        let log_yes = log_sigmoid(logits.clone());
        (log_yes.clone() - logits) * (targets - 1.0) - log_yes * yes
    }

    /// Over bills and, for multi-label data, over subjects.
    pub(super) fn mean(self, parts: Tensor<2>) -> Tensor<1> {
        let [bills, _] = parts.dims();
        if self == Self::SingleLabel { parts.sum() / bills as f32 } else { parts.mean() }
    }
}
