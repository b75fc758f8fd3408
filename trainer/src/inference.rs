//! Loading a model, and running it over many bills on all cores.

use std::path::Path;

use anyhow::{Context, Result};
use pollster::block_on;
use rayon::prelude::*;
use temario_shared::bill::Bill;
use temario_shared::classifier::{Classifier, ClassifierError, Engine};
use temario_shared::model::Model;

use crate::files;

static SHIPPED_MODEL: &[u8] = include_bytes!("../../models/camara.temario");

/// The model at `path`, or else the shipped one.
pub fn load_model(path: Option<&Path>) -> Result<Model> {
    match path {
        Some(path) => Model::from_bytes(&files::read(path)?).with_context(|| path.display().to_string()),
        None => Ok(Model::from_bytes(SHIPPED_MODEL)?),
    }
}

pub struct Runner {
    pub classifier: Classifier,
    on_gpu: bool,
}

impl Runner {
    /// Refuses a GPU that fails the model's probes.
    pub fn new(model: &Model, engine: Engine) -> Result<Self> {
        let on_gpu = matches!(engine, Engine::Gpu(_));
        let classifier = Classifier::new(model, engine)?;
        if on_gpu {
            block_on(classifier.check_probes()).context("this GPU cannot be trusted; use --device cpu")?;
        }
        Ok(Self { classifier, on_gpu })
    }

    pub fn classify(&self, bills: &[Bill]) -> Result<Vec<Vec<f32>>> {
        self.spread(bills, |bills| block_on(self.classifier.classify(bills)))
    }

    pub fn classify_tokens(&self, sequences: &[Vec<u32>]) -> Result<Vec<Vec<f32>>> {
        self.spread(sequences, |sequences| block_on(self.classifier.classify_tokens(sequences)))
    }

    /// A GPU takes everything at once; the CPU's cores take a text each.
    fn spread<T: Sync>(
        &self,
        items: &[T],
        run: impl Fn(&[T]) -> Result<Vec<Vec<f32>>, ClassifierError> + Sync,
    ) -> Result<Vec<Vec<f32>>> {
        if self.on_gpu {
            return Ok(run(items)?);
        }
        let answers: Vec<_> = items.par_chunks(1).map(&run).collect::<Result<_, _>>()?;
        Ok(answers.into_iter().flatten().collect())
    }
}
