//! What Temário's command and page must agree on. Bytes in, values out: nothing here touches
//! files, the network, a clock or the DOM.

pub mod bill;
pub mod calibration;
pub mod classifier;
pub mod container;
pub mod decision;
pub mod explain;
pub mod gate;
pub mod model;
pub mod network;
pub mod ngrams;
pub mod quantization;
pub mod reader;
#[cfg(feature = "tables")]
pub mod table;

pub use temario_text as text;
