//! Dropout on the embeddings, on each sublayer's output and on the pooled state.

use std::cell::RefCell;

use burn::tensor::{Device, Tensor};
use rand::RngExt;
use rand_chacha::ChaCha8Rng;
use temario_shared::network::{LayerNorm, Linear, Ops, Pooling, look_up, matrix};

use super::random;

/// Each row draws one of this many masks. That is far cheaper than drawing every value, and little has
/// to be sent to a GPU.
const MASKS: usize = 1024;

pub struct Dropout {
    seed: u64,
    /// `[MASKS, width]`, already scaled.
    masks: Tensor<2>,
}

impl Dropout {
    pub fn new(share: f64, width: usize, seed: u64, device: &Device) -> Self {
        let mut random = random(seed, "dropout masks", 0);
        let values = (0..MASKS * width).map(|_| f32::from(!random.random_bool(share)) / (1.0 - share) as f32);
        Self { seed, masks: matrix(values.collect(), [MASKS, width], device) }
    }

    pub fn for_step(&self, step: usize) -> Draws {
        Draws { masks: self.masks.clone(), random: RefCell::new(random(self.seed, "dropout", step)) }
    }
}

pub struct Draws {
    masks: Tensor<2>,
    random: RefCell<ChaCha8Rng>,
}

impl Draws {
    fn apply(&self, input: Tensor<2>) -> Tensor<2> {
        let (shape, mut random) = (input.dims(), self.random.borrow_mut());
        let rows = (0..shape[0] * shape[1] / self.masks.dims()[1]).map(|_| random.random_range(0..MASKS as u32));
        input * look_up(self.masks.clone(), &rows.collect::<Vec<_>>()).reshape(shape)
    }
}

pub struct Dropping<'a>(pub Box<dyn Ops>, pub &'a Draws);

impl Ops for Dropping<'_> {
    fn ids(&self) -> &[u32] {
        self.0.ids()
    }

    fn positions(&self) -> Vec<u32> {
        self.0.positions()
    }

    fn first_rows(&self) -> Vec<u32> {
        self.0.first_rows()
    }

    fn look_up(&self, table: Tensor<2>, rows: &[u32]) -> Tensor<2> {
        self.0.look_up(table, rows)
    }

    fn linear(&self, input: Tensor<2>, linear: &Linear) -> Tensor<2> {
        self.0.linear(input, linear)
    }

    fn gelu(&self, input: Tensor<2>) -> Tensor<2> {
        self.0.gelu(input)
    }

    fn add_norm(&self, input: Tensor<2>, residual: Tensor<2>, norm: &LayerNorm) -> Tensor<2> {
        self.0.add_norm(self.1.apply(input), residual, norm)
    }

    fn attention(&self, query_key_value: Tensor<2>, heads: usize) -> Tensor<2> {
        self.0.attention(query_key_value, heads)
    }

    fn pool(&self, hidden: Tensor<2>, pooling: Pooling) -> Tensor<2> {
        self.1.apply(self.0.pool(hidden, pooling))
    }
}
