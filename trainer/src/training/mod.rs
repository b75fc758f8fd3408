//! From labelled bills to a model: a `Job` is prepared, one loop runs its objective, and the
//! result is quantized and scored.

mod checkpoint;
mod export;
mod fine_tuning;
mod job;
mod learner;
mod optimizer;
mod prepare;
mod recipe;
mod run;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

pub use checkpoint::Checkpoints;
pub use export::export;
pub use fine_tuning::{Batch, FineTuning, bucketed};
pub use job::Job;
pub use learner::{Learner, Trainable, download};
pub use prepare::prepare;
pub use recipe::{Recipe, Task, TrainingRecipe};
pub use run::{Interrupted, run};

/// The only source of randomness. Each use has its own stream, so none depends on what ran before.
pub fn random(seed: u64, purpose: &str, index: usize) -> ChaCha8Rng {
    ChaCha8Rng::from_seed(Sha256::digest(format!("{seed} {purpose} {index}")).into())
}
