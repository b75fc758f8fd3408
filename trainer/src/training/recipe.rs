//! A recipe: every choice a training run makes. docs/training.md describes each.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use temario_shared::bill::Bill;
use temario_shared::network::Pooling;

use crate::device::Precision;
use crate::files;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Recipe {
    pub model: ModelRecipe,
    pub encoder: EncoderRecipe,
    pub reading: ReadingRecipe,
    pub training: TrainingRecipe,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ModelRecipe {
    pub name: String,
    pub credit: String,
    pub task: Task,
    pub pooling: Pooling,
    pub remember_training_texts: bool,
    pub probes: Vec<Bill>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// Single-label if no bill has two subjects.
    Auto,
    MultiLabel,
    SingleLabel,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct EncoderRecipe {
    pub name: String,
    pub layers: Option<usize>,
    /// Zero keeps every token.
    pub vocabulary: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadingRecipe {
    pub fold: bool,
    pub max_tokens: usize,
    /// How often a training example is shown with each field. At zero the model never reads it.
    pub type_and_year_share: f64,
    pub keywords_share: f64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrainingRecipe {
    pub seed: u64,
    pub epochs: usize,
    pub max_steps: Option<usize>,
    pub batch_size: usize,
    pub learning_rate: f64,
    pub embedding_rate_factor: f64,
    pub head_rate_factor: f64,
    pub warmup_share: f64,
    pub weight_decay: f64,
    pub max_gradient_norm: f64,
    pub validation_share: f64,
    pub precision: Precision,
}

impl Default for ModelRecipe {
    fn default() -> Self {
        let probes = [
            "Cria o programa de vacinação nas escolas do campo e fixa multa para quem fraudar o cartão de saúde.",
            "Reduz o imposto sobre bicicletas, barcos de pesca e painéis solares comprados por cooperativas de \
             trabalhadores rurais, e obriga os municípios a divulgar na internet, a cada ano, quanto deixaram de \
             arrecadar e quantos empregos foram criados.",
        ];
        Self {
            name: String::new(),
            credit: String::new(),
            task: Task::Auto,
            pooling: Pooling::MeanMax,
            remember_training_texts: false,
            probes: probes.map(Bill::from_summary).into(),
        }
    }
}

impl Default for EncoderRecipe {
    fn default() -> Self {
        Self {
            name: "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2".into(),
            layers: None,
            vocabulary: 16_000,
        }
    }
}

impl Default for ReadingRecipe {
    fn default() -> Self {
        Self { fold: true, max_tokens: 128, type_and_year_share: 0.8, keywords_share: 0.5 }
    }
}

impl Default for TrainingRecipe {
    fn default() -> Self {
        Self {
            seed: 1,
            epochs: 3,
            max_steps: None,
            batch_size: 32,
            learning_rate: 1e-4,
            embedding_rate_factor: 4.0,
            head_rate_factor: 4.0,
            warmup_share: 0.06,
            weight_decay: 0.01,
            max_gradient_norm: 1.0,
            validation_share: 0.1,
            precision: Precision::Auto,
        }
    }
}

impl Recipe {
    pub fn read(path: &Path) -> Result<Self> {
        toml::from_slice(&files::read(path)?)
            .with_context(|| format!("cannot understand the recipe {}", path.display()))
    }

    pub fn check(&self) -> Result<()> {
        let (reading, training) = (&self.reading, &self.training);
        let counts = [
            ("layers", self.encoder.layers.unwrap_or(1), 1),
            ("max_tokens", reading.max_tokens, 16),
            ("epochs", training.epochs, 1),
            ("max_steps", training.max_steps.unwrap_or(1), 1),
            ("batch_size", training.batch_size, 1),
        ];
        for (name, count, least) in counts {
            ensure!(count >= least, "{name} must be at least {least}");
        }
        let ranges = [
            ("type_and_year_share", reading.type_and_year_share, 1.0),
            ("keywords_share", reading.keywords_share, 1.0),
            ("warmup_share", training.warmup_share, 1.0),
            ("validation_share", training.validation_share, 0.5),
            ("learning_rate", training.learning_rate, 1.0),
            ("embedding_rate_factor", training.embedding_rate_factor, 1e3),
            ("head_rate_factor", training.head_rate_factor, 1e3),
            ("weight_decay", training.weight_decay, 1e3),
        ];
        for (name, value, most) in ranges {
            ensure!((0.0..=most).contains(&value), "{name} must be from 0 to {most}, not {value}");
        }
        ensure!(training.learning_rate > 0.0, "learning_rate must be above 0");
        ensure!(
            training.max_gradient_norm > 0.0 && training.max_gradient_norm.is_finite(),
            "max_gradient_norm must be a number above 0"
        );
        let probes = &self.model.probes;
        ensure!(
            probes.iter().all(Bill::has_summary) && probes.iter().any(|probe| *probe != probes[0]),
            "probes must hold two different summaries"
        );
        Ok(())
    }
}
