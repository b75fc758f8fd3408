//! A word's score is what the logit loses without it. This needs no gradients, so the page can run it.

use std::collections::BTreeMap;

use super::{Word, with_only, words};
use crate::bill::Bill;
use crate::calibration::Evidence;
use crate::classifier::{Classifier, ClassifierError};
use crate::text::key;

/// The encoder reads about this many tokens in all, which takes a browser half a second.
const TOKEN_BUDGET: usize = 3000;
const MOST_DISTINCT_WORDS: usize = 200;

impl Classifier {
    /// A word is left out wherever it stands. In a long text the encoder is run again only for the
    /// words that the n-grams find most telling.
    pub async fn explain_by_occlusion(&self, bill: &Bill, subject: usize) -> Result<Vec<Word>, ClassifierError> {
        let bill = &self.header.reading.view(bill);
        let mut words = words(bill);
        let keys: Vec<String> = words.iter().map(|word| key(word.text(bill))).collect();
        let whole = self.evidence(&[bill]).await?.remove(0);
        let logit = |evidence: &Evidence| self.header.calibration.logits(evidence)[subject];
        let loss = |evidence: &Evidence| logit(&whole) - logit(evidence);

        let mut trials: Vec<(&String, Bill, Evidence)> = Vec::new();
        for left_out in keys.iter().filter(|key| !key.is_empty()) {
            if trials.len() < MOST_DISTINCT_WORDS && trials.iter().all(|(tried, ..)| *tried != left_out) {
                let rest =
                    with_only(bill, words.iter().zip(&keys).filter(|(_, key)| *key != left_out).map(|(word, _)| word));
                let evidence = Evidence { logits: whole.logits.clone(), margins: self.margins(&rest) };
                trials.push((left_out, rest, evidence));
            }
        }
        trials.sort_by(|a, b| loss(&b.2).abs().total_cmp(&loss(&a.2).abs()).then(b.0.len().cmp(&a.0.len())));
        let passes = (TOKEN_BUDGET / self.reader().sequence(bill)?.len()).max(8);
        let sequences = trials
            .iter()
            .take(passes)
            .map(|(_, rest, _)| self.reader().sequence(rest))
            .collect::<Result<Vec<_>, _>>()?;
        for (trial, logits) in trials.iter_mut().zip(self.encoder_logits(&sequences).await?) {
            trial.2.logits = logits;
        }
        let scores: BTreeMap<&String, f32> = trials.iter().map(|(key, _, evidence)| (*key, loss(evidence))).collect();
        words.iter_mut().zip(&keys).for_each(|(word, key)| word.score = scores.get(key).copied().unwrap_or(0.0));
        Ok(words)
    }
}
