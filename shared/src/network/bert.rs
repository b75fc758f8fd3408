//! The forward pass, for training and for both engines.

use std::collections::HashMap;

use burn::tensor::Tensor;

use super::{Config, LayerNorm, Linear, Matrix, Ops, Pooling};

/// Everything but the word table: training keeps that on its device and inference keeps it
/// quantized on the CPU, so each looks up its own rows.
pub struct Network {
    embeddings: Embeddings,
    layers: Vec<Layer>,
    pooling: Pooling,
    classifier: Linear,
}

impl Network {
    /// # Panics
    /// If `weights` lacks one of `config.parameters()`. The word table is not needed.
    pub fn new(config: &Config, weights: HashMap<String, Matrix>) -> Self {
        let mut weights = Weights { by_name: weights, epsilon: config.layer_norm_epsilon };
        Self {
            embeddings: Embeddings::new(&mut weights),
            layers: (0..config.layers).map(|index| Layer::new(&mut weights, index, config.heads)).collect(),
            pooling: config.pooling,
            classifier: weights.linear("classifier"),
        }
    }

    /// `words` holds the word table's row for each of `ops.ids()`: `[tokens, width]`.
    pub fn hidden_states(&self, ops: &dyn Ops, words: Tensor<2>) -> Tensor<2> {
        self.each_layer(ops, words).last().expect("a network has layers")
    }

    /// The states after each layer.
    pub fn each_layer(&self, ops: &dyn Ops, words: Tensor<2>) -> impl Iterator<Item = Tensor<2>> {
        let mut hidden = Some(self.embeddings.forward(ops, words));
        self.layers.iter().filter_map(move |layer| {
            hidden = Some(layer.forward(ops, hidden.take()?));
            hidden.clone()
        })
    }

    /// `[tokens, width]` to `[texts, subjects]`.
    pub fn logits(&self, ops: &dyn Ops, words: Tensor<2>) -> Tensor<2> {
        let pooled = ops.pool(self.hidden_states(ops, words), self.pooling);
        ops.linear(pooled, &self.classifier)
    }
}

struct Embeddings {
    /// Every token has type 0, so that row is added to the positions once.
    positions: Tensor<2>,
    norm: LayerNorm,
}

impl Embeddings {
    fn new(weights: &mut Weights) -> Self {
        Self {
            positions: weights.float("embeddings.position_embeddings.weight")
                + weights.float("embeddings.token_type_embeddings.weight"),
            norm: weights.norm("embeddings.LayerNorm"),
        }
    }

    fn forward(&self, ops: &dyn Ops, words: Tensor<2>) -> Tensor<2> {
        ops.add_norm(words, ops.look_up(self.positions.clone(), &ops.positions()), &self.norm)
    }
}

struct Layer {
    heads: usize,
    qkv: Linear,
    attention_output: Linear,
    attention_norm: LayerNorm,
    intermediate: Linear,
    output: Linear,
    output_norm: LayerNorm,
}

impl Layer {
    fn new(weights: &mut Weights, index: usize, heads: usize) -> Self {
        let name = |part: &str| format!("encoder.layer.{index}.{part}");
        Self {
            heads,
            qkv: weights.linear(&name("attention.self.qkv")),
            attention_output: weights.linear(&name("attention.output.dense")),
            attention_norm: weights.norm(&name("attention.output.LayerNorm")),
            intermediate: weights.linear(&name("intermediate.dense")),
            output: weights.linear(&name("output.dense")),
            output_norm: weights.norm(&name("output.LayerNorm")),
        }
    }

    fn forward(&self, ops: &dyn Ops, hidden: Tensor<2>) -> Tensor<2> {
        let qkv = ops.linear(hidden.clone(), &self.qkv); // [tokens, 3 × width]
        let attended = ops.linear(ops.attention(qkv, self.heads), &self.attention_output); // [tokens, width]
        let hidden = ops.add_norm(attended, hidden, &self.attention_norm);
        let expanded = ops.gelu(ops.linear(hidden.clone(), &self.intermediate)); // [tokens, intermediate]
        ops.add_norm(ops.linear(expanded, &self.output), hidden, &self.output_norm)
    }
}

struct Weights {
    by_name: HashMap<String, Matrix>,
    epsilon: f64,
}

impl Weights {
    fn matrix(&mut self, name: &str) -> Matrix {
        self.by_name.remove(name).unwrap_or_else(|| panic!("no weight named {name}"))
    }

    fn float(&mut self, name: &str) -> Tensor<2> {
        match self.matrix(name) {
            Matrix::Float(tensor) => tensor,
            _ => panic!("{name} must not be quantized"),
        }
    }

    fn linear(&mut self, name: &str) -> Linear {
        Linear { weight: self.matrix(&format!("{name}.weight")), bias: self.float(&format!("{name}.bias")) }
    }

    fn norm(&mut self, name: &str) -> LayerNorm {
        LayerNorm {
            weight: self.float(&format!("{name}.weight")),
            bias: self.float(&format!("{name}.bias")),
            epsilon: self.epsilon,
        }
    }
}
