//! The real command, and the trainer against outside references.

mod classify;
mod encoders;
mod gpu;
mod model_file;
mod real_data;
mod references;
mod site;
mod support;
mod train;
