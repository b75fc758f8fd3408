//! The `temario` command: trains models, classifies and scores tables, and builds the site.

pub mod commands;
pub mod device;
pub mod encoder;
mod files;
mod inference;
pub mod metrics;
mod progress;
mod site;
pub mod training;
