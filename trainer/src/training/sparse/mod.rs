//! Training the sparse layers.

mod gate;
mod ngrams;
mod svm;

pub use gate::train_gate;
pub use ngrams::{continue_ngrams, train_ngrams};
