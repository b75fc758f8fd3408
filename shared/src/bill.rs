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

/// A choice among a bill's optional fields.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fields {
    #[serde(rename = "type")]
    pub kind: bool,
    pub year: bool,
    pub keywords: bool,
}

impl Fields {
    pub const ALL: Self = Self { kind: true, year: true, keywords: true };
    pub const NONE: Self = Self { kind: false, year: false, keywords: false };
    pub const TYPE_AND_YEAR: Self = Self { keywords: false, ..Self::ALL };
}

impl Bill {
    pub fn from_summary(summary: impl Into<String>) -> Self {
        Self { summary: summary.into(), ..Self::default() }
    }

    /// The summary and these fields, with the others empty.
    pub fn showing(&self, shown: Fields) -> Self {
        let text = |text: &String, is_shown| if is_shown { text.clone() } else { String::new() };
        Self {
            summary: self.summary.clone(),
            kind: text(&self.kind, shown.kind),
            year: self.year.filter(|_| shown.year),
            keywords: text(&self.keywords, shown.keywords),
        }
    }

    /// A summary without a letter or digit gives nothing to classify.
    pub fn has_summary(&self) -> bool {
        self.summary.chars().any(char::is_alphanumeric)
    }
}
