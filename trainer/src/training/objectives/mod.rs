//! What the one training loop can be asked to minimize.

mod augment;
mod balance;
mod batch;
mod distillation;
mod fine_tuning;
mod lessons;
mod masked_lm;
mod uda;

use anyhow::Result;
use burn::tensor::Tensor;

use super::Trainable;
pub use augment::augmenter;
pub use batch::{Batch, bucketed};
pub use distillation::{Distillation, Taught};
pub use fine_tuning::FineTuning;
pub use lessons::Lessons;
pub use masked_lm::{Blank, MaskedLm, mask};
pub use uda::{Uda, UdaBatch};

pub trait Objective: Sync {
    type Batch: Send;

    fn steps_per_epoch(&self) -> usize;

    /// An epoch's batches, which must follow from the seed and `epoch` alone.
    fn epoch(&self, epoch: usize) -> Result<Vec<Self::Batch>>;

    fn examples_in(batch: &Self::Batch) -> usize;

    /// `progress` goes from 0 at the first step toward 1.
    fn loss(&self, model: &Trainable, batch: &Self::Batch, progress: f32) -> Tensor<1>;

    /// `None` if there is no validation data.
    fn validate(&self, model: &Trainable) -> Result<Option<Validation>>;
}

pub struct Validation {
    /// Higher is better.
    pub score: f64,
    pub description: String,
}
