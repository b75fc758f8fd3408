//! The setting of burn's kernel fusion, for the command and the page alike.

use burn_std::config::{BurnConfig, RuntimeConfig};

/// To be called before a GPU starts. With several blocks, burn's search for fusions can wait on one
/// that never closes, and then runs the rest of the pass unfused.
pub fn configure_fusion() {
    let settings = serde_json::json!({"fusion": {"beam_search": {"max_blocks": 1}}});
    BurnConfig::try_set(serde_json::from_value(settings).expect("these are burn's settings"));
}
