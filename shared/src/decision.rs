//! From logits to probabilities, and from probabilities to subjects.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "rule", rename_all = "kebab-case")]
pub enum Decision {
    /// Every subject that reaches its threshold and, if `at_least_one`, the most probable one.
    MultiLabel { thresholds: Vec<f32>, at_least_one: bool },
    /// The most probable subject.
    SingleLabel,
}

impl Decision {
    pub fn probabilities(&self, logits: &[f32]) -> Vec<f32> {
        match self {
            Self::MultiLabel { .. } => logits.iter().map(|logit| 1.0 / (1.0 + (-logit).exp())).collect(),
            Self::SingleLabel => {
                let largest = logits.iter().copied().fold(f32::MIN, f32::max);
                let weights = logits.iter().map(|logit| (logit - largest).exp());
                let total: f32 = weights.clone().sum();
                weights.map(|weight| weight / total).collect()
            }
        }
    }

    /// The chosen subjects' indices, most probable first.
    pub fn choose(&self, probabilities: &[f32]) -> Vec<usize> {
        let passes = |&(place, subject): &(usize, usize)| match self {
            Self::MultiLabel { thresholds, at_least_one } => {
                probabilities[subject] >= thresholds[subject] || (place == 0 && *at_least_one)
            }
            Self::SingleLabel => place == 0,
        };
        let ranked = rank(probabilities).into_iter().enumerate();
        ranked.filter(passes).map(|(_, subject)| subject).collect()
    }
}

/// Every subject's index, most probable first.
pub fn rank(probabilities: &[f32]) -> Vec<usize> {
    let mut order: Vec<usize> = (0..probabilities.len()).collect();
    order.sort_by(|&a, &b| probabilities[b].total_cmp(&probabilities[a]));
    order
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn multi_label_takes_what_passes_and_else_the_best() {
        let decision = Decision::MultiLabel { thresholds: vec![0.5, 0.3, 0.9], at_least_one: true };
        assert_eq!(decision.choose(&[0.6, 0.7, 0.65]), [1, 0]);
        assert_eq!(decision.choose(&[0.1, 0.05, 0.2]), [2]);
        assert_eq!(decision.choose(&[]), [0usize; 0]);
        let strict = Decision::MultiLabel { thresholds: vec![0.5; 2], at_least_one: false };
        assert_eq!(strict.choose(&[0.4, 0.1]), [0usize; 0]);
    }

    #[test]
    fn single_label_takes_one_and_survives_huge_logits() {
        let probabilities = Decision::SingleLabel.probabilities(&[1000.0, 1000.0 + 3f32.ln(), -1000.0]);
        assert!((probabilities[1] - 0.75).abs() < 1e-4);
        assert_eq!(Decision::SingleLabel.choose(&probabilities), [1]);
    }
}
