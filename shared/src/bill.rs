//! The part of a bill that a model may read.

use serde::{Deserialize, Serialize};

/// Subjects are not a field here, so no model can read them by accident.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Bill {
    pub summary: String,
    /// The type's abbreviation, such as "PL". Empty when unknown.
    #[serde(default, rename = "type")]
    pub kind: String,
    #[serde(default)]
    pub year: Option<u16>,
    #[serde(default)]
    pub keywords: String,
}

impl Bill {
    pub fn from_summary(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }

    /// A summary without a letter or digit gives nothing to classify.
    pub fn has_summary(&self) -> bool {
        self.summary.chars().any(char::is_alphanumeric)
    }
}
