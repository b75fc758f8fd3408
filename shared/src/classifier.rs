//! Runs a model on bills. The command and both of the page's engines answer through this.

use std::collections::HashMap;
use std::sync::Arc;

use burn::tensor::{Device, Tensor};
use rayon::prelude::*;

use crate::bill::Bill;
use crate::calibration::Evidence;
use crate::gate::{Gate, Silence};
use crate::model::{Header, Model, Weight};
use crate::network::cpu::Int8Matrix;
use crate::network::{Matrix, Network, Ops, Packed, WORD_EMBEDDINGS, matrix};
use crate::ngrams::SparseLayer;
use crate::quantization::QuantizedMatrix;
use crate::reader::{Reader, TokenizerError};

/// How far any engine's probability may be from the reference's.
pub const TOLERANCE: f32 = 0.03;

/// How a program runs the network on its GPU.
pub trait Gpu: Send + Sync {
    fn device(&self) -> &Device;

    fn matrix(&self, weight: &QuantizedMatrix) -> Matrix;

    /// Indices of the sequences that run together.
    fn batches(&self, sequences: &[Vec<u32>]) -> Vec<Vec<usize>>;

    /// It may add texts after the given ones.
    fn ops(&self, texts: Vec<Vec<u32>>) -> Box<dyn Ops>;
}

#[derive(Clone)]
pub enum Engine {
    /// Integer kernels on the CPU.
    Cpu,
    /// The dequantized f32 network on the CPU, which the others are measured against.
    Reference,
    Gpu(Arc<dyn Gpu>),
}

#[derive(Debug, thiserror::Error)]
pub enum ClassifierError {
    #[error(transparent)]
    Tokenizer(#[from] TokenizerError),
    #[error("the model file is corrupt: its tokenizer has tokens that its network lacks")]
    UnknownToken,
    #[error("the device failed: {0}")]
    Device(String),
    #[error("the network's answer is not a number")]
    NotFinite,
    #[error("the model has fewer than two known-answer probes to check this device with")]
    NoProbes,
    #[error("the device's answer to a known-answer probe is off by {0:.3}")]
    WrongAnswer(f32),
}

pub struct Answer {
    /// One for each subject, or none at all if there is a `silence`.
    pub probabilities: Vec<f32>,
    pub silence: Option<Silence>,
}

pub struct Classifier {
    pub header: Header,
    reader: Reader,
    words: QuantizedMatrix,
    network: Network,
    ngrams: SparseLayer,
    gate: Gate,
    engine: Engine,
    device: Device,
}

impl Classifier {
    pub fn new(model: &Model, engine: Engine) -> Result<Self, ClassifierError> {
        let header = model.header.clone();
        let device = match &engine {
            Engine::Gpu(gpu) => gpu.device().clone(),
            Engine::Cpu | Engine::Reference => Device::flex(),
        };
        let (mut words, mut weights) = (None, HashMap::new());
        for (parameter, weight) in header.network.parameters().into_iter().zip(&model.weights) {
            let weight = match (weight, &engine) {
                (Weight::Quantized(table), _) if parameter.name == WORD_EMBEDDINGS => {
                    words = Some(table.clone());
                    continue;
                }
                (Weight::Quantized(weight), Engine::Cpu) => Matrix::CpuInt8(Int8Matrix::new(weight)),
                (Weight::Quantized(weight), Engine::Gpu(gpu)) => gpu.matrix(weight),
                _ => Matrix::Float(matrix(weight.to_f32(), parameter.shape, &device)),
            };
            weights.insert(parameter.name, weight);
        }
        Ok(Self {
            reader: Reader::new(header.reading.clone(), &model.tokenizer)?,
            words: words.expect("every model has a quantized word table"),
            network: Network::new(&header.network, weights),
            ngrams: model.ngrams.clone(),
            gate: model.gate.clone(),
            header,
            engine,
            device,
        })
    }

    pub fn reader(&self) -> &Reader {
        &self.reader
    }

    pub async fn classify(&self, bills: &[Bill]) -> Result<Vec<Answer>, ClassifierError> {
        let silences: Vec<_> = bills.par_iter().map(|bill| self.silence(bill)).collect();
        let passed: Vec<&Bill> =
            bills.iter().zip(&silences).filter(|(_, silence)| silence.is_none()).map(|(bill, _)| bill).collect();
        let found: Vec<_> = self.evidence(&passed).await?.iter().map(|evidence| self.probabilities(evidence)).collect();
        if found.iter().flatten().any(|probability| probability.is_nan()) {
            return Err(ClassifierError::NotFinite);
        }
        let mut found = found.into_iter();
        let answer = |silence: Option<Silence>| Answer {
            probabilities: if silence.is_none() { found.next().unwrap_or_default() } else { Vec::new() },
            silence,
        };
        Ok(silences.into_iter().map(answer).collect())
    }

