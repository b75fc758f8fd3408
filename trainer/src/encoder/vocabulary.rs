//! An encoder's tokenizer, and the two ways to shrink it: folding and trimming.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::{Context, Result, anyhow, bail, ensure};
use rayon::prelude::*;
use serde_json::{Value, json};
use temario_shared::reader::token_ids;
use temario_shared::text::fold;
use tokenizers::{EncodeOptions, Tokenizer};

use super::Source;
use crate::files;

#[derive(Clone)]
struct Piece {
    text: String,
    /// A Unigram model's log probability. WordPiece has none.
    score: f64,
    /// Its row in the checkpoint's word table.
    row: usize,
    special: bool,
}

pub struct Vocabulary {
    /// The tokenizer in format 2.0, less its list of pieces.
    settings: Value,
    /// In order of id.
    pieces: Vec<Piece>,
    start_row: usize,
    separator_row: usize,
    unknown_row: usize,
}

impl Vocabulary {
    pub(super) fn load(source: &Source) -> Result<Self> {
        let (name, path) =
            source.find(&["tokenizer.json", "vocab.txt"])?.context("it has neither tokenizer.json nor vocab.txt")?;
        let text = String::from_utf8(files::read(&path)?).with_context(|| format!("its {name} is not UTF-8"))?;
        let json = match name {
            "vocab.txt" => word_piece_json(&text, &source.json("tokenizer_config.json")?.unwrap_or_default()),
            _ => serde_json::from_str(&text).map_err(Into::into),
        };
        json.and_then(Self::from_json).with_context(|| format!("cannot use its {name}"))
    }

    fn from_json(mut settings: Value) -> Result<Self> {
        tokenizers::canonicalize_value(&mut settings)?;
        let piece = |row, text, score| Piece { text, score, row, special: false };
        let model = &settings["model"];
        let (mut pieces, unknown_row): (Vec<Piece>, _) = match model["type"].as_str() {
            Some("Unigram") => {
                let scored: Vec<(String, f64)> = serde::Deserialize::deserialize(&model["vocab"])?;
                let pieces = scored.into_iter().enumerate().map(|(row, (text, score))| piece(row, text, score));
                (pieces.collect(), model["unk_id"].as_u64())
            }
            Some("WordPiece") => {
                let rows: HashMap<String, usize> = serde::Deserialize::deserialize(&model["vocab"])?;
                let unknown = model["unk_token"].as_str().and_then(|token| model["vocab"][token].as_u64());
                (rows.into_iter().map(|(text, row)| piece(row, text, 0.0)).collect(), unknown)
            }
            other => bail!("its model is {}; only WordPiece and Unigram are supported", other.unwrap_or("unnamed")),
        };
        pieces.sort_by_key(|piece| piece.row);
        let unknown_row = unknown_row.context("it has no token for unknown text")? as usize;

        let options = EncodeOptions::default().without_padding();
        let frame = build(&settings.to_string())?.encode("", &options).wait().map_err(|error| anyhow!(error))?;
        let &[start, separator] = frame[0].ids() else {
            bail!("it does not put one token before a text and one after")
        };
        let (start_row, separator_row) = (start as usize, separator as usize);

        let added = settings["added_tokens"].as_array().into_iter().flatten();
        let special_rows = added.filter(|token| token["special"] == true).filter_map(|token| token["id"].as_u64());
        for row in special_rows.map(|row| row as usize).chain([start_row, separator_row, unknown_row]) {
            let index = pieces.binary_search_by_key(&row, |piece| piece.row);
            match index {
                Ok(index) => pieces[index].special = true,
                Err(_) => ensure!(
                    ![start_row, separator_row, unknown_row].contains(&row),
                    "its token {row} is not in its vocabulary"
                ),
            }
        }
        // The reader frames texts itself, and a "[SEP]" that a user types is only text.
        settings["added_tokens"] = json!([]);
        settings["model"]["vocab"] = Value::Null;
        for unused in ["post_processor", "decoder", "padding", "truncation", "role_to_token"] {
            settings.as_object_mut().map(|settings| settings.remove(unused));
        }
        Ok(Self { settings, pieces, start_row, separator_row, unknown_row })
    }

    /// For each token id, its row in the checkpoint's word table.
    pub fn checkpoint_rows(&self) -> Vec<usize> {
        self.pieces.iter().map(|piece| piece.row).collect()
    }

    pub fn start_token(&self) -> u32 {
        self.id_of(self.start_row)
    }

    pub fn separator_token(&self) -> u32 {
        self.id_of(self.separator_row)
    }

    fn id_of(&self, row: usize) -> u32 {
        self.pieces.iter().position(|piece| piece.row == row).expect("special pieces are always kept") as u32
    }

    pub fn to_json(&self) -> String {
        let mut json = self.settings.clone();
        let (model, pieces) = (&mut json["model"], self.pieces.iter());
        if model["type"] == "Unigram" {
            model["vocab"] = pieces.map(|piece| json!([piece.text, piece.score])).collect();
            model["unk_id"] = self.id_of(self.unknown_row).into();
        } else {
            model["vocab"] = pieces.enumerate().map(|(id, piece)| (piece.text.clone(), id)).collect();
        }
        json.to_string()
    }

