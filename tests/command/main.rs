//! The real command, and the trainer against outside references.

mod classify;
mod crossval;
mod encoders;
mod gate;
mod gpu;
mod model_file;
mod objectives;
mod real_data;
mod references;
mod reports;
mod site;
mod stages;
mod support;
mod train;
