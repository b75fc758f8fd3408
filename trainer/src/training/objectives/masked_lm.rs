//! Adaptation: predicting masked tokens, as BERT was pretrained.

use anyhow::Result;
use burn::tensor::activation::log_softmax;
use burn::tensor::{Int, Tensor, TensorData};
use rand::seq::IndexedRandom;
use rand::{Rng, RngExt};
use rayon::prelude::*;
use temario_gpu::ROWS_AT_ONCE;
use temario_shared::network::{LANGUAGE_HEAD, LayerNorm, Linear, Matrix, WORD_EMBEDDINGS, matrix};
use temario_shared::reader::{Reading, TokenizedBill};

use super::{Batch, Lessons, Objective, Validation, bucketed};
use crate::training::{Trainable, TrainingRecipe, download, random};

const MASKED_SHARE: f64 = 0.15;
const MOST_HELD_OUT: usize = 1000;

/// A token to predict.
#[derive(Clone, Copy, serde::Deserialize)]
pub struct Blank {
    pub position: usize,
    pub token: u32,
}

/// Picks 15% of the text's tokens, and at least one. Of those, 80% become `mask_token`, 10% a
/// random token, and 10% stay.
pub fn mask(
    sequence: &mut [u32],
    reading: &Reading,
    mask_token: u32,
    vocabulary: usize,
    random: &mut impl Rng,
) -> Vec<Blank> {
    let text: Vec<usize> =
        (1..sequence.len()).filter(|&position| sequence[position] != reading.separator_token).collect();
    let count = (MASKED_SHARE * text.len() as f64 + random.random_range(0.0..1.0)) as usize;
    let positions: Vec<usize> = text.sample(random, count.max(1)).copied().collect();
    let blank = |position: usize| {
        let token = sequence[position];
        sequence[position] = match random.random_range(0..10) {
            0 => token,
            1 => random.random_range(0..vocabulary as u32),
            _ => mask_token,
        };
        Blank { position, token }
    };
    positions.into_iter().map(blank).collect()
}

impl Batch<Vec<Blank>> {
    fn blanks(&self) -> usize {
        self.targets.iter().map(Vec::len).sum()
    }

    /// The mean cross-entropy of the blanks.
    pub fn loss(&self, model: &Trainable) -> Tensor<1> {
        let (ops, device, count) = (model.ops(&self.sequences), &model.compute.device, self.blanks());
        let texts = self.targets.iter().zip(ops.first_rows());
        let blanks = texts.flat_map(|(blanks, first)| {
            blanks.iter().map(move |blank| (first + blank.position as u32, blank.token as i32))
        });
        let padded = count.max(1).next_multiple_of(if model.compute.is_gpu() { ROWS_AT_ONCE } else { 1 });
        let (rows, tokens): (Vec<u32>, Vec<i32>) = blanks.chain(std::iter::repeat((0, 0))).take(padded).unzip();
        let states = ops.look_up(model.hidden_states(&*ops), &rows); // [blanks, width]

        let head = |name: &str| model.weight(&format!("{LANGUAGE_HEAD}.{name}"));
        let dense =
            Linear { weight: Matrix::Float(head("transform.dense.weight")), bias: head("transform.dense.bias") };
        let epsilon = model.config.layer_norm_epsilon;
        let norm =
            LayerNorm { weight: head("transform.LayerNorm.weight"), bias: head("transform.LayerNorm.bias"), epsilon };
        let decoder = Linear { weight: Matrix::Float(model.weight(WORD_EMBEDDINGS)), bias: head("bias") };
        // The head has no dropout.
        let ops = model.compute.batch(&self.sequences);
        let states = ops.gelu(ops.linear(states, &dense));
        let states = ops.add_norm(states.clone(), Tensor::zeros(states.dims(), device), &norm);
        let scores = log_softmax(ops.linear(states, &decoder), 1); // [blanks, vocabulary]

        let tokens = Tensor::<2, Int>::from_data(TensorData::new(tokens, [padded, 1]), device);
        let shares = (0..padded).map(|blank| f32::from(blank < count) / count.max(1) as f32).collect();
        -(scores.gather(1, tokens) * matrix(shares, [padded, 1], device)).sum()
    }
}

pub struct MaskedLm<'a> {
    lessons: &'a Lessons<'a>,
    recipe: &'a TrainingRecipe,
    training: Vec<TokenizedBill>,
    held_out: Vec<TokenizedBill>,
}

impl<'a> MaskedLm<'a> {
    pub fn new(lessons: &'a Lessons, recipe: &'a TrainingRecipe) -> Result<Self> {
        let mut training = lessons.tokenize(lessons.plan.corpora.adaptation.par_iter())?;
        let held_out = training.split_off(training.len() - (training.len() / 20).clamp(1, MOST_HELD_OUT));
        Ok(Self { lessons, recipe, training, held_out })
    }

    fn batches(&self, bills: &[TokenizedBill], random: &mut impl Rng) -> Vec<Batch<Vec<Blank>>> {
        let plan = self.lessons.plan;
        let mask_token = plan.mask_token.expect("an encoder with no mask token is refused");
        let masked = |bill| {
            let mut sequence = plan.reading.sequence(bill, self.lessons.shown_fields(random));
            let blanks = mask(&mut sequence, &plan.reading, mask_token, plan.network.vocabulary, random);
            (sequence, blanks)
        };
        bucketed(bills.iter().map(masked).collect(), self.recipe.batch_size, random)
    }
}

impl Objective for MaskedLm<'_> {
    type Batch = Batch<Vec<Blank>>;

    fn steps_per_epoch(&self) -> usize {
        self.training.len().div_ceil(self.recipe.batch_size)
    }

    fn epoch(&self, epoch: usize) -> Result<Vec<Self::Batch>> {
        Ok(self.batches(&self.training, &mut random(self.recipe.seed, "masking", epoch)))
    }

    fn examples_in(batch: &Self::Batch) -> usize {
        batch.sequences.len()
    }

    fn loss(&self, model: &Trainable, batch: &Self::Batch, _: f32) -> Tensor<1> {
        batch.loss(model)
    }

    fn validate(&self, model: &Trainable) -> Result<Option<Validation>> {
        let batches = self.batches(&self.held_out, &mut random(self.recipe.seed, "held-out masking", 0));
        let sums = batches.iter().map(|batch| batch.loss(model) * batch.blanks() as f32);
        let blanks: usize = batches.iter().map(Batch::blanks).sum();
        let loss = f64::from(download(&Tensor::cat(sums.collect(), 0))?.iter().sum::<f32>()) / blanks.max(1) as f64;
        Ok(Some(Validation { score: -loss, description: format!("held-out perplexity {:.2}", loss.exp()) }))
    }
}
