//! The messages between the page and an engine's worker.
//!
//! The worker announces that it has started. The page sends the model file as a `Uint8Array`, and
//! then requests as JSON, one at a time. Each message gets one reply, also JSON. A worker that
//! has failed says so at once, asked or not.

pub mod tables;

use std::collections::BTreeMap;
use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Query {
    pub summary: String,
    pub kind: String,
    pub year: Option<u16>,
    pub keywords: String,
}

#[derive(Serialize, Deserialize)]
pub enum Request {
    Classify(Vec<Query>),
    /// A text, and the subject's name.
    Explain(Query, String),
    /// Runs the model's known-answer probes.
    Check,
    /// Runs each length of text once, so that no visitor waits for a shader to compile.
    WarmUp,
}

#[derive(Serialize, Deserialize)]
pub enum Reply {
    Started,
    Loaded(Box<Loaded>),
    Answers(Vec<Answer>),
    Explained(Vec<WordScore>),
    Checked { largest_difference: f32, memory_bytes: usize },
    Warm,
    Failed(String),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Answer {
    /// Every subject, most probable first, or none if there is a `silence`.
    pub suggestions: Vec<Suggestion>,
    pub silence: Option<Silence>,
}

/// Why a text gets no subject.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Silence {
    NoText,
    Procedural,
    NotABill,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suggestion {
    pub subject: String,
    pub probability: f32,
    /// Whether the model's decision rule takes it.
    pub chosen: bool,
}

/// What a word adds to a subject's logit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WordScore {
    pub is_keyword: bool,
    /// In bytes of the summary or of the keywords.
    pub span: Range<usize>,
    pub score: f32,
}

/// What the page shows of the model, and of the device it was loaded on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Loaded {
    pub device: String,
    pub name: String,
    pub encoder: String,
    pub credit: String,
    pub subjects: Vec<String>,
    pub training_examples: usize,
    pub validation_scores: BTreeMap<String, f64>,
    pub subject_scores: BTreeMap<String, f64>,
    pub precision_by_level: BTreeMap<u8, [usize; 2]>,
    pub notes_pt: Vec<String>,
    pub notes_en: Vec<String>,
    pub has_gate: bool,
    pub reads_type: bool,
    pub reads_year: bool,
    pub reads_keywords: bool,
}
