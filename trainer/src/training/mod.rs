//! From bills to a model: a `Job` is prepared, the `pipeline` runs its stages through one loop, and
//! the result is quantized, calibrated and scored.

mod advice;
mod assemble;
mod calibrate;
mod checkpoint;
pub mod continuing;
mod corpus;
mod dropout;
mod head;
mod job;
mod learner;
pub mod objectives;
mod optimizer;
mod pipeline;
mod prepare;
pub mod recipe;
mod run;
mod sparse;
mod stop;
pub mod stratify;
mod teachers;

use rand::SeedableRng;
use rand_chacha::ChaCha8Rng;
use sha2::{Digest, Sha256};

pub use checkpoint::Store;
pub use corpus::{Data, Paraphrases};
pub use job::{Job, TeacherSource};
pub use learner::{Learner, Trainable, download};
pub use pipeline::Pipeline;
pub use prepare::{index_subjects, prepare, prepare_adaptation};
pub use recipe::{Recipe, Task, TrainingRecipe};
pub use stop::Interrupted;

/// The only source of randomness. Each use has its own stream, so none depends on what ran before.
pub fn random(seed: u64, purpose: &str, index: usize) -> ChaCha8Rng {
    ChaCha8Rng::from_seed(Sha256::digest(format!("{seed} {purpose} {index}")).into())
}

/// Changes whenever `value` does.
pub fn fingerprint(value: &impl serde::Serialize) -> String {
    crate::files::sha256(serde_json::to_vec(value).expect("plain data serializes"))
}
