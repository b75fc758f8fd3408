//! Writes an encoder as a Hugging Face folder. XLM-RoBERTa is written as the BERT it computes like.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use safetensors::Dtype;
use safetensors::tensor::TensorView;
use serde_json::{Value, json};
use temario_shared::network::{Config, LANGUAGE_HEAD, Parameter};

use crate::files::{self, AtomicFile};

const CONFIG: &str = "config.json";
/// In the config of a folder that we wrote, and so may replace.
const MARK: &str = "temario_version";

pub struct Folder<'a> {
    pub network: &'a Config,
    pub tokenizer: &'a str,
    pub weights: Vec<(Parameter, &'a Vec<f32>)>,
}

impl Folder<'_> {
    /// Makes the folder. `source` is the encoder that training starts from.
    pub fn check_destination(path: &Path, source: &str) -> Result<()> {
        files::refuse_to_overwrite(path, [&source.into()])?;
        let config = fs::read(path.join(CONFIG)).ok().and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
        fs::create_dir_all(path).with_context(|| format!("cannot write {}", path.display()))?;
        // A model may go in the same folder, and its unfinished run must be able to resume.
        let is_of_a_run = |entry: fs::DirEntry| {
            entry
                .path()
                .extension()
                .is_some_and(|found| ["partial", "checkpoint", "stages"].iter().any(|own| found == *own))
        };
        ensure!(
            config.is_some_and(|config| config.get(MARK).is_some()) || fs::read_dir(path)?.flatten().all(is_of_a_run),
            "{} holds other files and no encoder that Temário wrote; choose an empty folder",
            path.display()
        );
        Ok(())
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        let has_head = self.weights.iter().any(|(parameter, _)| parameter.name.starts_with(LANGUAGE_HEAD));
        let tokenizer: Value = serde_json::from_str(self.tokenizer)?;
        let special = |names: [&str; 2]| {
            let mut tokens = tokenizer["added_tokens"].as_array().into_iter().flatten();
            tokens.find(|token| names.iter().any(|name| token["content"] == *name)).unwrap_or(&Value::Null)
        };
        let (padding, network) = (special(["[PAD]", "<pad>"]), self.network);
        let config = json!({
            "model_type": "bert",
            "architectures": [if has_head { "BertForMaskedLM" } else { "BertModel" }],
            "vocab_size": network.vocabulary,
            "max_position_embeddings": network.positions,
            "type_vocab_size": 1,
            "hidden_size": network.width,
            "intermediate_size": network.intermediate,
            "num_hidden_layers": network.layers,
            "num_attention_heads": network.heads,
            "hidden_act": "gelu",
            "layer_norm_eps": network.layer_norm_epsilon,
            "pad_token_id": padding["id"],
            "tie_word_embeddings": true,
            MARK: env!("CARGO_PKG_VERSION"),
        });
        let tokenizer_config = json!({
            // A model's own class would rebuild the tokenizer, and lose the folding.
            "tokenizer_class": "PreTrainedTokenizerFast",
            "model_max_length": network.positions,
            "cls_token": tokenizer["post_processor"]["cls"][0],
            "sep_token": tokenizer["post_processor"]["sep"][0],
            "pad_token": padding["content"],
            "unk_token": special(["[UNK]", "<unk>"])["content"],
            "mask_token": special(["[MASK]", "<mask>"])["content"],
        });
        let files = [
            (CONFIG, serde_json::to_vec_pretty(&config)?),
            ("tokenizer_config.json", serde_json::to_vec_pretty(&tokenizer_config)?),
            ("tokenizer.json", self.tokenizer.into()),
            ("model.safetensors", self.tensors(if has_head { "bert." } else { "" })?),
        ];
        files.iter().try_for_each(|(name, bytes)| AtomicFile::create(&path.join(name))?.commit_bytes(bytes))?;
        eprintln!("Wrote the encoder to {}", path.display());
        Ok(())
    }

    fn tensors(&self, prefix: &str) -> Result<Vec<u8>> {
        let mut tensors = Vec::new();
        for (parameter, values) in self.weights.iter().filter(|(parameter, _)| !parameter.is_classifier()) {
            let (name, columns) = (&parameter.name, parameter.shape[1]);
            let parts = if name.contains(".qkv.") { &["query", "key", "value"][..] } else { &[""] };
            for (part, values) in parts.iter().zip(values.chunks(values.len() / parts.len())) {
                let shape =
                    if parameter.is_vector() { vec![values.len()] } else { vec![values.len() / columns, columns] };
                let prefix = if name.starts_with(LANGUAGE_HEAD) { "" } else { prefix };
                let view = TensorView::new(Dtype::F32, shape, bytemuck::cast_slice(values))?;
                tensors.push((format!("{prefix}{}", name.replace("qkv", part)), view));
            }
        }
        Ok(safetensors::serialize(tensors, Some([("format".into(), "pt".into())].into()))?)
    }
}
