//! Joins what a model's two parts say into logits that can be read as probabilities.

use serde::{Deserialize, Serialize};

/// Below these, "no" grows surer at another rate: an SVM stops pushing at its margin.
const LOGIT_BEND: f32 = -2.0;
const MARGIN_BEND: f32 = -0.7;

pub const TERMS: usize = 4;

/// One bill's raw scores for each subject. Those of a part that is absent are empty.
#[derive(Clone, Debug, Default)]
pub struct Evidence {
    pub logits: Vec<f32>,
    pub margins: Vec<f32>,
}

impl Evidence {
    pub fn terms(&self, subject: usize) -> [f32; TERMS] {
        let [logit, margin] = [&self.logits, &self.margins].map(|scores| scores.get(subject).copied().unwrap_or(0.0));
        [logit, (logit - LOGIT_BEND).min(0.0), margin, (margin - MARGIN_BEND).min(0.0)]
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// One for each of [`Evidence::terms`].
    pub weights: [f32; TERMS],
    /// One for each subject.
    pub biases: Vec<f32>,
}

impl Calibration {
    pub fn logits(&self, evidence: &Evidence) -> Vec<f32> {
        let logit = |(subject, bias): (usize, &f32)| {
            bias + evidence.terms(subject).iter().zip(self.weights).map(|(term, weight)| term * weight).sum::<f32>()
        };
        self.biases.iter().enumerate().map(logit).collect()
    }
}
