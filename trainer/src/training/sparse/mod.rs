//! Training the sparse layers.

mod ngrams;
mod svm;

pub use ngrams::train_ngrams;
