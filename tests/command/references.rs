//! Against transformers, PyTorch and scikit-learn. tests/reference/make.py wrote the answers.

use std::fs;

use burn::tensor::{Device, Tensor};
use safetensors::SafeTensors;
use serde_json::Value;
use temario::device::Compute;
use temario::encoder::Encoder;
use temario::scoring::metrics::{Outcome, score};
use temario::training::objectives::Batch;
use temario::training::{Learner, Task, Trainable, download};
use temario_shared::bill::{Bill, Fields};
use temario_shared::classifier::largest_difference;
use temario_shared::network::{Config, Ops, Packed, Padded, Parameter, Pooling, matrix};
use temario_shared::reader::{Reader, Reading};

use crate::support::{parse, reference, reference_json};

pub fn weights(encoder: &Encoder, config: &Config, head: impl Fn(&Parameter) -> Vec<f32>) -> Vec<Vec<f32>> {
    let weight = |parameter: &Parameter| {
        if parameter.is_classifier() { head(parameter) } else { encoder.weight(parameter).unwrap() }
    };
    config.parameters().iter().map(weight).collect()
}

/// Token ids exactly, and hidden states within 1e-4 through both the fast and the plain operations.
pub fn matches_transformers(short_name: &str) {
    let expected = reference_json(&format!("{short_name}.json"));
    let name = expected["encoder"].as_str().unwrap();
    encodes_like(if name.contains('/') { name.into() } else { reference(name) }.to_str().unwrap(), &expected);
}

pub fn encodes_like(name: &str, expected: &Value) {
    let encoder = Encoder::open(name).unwrap();
    let vocabulary = &encoder.vocabulary;
    let reading = Reading {
        letters: None,
        fold: false,
        max_tokens: 512,
        fields: Fields::NONE,
        years: [0, 0],
        start_token: vocabulary.start_token(),
        separator_token: vocabulary.separator_token(),
    };
    let reader = Reader::new(reading, &vocabulary.to_json()).unwrap();
    let (config, compute) = (encoder.network(None, 128, Pooling::First, 2).unwrap(), Compute::cpu());
    let values = weights(&encoder, &config, |head| vec![0.0; head.size()]);
    let tensors = config
        .parameters()
        .into_iter()
        .zip(values)
        .map(|(parameter, values)| matrix(values, parameter.shape, &compute.device));
    let model = Trainable::new(&config, &tensors.collect::<Vec<_>>(), &compute);

    let mut largest = 0f32;
    for case in expected["cases"].as_array().unwrap() {
        let ids = reader.sequence(&Bill::from_summary(case["text"].as_str().unwrap())).unwrap();
        assert_eq!(ids, parse::<Vec<u32>>(&case["ids"]), "{}", case["text"]);
        let (hidden, length): (Vec<f32>, _) = (parse(&case["hidden"]), ids.len());
        if !hidden.is_empty() {
            let batch = [ids];
            for ops in [&Packed::new(&batch) as &dyn Ops, &Padded::new(&batch, &Device::flex())] {
                let found = download(&model.hidden_states(ops).narrow(0, 0, length)).unwrap();
                largest = largest.max(largest_difference(&found.into_iter().step_by(37).collect::<Vec<_>>(), &hidden));
            }
        }
    }
    println!("{name}: hidden states within {largest:e}");
    assert!(largest > 0.0 && largest < 1e-4, "{largest}");
}

#[test]
fn a_pickled_bert_with_only_vocab_txt_matches_transformers() {
    matches_transformers("tiny-bert");
}

#[test]
fn an_xlm_roberta_with_a_self_padding_tokenizer_matches_transformers() {
    matches_transformers("tiny-xlm-roberta");
}