    /// What the encoder and the n-grams each say, before calibration.
    pub async fn evidence(&self, bills: &[&Bill]) -> Result<Vec<Evidence>, ClassifierError> {
        let sequences = bills.par_iter().map(|bill| self.reader.sequence(bill)).collect::<Result<Vec<_>, _>>()?;
        let evidence = |(logits, bill): (_, &&Bill)| Evidence { logits, margins: self.margins(bill) };
        Ok(self.encoder_logits(&sequences).await?.into_par_iter().zip(bills).map(evidence).collect())
    }

    pub fn silence(&self, bill: &Bill) -> Option<Silence> {
        self.gate.silence(&self.header.reading.view(bill))
    }

    pub(crate) fn margins(&self, bill: &Bill) -> Vec<f32> {
        self.ngrams.apply(&self.header.reading.features(bill))
    }

    #[cfg(feature = "train")]
    pub(crate) fn ngram_weight(&self, key: u32, subject: usize) -> f32 {
        self.ngrams.weights(key).find(|(output, _)| *output == subject).map_or(0.0, |(_, weight)| weight)
    }

    /// The network, and its input for `ids`.
    #[cfg(feature = "train")]
    pub(crate) fn embedded(&self, ids: &[u32]) -> Result<(&Network, Vec<f32>), ClassifierError> {
        self.check_tokens(ids)?;
        Ok((&self.network, self.words.dequantize_rows(ids.iter().map(|&id| id as usize))))
    }

    fn check_tokens(&self, ids: &[u32]) -> Result<(), ClassifierError> {
        if ids.iter().all(|&id| (id as usize) < self.words.rows()) {
            Ok(())
        } else {
            Err(ClassifierError::UnknownToken)
        }
    }

    pub fn probabilities(&self, evidence: &Evidence) -> Vec<f32> {
        self.header.decision.probabilities(&self.header.calibration.logits(evidence))
    }

    pub async fn encoder_logits(&self, sequences: &[Vec<u32>]) -> Result<Vec<Vec<f32>>, ClassifierError> {
        sequences.iter().try_for_each(|ids| self.check_tokens(ids))?;
        let mut answers = vec![Vec::new(); sequences.len()];
        let batches = match &self.engine {
            Engine::Gpu(gpu) => gpu.batches(sequences),
            // One at a time keeps the work in cache, and makes an answer the same to the bit whatever is beside it.
            Engine::Cpu | Engine::Reference => (0..sequences.len()).map(|index| vec![index]).collect(),
        };
        // All batches are queued before the first is read, so a GPU never waits for the host.
        let queued: Vec<_> = batches.iter().map(|batch| self.logits(sequences, batch)).collect();
        for (batch, logits) in batches.iter().zip(queued) {
            let logits = logits.into_data_async().await.map_err(|error| ClassifierError::Device(error.to_string()))?;
            let logits: &[f32] = logits.as_slice().map_err(|error| ClassifierError::Device(error.to_string()))?;
            if !logits.iter().all(|logit| logit.is_finite()) {
                return Err(ClassifierError::NotFinite);
            }
            for (&index, logits) in batch.iter().zip(logits.chunks(self.header.subjects.len())) {
                answers[index] = logits.to_vec();
            }
        }
        Ok(answers)
    }

    fn logits(&self, sequences: &[Vec<u32>], batch: &[usize]) -> Tensor<2> {
        let texts: Vec<Vec<u32>> = batch.iter().map(|&index| sequences[index].clone()).collect();
        let ops: &dyn Ops = match &self.engine {
            Engine::Cpu | Engine::Reference => &Packed::new(&texts),
            Engine::Gpu(gpu) => &*gpu.ops(texts),
        };
        let words = self.words.dequantize_rows(ops.ids().iter().map(|&id| id as usize));
        self.network.logits(ops, matrix(words, [ops.ids().len(), self.words.columns], &self.device))
    }

    /// Checks this device against the model's known answers, and returns the largest difference.
    /// GPUs can give wrong numbers with no error. Two different inputs are needed, because a
    /// stuck buffer would pass one.
    pub async fn check_probes(&self) -> Result<f32, ClassifierError> {
        if self.header.probes.len() < 2 {
            return Err(ClassifierError::NoProbes);
        }
        let mut largest = 0f32;
        for probe in &self.header.probes {
            let answer = self.probabilities(&self.evidence(&[&probe.bill]).await?[0]);
            largest = largest.max(largest_difference(&answer, &probe.probabilities));
        }
        if largest > TOLERANCE { Err(ClassifierError::WrongAnswer(largest)) } else { Ok(largest) }
    }
}

/// Infinite where the two differ in length or hold a NaN, so that neither can pass for agreement.
pub fn largest_difference(a: &[f32], b: &[f32]) -> f32 {
    let start = if a.len() == b.len() { 0.0 } else { f32::INFINITY };
    let differences = a.iter().zip(b).map(|(a, b)| (a - b).abs());
    differences.map(|difference| if difference.is_nan() { f32::INFINITY } else { difference }).fold(start, f32::max)
}
