//! Tokenizer files as transformers reads them.

use anyhow::{Context, Result};
use serde_json::{Value, json};

fn special_token(content: &str, id: &Value) -> Value {
    json!({"id": id, "content": content, "special": true, "single_word": false, "lstrip": false, "rstrip": false, "normalized": false})
}

/// A checkpoint's own settings around another `model`. `frame` is the first and the last token of a text.
pub fn rebuilt(
    original: &Value,
    model: Value,
    specials: &[(&str, u32)],
    frame: [(&str, u32); 2],
    folds: bool,
) -> Value {
    let mut normalizer = original["normalizer"].clone();
    if folds {
        let mut steps = vec![json!({"type": "NFKD"}), json!({"type": "Lowercase"}), json!({"type": "StripAccents"})];
        steps.extend(Some(normalizer).filter(|own| !own.is_null() && own["type"] != "Precompiled"));
        normalizer = json!({"type": "Sequence", "normalizers": steps});
    }
    json!({
        "version": "1.0",
        "added_tokens": specials.iter().map(|(content, id)| special_token(content, &json!(id))).collect::<Vec<_>>(),
        "normalizer": normalizer,
        "pre_tokenizer": original["pre_tokenizer"],
        "post_processor": {"type": "BertProcessing", "cls": frame[0], "sep": frame[1]},
        "decoder": original["decoder"],
        "model": model,
    })
}

/// BERT's tokenizer around a `vocab.txt`.
pub fn word_piece_json(vocabulary: &str, config: &Value) -> Result<Value> {
    let ids: serde_json::Map<String, Value> =
        vocabulary.lines().enumerate().map(|(id, piece)| (piece.into(), id.into())).collect();
    // With no setting, capitals in the vocabulary show that the model is cased.
    let has_capitals =
        ids.keys().any(|piece| !piece.starts_with('[') && piece.contains(|c: char| c.is_ascii_uppercase()));
    let id = |token: &str| ids.get(token).with_context(|| format!("it has no {token}"));
    Ok(json!({
        "added_tokens": (["[PAD]", "[MASK]"].into_iter().filter_map(|token| Some(special_token(token, ids.get(token)?))).collect::<Vec<_>>()),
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