/// Reads a parameter's values of some kind, such as its gradient, from a reference file.
pub fn stored_tensors(file: &str) -> impl Fn(&str, &Parameter) -> Vec<f32> + use<> {
    let bytes = fs::read(reference(file)).unwrap();
    move |kind, parameter| {
        let tensors = SafeTensors::deserialize(&bytes).unwrap();
        let parts = if parameter.name.contains("qkv") { &["query", "key", "value"][..] } else { &[""] };
        let part = |part| tensors.tensor(&format!("{kind}.{}", parameter.name.replace("qkv", part))).unwrap().data();
        let values = parts.iter().flat_map(|name| bytemuck::pod_collect_to_vec::<u8, f32>(part(name)));
        values.take(parameter.size()).collect()
    }
}

/// One step's loss and gradients, then three AdamW steps with clipping and weight decay.
pub fn trains_like_pytorch(task: Task, compute: &Compute) {
    let (name, pooling) =
        if task == Task::MultiLabel { ("multi-label", Pooling::MeanMax) } else { ("single-label", Pooling::First) };
    let expected = reference_json(&format!("training-{name}.json"));
    let tensor = stored_tensors(&format!("training-{name}.safetensors"));
    let encoder = Encoder::open(reference("tiny-bert").to_str().unwrap()).unwrap();
    let config = encoder.network(None, 128, pooling, 3).unwrap();
    let start = weights(&encoder, &config, |head| tensor("start", head));
    let mut learner = Learner::new(&config, start, &parse(&expected["recipe"]), compute);
    let batch: Batch = Batch { sequences: parse(&expected["sequences"]), targets: parse(&expected["subjects"]) };

    let (_, gradients) = learner.gradients(|model| batch.loss(model, task, None));
    for (parameter, gradient) in config.parameters().iter().zip(gradients) {
        let difference = largest_difference(&download(&gradient).unwrap(), &tensor("gradient", parameter));
        assert!(difference < 1e-5, "the gradient of {} is off by {difference}", parameter.name);
    }
    let rate = expected["recipe"]["learning_rate"].as_f64().unwrap();
    let losses = (0..3).map(|_| learner.step(rate, |model| batch.loss(model, task, None)));
    let losses = download(&Tensor::cat(losses.collect(), 0)).unwrap();
    assert!(largest_difference(&losses, &parse::<Vec<f32>>(&expected["losses"])) < 1e-5, "{losses:?}");
    // A key's bias has no effect, so its gradient is rounding noise, which Adam blows up to full steps.
    let is_compared = |name: &str| !name.contains(".layer.1.") && !name.ends_with("qkv.bias");
    for (parameter, weight) in
        config.parameters().iter().zip(learner.weights().unwrap()).filter(|(p, _)| is_compared(&p.name))
    {
        let difference = largest_difference(&weight, &tensor("end", parameter));
        assert!(difference < 2e-4, "{} ends off by {difference}", parameter.name);
    }
}

#[test]
fn multi_label_training_matches_pytorch() {
    trains_like_pytorch(Task::MultiLabel, &Compute::cpu());
}

#[test]
fn single_label_training_matches_pytorch() {
    trains_like_pytorch(Task::SingleLabel, &Compute::cpu());
}

#[test]
fn scores_match_scikit_learn() {
    let expected = reference_json("scores.json");
    let outcome = |bill: usize| Outcome {
        truth: parse(&expected["truth"][bill]),
        chosen: parse(&expected["chosen"][bill]),
        probabilities: parse(&expected["probabilities"][bill]),
    };
    let names = ["a", "b", "c", "d", "e"].map(String::from);
    let found =
        serde_json::to_value(score(&(0..60).map(outcome).collect::<Vec<_>>(), names.iter().enumerate())).unwrap();
    let agree = |a: &Value, b: &Value| (a.as_f64().unwrap() - b.as_f64().unwrap()).abs() < 1e-12;
    for (measure, value) in expected["overall"].as_object().unwrap() {
        assert!(agree(&found[measure], value), "{measure}");
    }
    for (measure, values) in expected["by_subject"].as_object().unwrap() {
        assert!(
            (0..names.len()).all(|subject| agree(&found["subjects"][subject][measure], &values[subject])),
            "{measure}"
        );
    }
}