    /// Drops case and accents from the pieces themselves. Of the pieces that become equal, the one
    /// `texts` use most keeps its embedding, so "educacao" inherits what "educação" learned in
    /// pretraining and is not split into fragments.
    pub fn fold(&mut self, texts: &[&str]) -> Result<()> {
        let counts = self.count(texts, str::to_owned)?;
        let mut groups: HashMap<String, (Piece, u64)> = HashMap::new();
        for (piece, count) in self.pieces.iter().zip(counts) {
            let text = if piece.special { piece.text.clone() } else { fold(&piece.text) };
            let folded = Piece { text: text.clone(), ..piece.clone() };
            let (kept, kept_count) = groups.entry(text).or_insert((folded.clone(), count));
            let score = kept.score.max(piece.score);
            if piece.special || (count > *kept_count && !kept.special) {
                (*kept, *kept_count) = (folded, count);
            }
            kept.score = score;
        }
        self.pieces = groups.into_values().map(|(piece, _)| piece).filter(|piece| !piece.text.is_empty()).collect();
        self.pieces.sort_by_key(|piece| piece.row);
        // Folding already does the work of SentencePiece's large normalization table.
        if self.settings["normalizer"]["type"] == "Precompiled" {
            self.settings["normalizer"] = Value::Null;
        }
        Ok(())
    }

    /// Keeps at most `size` pieces: single characters, so that any unseen word can be spelled, then
    /// those `texts` use most, then the commonest others in Latin script.
    pub fn trim(&mut self, size: usize, texts: &[&str], prepare: fn(&str) -> String) -> Result<()> {
        let counts = self.count(texts, prepare)?;
        let mut ranked = Vec::new();
        for (piece, count) in std::mem::take(&mut self.pieces).into_iter().zip(counts) {
            let letters = piece.text.strip_prefix("##").or(piece.text.strip_prefix('▁')).unwrap_or(&piece.text);
            let is_latin = letters.chars().all(|letter| letter <= '\u{ff}');
            let is_needed = piece.special || (letters.chars().count() <= 1 && is_latin);
            ranked.push((Reverse((is_needed, count, is_latin && !letters.starts_with("[unused"))), piece));
        }
        let needed = ranked.iter().filter(|(Reverse((is_needed, ..)), _)| *is_needed).count();
        ensure!(size >= needed, "a vocabulary of {size} is too small: spelling any word takes {needed} tokens");
        ranked.sort_by_key(|(rank, _)| *rank);
        self.pieces = ranked.into_iter().take(size).map(|(_, piece)| piece).collect();
        self.pieces.sort_by_key(|piece| piece.row);
        Ok(())
    }

    /// How often each piece is used.
    fn count(&self, texts: &[&str], prepare: fn(&str) -> String) -> Result<Vec<u64>> {
        let tokenizer = build(&self.to_json())?;
        let mut counts = vec![0; self.pieces.len()];
        for texts in texts.chunks(4096) {
            let ids: Vec<_> =
                texts.par_iter().map(|text| token_ids(&tokenizer, &prepare(text))).collect::<Result<_, _>>()?;
            ids.into_iter().flatten().for_each(|id| counts[id as usize] += 1);
        }
        Ok(counts)
    }
}

fn build(json: &str) -> Result<Tokenizer> {
    tokenizers::from_json(json).map_err(|error| anyhow!(error))
}

/// BERT's tokenizer around a `vocab.txt`.
fn word_piece_json(vocabulary: &str, config: &Value) -> Result<Value> {
    let ids: serde_json::Map<String, Value> =
        vocabulary.lines().enumerate().map(|(id, piece)| (piece.into(), id.into())).collect();
    // With no setting, capitals in the vocabulary show that the model is cased.
    let has_capitals =
        ids.keys().any(|piece| !piece.starts_with('[') && piece.contains(|c: char| c.is_ascii_uppercase()));
    let id = |token: &str| ids.get(token).with_context(|| format!("it has no {token}"));
    let special = |token| json!({"id": ids.get(token), "content": token, "special": true, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false});
    Ok(json!({
        "added_tokens": (["[PAD]", "[MASK]"].into_iter().filter(|token| ids.contains_key(*token)).map(special).collect::<Vec<_>>()),
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": true,
            "handle_chinese_chars": config["tokenize_chinese_chars"].as_bool().unwrap_or(true),
            "strip_accents": config["strip_accents"].as_bool(),
            "lowercase": config["do_lower_case"].as_bool().unwrap_or(!has_capitals),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", id("[CLS]")?], "sep": ["[SEP]", id("[SEP]")?]},
        "model": {"type": "WordPiece", "unk_token": "[UNK]", "continuing_subword_prefix": "##", "max_input_chars_per_word": 100, "vocab": ids},
    }))
}
