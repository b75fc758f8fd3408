//! Whether a text has a subject at all. It reads only words, so every engine decides alike.

use serde::{Deserialize, Serialize};

use crate::bill::Bill;
use crate::container::{Cursor, Problem, Writer, corrupt};
use crate::ngrams::{Feature, SparseLayer, key, normalized, words};

/// Why a bill gets no subject.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Silence {
    NoText,
    /// It is about the handling of another bill, and does not say what that one is about.
    Procedural,
    /// Small talk, gibberish or another language.
    NotABill,
}

/// The gate's outputs.
pub const REASONS: [Silence; 2] = [Silence::Procedural, Silence::NotABill];

/// What the training bills say of each word they use often enough.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lexicon(pub SparseLayer);

#[derive(Clone, Copy, Default)]
pub struct Word {
    /// The logarithm of the number of summaries that have it. Zero for an unknown word.
    pub commonness: f32,
    /// How surely it points to one subject, from 0 to 1.
    pub topicality: f32,
}

impl Lexicon {
    pub fn new(words: Vec<(&str, Word)>) -> Self {
        let rows: Vec<_> =
            words.iter().map(|(text, word)| (key("word", &[text]), [word.commonness, word.topicality])).collect();
        Self(SparseLayer::new(2, rows.iter().map(|(key, row)| (*key, &row[..])).collect()))
    }

    /// A text's words, with every number as one: a bill's number says nothing of its subject.
    pub fn words(text: &str) -> Vec<String> {
        let is_law = |pair: &[String]| ["lei", "decreto"].contains(&pair[0].as_str());
        let mut words = words(text);
        words.retain(|word| word != "n" && word != "no");
        let is_number = |index: usize| words[index].starts_with(|c: char| c.is_ascii_digit());
        // A law's number does, unless it is a "projeto de lei".
        let names_law =
            |index: usize| index > 0 && is_law(&words[index - 1..]) && (index < 2 || words[index - 2] != "de");
        (0..words.len())
            .map(|index| if is_number(index) && !names_law(index) { "0".into() } else { words[index].clone() })
            .collect()
    }

    pub fn look_up(&self, word: &str) -> Word {
        let mut found = [0.0; 2];
        self.0.weights(key("word", &[word])).for_each(|(output, weight)| found[output] = weight);
        Word { commonness: found[0], topicality: found[1] }
    }

    /// The words and their pairs, and what the lexicon knows of them as a whole. The second part
    /// is what carries over to texts unlike any in training.
    pub fn features(&self, text: &str) -> Vec<Feature> {
        let words = Self::words(text);
        let known: Vec<Word> = words.iter().map(|word| self.look_up(word)).collect();
        let names: Vec<&str> = words.iter().map(String::as_str).collect();
        let feature = |kind, parts: &[&str], value| Feature { key: key(kind, parts), value };
        let singles = names.iter().map(|word| feature("word", &[word], 1.0));
        let pairs = names.windows(2).map(|pair| feature("pair", pair, 0.7));
        let mut features = normalized(
            singles.chain(pairs).chain(names.first().map(|first| feature("first", &[first], 1.0))).collect(),
        );

        let mut topicalities: Vec<(f32, &str)> = known.iter().map(|word| word.topicality).zip(names).collect();
        topicalities.sort_by(|a, b| b.0.total_cmp(&a.0).then(a.1.cmp(b.1)));
        topicalities.dedup();
        let topicality = |rank: usize| topicalities.get(rank).map_or(0.0, |found| found.0);
        let share_under =
            |limit: f32| known.iter().filter(|word| word.commonness < limit).count() as f32 / known.len().max(1) as f32;
        let measures = [
            ("most topical", 6.0 * topicality(0)),
            ("second most topical", 6.0 * topicality(1)),
            ("fourth most topical", 6.0 * topicality(3)),
            ("unknown", 6.0 * share_under(0.1)),
            ("rare", 6.0 * share_under(3.0)),
            ("uncommon", 6.0 * share_under(5.0)),
            ("length", (known.len() as f32).log2()),
        ];
        // Each measure fills a scale of steps, so that a linear layer can follow any curve of it.
        for (kind, measure) in measures {
            let steps = ["1", "2", "3", "4", "5", "6"].into_iter().zip(0u8..);
            features.extend(
                steps.map(|(name, step)| feature(kind, &[name], 0.3 * (measure - f32::from(step)).clamp(0.0, 1.0))),
            );
        }
        features.push(feature("bias", &[], 1.0));
        features
    }
}

/// The default gate lets every text through.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Gate {
    pub lexicon: Lexicon,
    /// From the lexicon's features to a margin for each of the [`REASONS`].
    pub layer: SparseLayer,
    pub threshold: f32,
}

impl Gate {
    pub fn is_open(&self) -> bool {
        self.layer.outputs() == 0
    }

    /// The likelier reason to stay silent on a text, and its margin.
    pub fn doubt(&self, text: &str) -> Option<(Silence, f32)> {
        let margins = (!self.is_open()).then(|| self.layer.apply(&self.lexicon.features(text)))?;
        REASONS.into_iter().zip(margins).max_by(|a, b| a.1.total_cmp(&b.1))
    }

    /// Keywords can give a subject to a summary that has none.
    pub fn silence(&self, bill: &Bill) -> Option<Silence> {
        if !bill.has_summary() {
            return Some(Silence::NoText);
        }
        let silence = |text| self.doubt(text).filter(|(_, margin)| *margin > self.threshold).map(|(reason, _)| reason);
        silence(&bill.summary)
            .filter(|_| !bill.keywords.contains(char::is_alphabetic) || silence(&bill.keywords).is_some())
    }

    pub(crate) fn write(&self, body: &mut Writer) {
        body.json(&self.threshold);
        self.lexicon.0.write(body);
        self.layer.write(body);
    }

    pub(crate) fn read(body: &mut Cursor) -> Result<Self, Problem> {
        let gate = Self {
            threshold: body.json()?,
            lexicon: Lexicon(SparseLayer::read(body)?),
            layer: SparseLayer::read(body)?,
        };
        match [gate.lexicon.0.outputs(), gate.layer.outputs()] {
            [0, 0] | [2, 2] => Ok(gate),
            _ => Err(corrupt("its gate has an impossible shape")),
        }
    }
}
