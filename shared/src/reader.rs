//! Turns a bill into the token ids the network reads.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tokenizers::{EncodeOptions, Tokenizer};

use crate::bill::{Bill, Fields};
use crate::network::MOST_VOCABULARY;
use crate::ngrams::{Feature, features, normalized, traced_letters};
use crate::text::fold;

/// No real token is this long, so cutting a text here bounds the work and loses nothing.
const MAX_CHARACTERS_PER_TOKEN: usize = 32;

/// How a model reads. It is stored in the model file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Reading {
    /// Whether case and accents are dropped. The vocabulary must then be folded too.
    pub fold: bool,
    pub max_tokens: usize,
    /// Which optional fields the model was trained with. It is not shown the others.
    pub fields: Fields,
    /// The first and last year seen in training. Other years are read as the nearer of the two.
    pub years: [u16; 2],
    /// The n-grams also read runs of this many letters.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub letters: Option<usize>,
    pub start_token: u32,
    pub separator_token: u32,
}

/// A bill tokenized field by field, so that training can hide fields without tokenizing again.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct TokenizedBill {
    pub kind: Vec<u32>,
    pub year: Vec<u32>,
    pub summary: Vec<u32>,
    pub keywords: Vec<u32>,
}

impl Reading {
    /// The bill as both parts of this model read it.
    pub fn view(&self, bill: &Bill) -> Bill {
        let ([first, last], bill) = (self.years, bill.showing(self.fields));
        let kind = bill.kind.trim().trim_end_matches('.').into();
        Bill { kind, year: bill.year.map(|year| year.max(first).min(last)), ..bill }
    }

    /// What the n-grams read.
    pub fn features(&self, bill: &Bill) -> Vec<Feature> {
        let (mut features, mut runs) = (features(&self.view(bill)), Vec::new());
        self.letters.into_iter().for_each(|length| traced_letters(bill, length, |feature, _| runs.push(feature)));
        features.extend(normalized(runs));
        features
    }

    /// Lays the shown fields out as `<s> type year </s> summary </s> keywords </s>`.
    /// A summary alone is `<s> summary </s>`, as the encoder saw texts in pretraining.
    pub fn sequence(&self, bill: &TokenizedBill, shown: Fields) -> Vec<u32> {
        let mut ids = vec![self.start_token];
        ids.extend(bill.kind.iter().filter(|_| shown.kind));
        ids.extend(bill.year.iter().filter(|_| shown.year));
        if ids.len() > 1 {
            ids.push(self.separator_token);
        }
        ids.extend(&bill.summary);
        if shown.keywords && !bill.keywords.is_empty() {
            ids.push(self.separator_token);
            ids.extend(&bill.keywords);
        }
        ids.truncate(self.max_tokens - 1);
        ids.push(self.separator_token);
        ids
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the tokenizer failed: {0}")]
pub struct TokenizerError(String);

impl From<tokenizers::Error> for TokenizerError {
    fn from(error: tokenizers::Error) -> Self {
        Self(error.to_string())
    }
}

/// The ids of `text` alone: a tokenizer's own special tokens, padding and truncation stay off.
pub fn token_ids(tokenizer: &Tokenizer, text: &str) -> Result<Vec<u32>, TokenizerError> {
    let options = EncodeOptions::no_specials().without_padding().without_truncation();
    let mut tokens = Vec::new();
    tokenizer.encode_into(text, &options, &mut tokens)?;
    Ok(tokens.iter().map(|token| token.id()).collect())
}

/// WordPiece gives its tokens' ids itself, and its loader makes a table as long as the largest.
fn check_ids(tokenizer_json: &str) -> Result<(), TokenizerError> {
    #[derive(Deserialize)]
    struct Stored {
        model: WordPiece,
    }
    #[derive(Deserialize)]
    struct WordPiece {
        vocab: BTreeMap<String, f64>,
    }
    let Ok(Stored { model }) = serde_json::from_str(tokenizer_json) else { return Ok(()) };
    let is_sound = model.vocab.values().all(|&id| id < MOST_VOCABULARY as f64);
    if is_sound { Ok(()) } else { Err(TokenizerError("a token's id is beyond any vocabulary".into())) }
}

pub struct Reader {
    pub reading: Reading,
    tokenizer: Tokenizer,
}

impl Reader {
    pub fn new(reading: Reading, tokenizer_json: &str) -> Result<Self, TokenizerError> {
        check_ids(tokenizer_json)?;
        Ok(Self { reading, tokenizer: tokenizers::from_json(tokenizer_json)? })
    }

    pub fn tokenize(&self, bill: &Bill) -> Result<TokenizedBill, TokenizerError> {
        /// A stray sentence in the type column must not push the summary out.
        const MAX_TYPE_TOKENS: usize = 4;
        let (bill, max_tokens) = (self.reading.view(bill), self.reading.max_tokens);
        let year = bill.year.map(|year| year.to_string()).unwrap_or_default();
        Ok(TokenizedBill {
            kind: self.field(&bill.kind, MAX_TYPE_TOKENS)?,
            year: self.field(&year, max_tokens)?,
            summary: self.field(&bill.summary, max_tokens)?,
            keywords: self.field(&bill.keywords, max_tokens)?,
        })
    }

    pub fn sequence(&self, bill: &Bill) -> Result<Vec<u32>, TokenizerError> {
        Ok(self.reading.sequence(&self.tokenize(bill)?, Fields::ALL))
    }

    fn field(&self, text: &str, max_tokens: usize) -> Result<Vec<u32>, TokenizerError> {
        let words = text.split_whitespace().flat_map(|word| word.chars().chain([' ']));
        let head: String = words.take(max_tokens * MAX_CHARACTERS_PER_TOKEN).collect();
        let head = if self.reading.fold { Cow::Owned(fold(&head)) } else { Cow::Borrowed(&head) };
        let mut ids = match head.trim() {
            "" => Vec::new(),
            text => token_ids(&self.tokenizer, text)?,
        };
        ids.truncate(max_tokens);
        Ok(ids)
    }
}
