//! The real command, and the trainer against outside references.

mod real_data;
mod references;
mod support;
