//! Which words of a bill speak for a subject, and which against. Both methods cover the whole model:
//! the encoder, the n-grams and their calibration.

#[cfg(feature = "train")]
pub mod gradients;
mod occlusion;

use std::ops::Range;

use serde::Serialize;

use crate::bill::Bill;
use crate::ngrams::MAX_CHARACTERS;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Field {
    Summary,
    Keywords,
}

/// A run of characters between spaces, and what it adds to the subject's logit.
#[derive(Clone, Debug)]
pub struct Word {
    pub field: Field,
    /// In bytes of the original text.
    pub span: Range<usize>,
    pub score: f32,
}

impl Field {
    pub const ALL: [Self; 2] = [Self::Summary, Self::Keywords];

    pub fn of(self, bill: &Bill) -> &str {
        match self {
            Self::Summary => &bill.summary,
            Self::Keywords => &bill.keywords,
        }
    }
}

impl Word {
    pub fn text<'a>(&self, bill: &'a Bill) -> &'a str {
        &self.field.of(bill)[self.span.clone()]
    }
}

/// The words that a model can reach, unscored.
fn words(bill: &Bill) -> Vec<Word> {
    let of_field = |field: Field| {
        let (text, mut read) = (field.of(bill), 0);
        let is_reached = move |word: &&str| {
            let is_reached = read < MAX_CHARACTERS;
            read += word.chars().count() + 1;
            is_reached
        };
        text.split_whitespace().take_while(is_reached).map(move |word| {
            let start = word.as_ptr().addr() - text.as_ptr().addr();
            Word { field, span: start..start + word.len(), score: 0.0 }
        })
    };
    Field::ALL.into_iter().flat_map(of_field).collect()
}

/// `bill` with only these words.
fn with_only<'a>(bill: &Bill, words: impl Iterator<Item = &'a Word> + Clone) -> Bill {
    let [summary, keywords] = Field::ALL.map(|field| {
        words.clone().filter(|word| word.field == field).map(|word| word.text(bill)).collect::<Vec<_>>().join(" ")
    });
    Bill { summary, keywords, kind: bill.kind.clone(), year: bill.year }
}
