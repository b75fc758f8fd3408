//! A prepared run: the trimmed encoder and the tokenized bills. It needs no network or other file.

use half::f16;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use temario_shared::container::{FileError, Format, corrupt};
use temario_shared::model::SeenTexts;
use temario_shared::network::Config;
use temario_shared::reader::{Reading, TokenizedBill};

use super::{Recipe, Task};

const FORMAT: Format = Format { name: "job file", magic: b"TEMARIOJ", version: 1 };

pub struct Job {
    pub plan: Plan,
    /// One for each of `plan.network.parameters()`. Half precision halves what must be carried
    /// to another machine, and a run starts from the same values whether or not it was carried.
    pub weights: Vec<Vec<f16>>,
    pub training_texts: SeenTexts,
}

#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub recipe: Recipe,
    /// Never `Auto`.
    pub task: Task,
    pub subjects: Vec<String>,
    pub reading: Reading,
    pub tokenizer: String,
    pub network: Config,
    pub training: Vec<Example>,
    pub validation: Vec<Example>,
}

#[derive(Serialize, Deserialize)]
pub struct Example {
    pub bill: TokenizedBill,
    pub subjects: Vec<usize>,
}

impl Job {
    pub fn starts(head: &[u8]) -> bool {
        head.starts_with(FORMAT.magic)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        FORMAT.write(|body| {
            body.json(&self.plan);
            body.section(&self.training_texts.0);
            self.weights.iter().for_each(|weight| body.numbers(weight));
        })
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FileError> {
        FORMAT.read(bytes, |body| {
            let plan: Plan = body.json()?;
            plan.recipe.check().map_err(corrupt)?;
            if !plan.network.is_sound() {
                return Err(corrupt("its network has an impossible shape"));
            }
            let training_texts = SeenTexts(body.section()?.to_vec());
            let weights = plan
                .network
                .parameters()
                .iter()
                .map(|parameter| body.numbers(parameter.shape))
                .collect::<Result<_, _>>()?;
            Ok(Self { plan, weights, training_texts })
        })
    }

    /// Changes with the data, the recipe or the encoder.
    pub fn fingerprint(&self) -> String {
        let mut hash = Sha256::new_with_prefix(serde_json::to_vec(&self.plan).expect("plain data serializes"));
        self.weights.iter().for_each(|weight| hash.update(bytemuck::cast_slice(weight)));
        format!("{:x}", hash.finalize())
    }

    pub fn starting_weights(&self) -> Vec<Vec<f32>> {
        self.weights.iter().map(|weight| weight.iter().copied().map(f16::to_f32).collect()).collect()
    }
}
