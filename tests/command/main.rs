//! The real command, and the trainer against outside references.

mod chamber;
mod classify;
mod crossval;
mod encoders;
mod explain;
mod exports;
mod fetch;
mod gate;
mod gpu;
mod joining;
mod model_file;
mod objectives;
mod real_data;
mod references;
mod reports;
mod site;
mod stages;
mod support;
mod train;
