//! Quantizes trained weights into a model, with its threshold, probes and card.

use std::path::Path;

use anyhow::{Result, ensure};
use temario_shared::classifier::Engine;
use temario_shared::model::{Card, Header, Model, Probe, Weight};
use temario_shared::reader::Fields;

use super::checkpoint::Best;
use super::{FineTuning, Job};
use crate::inference::Runner;

pub fn export(job: &Job, best: &Best) -> Result<Model> {
    ensure!(
        best.weights.iter().flatten().all(|value| value.is_finite()),
        "the weights are no longer numbers; lower learning_rate"
    );
    let (plan, objective) = (&job.plan, FineTuning(&job.plan));
    let parameters = plan.network.parameters();
    let mut model = Model {
        header: Header {
            subjects: plan.subjects.clone(),
            decision: objective.decision(0.5),
            reading: plan.reading.clone(),
            network: plan.network.clone(),
            probes: Vec::new(),
            card: card(job)?,
        },
        tokenizer: plan.tokenizer.clone(),
        weights: parameters
            .iter()
            .zip(&best.weights)
            .map(|(parameter, values)| Weight::compress(parameter, values))
            .collect(),
        training_texts: job.training_texts.clone(),
    };
    let probes = &plan.recipe.model.probes;
    let answers = Runner::new(&model, Engine::Reference)?.classify(probes)?;
    model.header.probes =
        probes.iter().cloned().zip(answers).map(|(bill, probabilities)| Probe { bill, probabilities }).collect();

    if let Some(unquantized) = best.score {
        let runner = Runner::new(&model, Engine::Cpu)?;
        let (decision, quantized) =
            objective.best_decision(&runner.classify_tokens(&objective.validation_sequences())?);
        let scores = &mut model.header.card.validation_scores;
        scores.insert("mixed fields, before quantizing: weighted F1".into(), unquantized);
        scores.insert("mixed fields: weighted F1".into(), quantized);
        let Fields { kind, year, keywords } = plan.reading.fields;
        let views = [
            ("summary", Fields::NONE, true),
            ("with type and year", Fields::TYPE_AND_YEAR, kind || year),
            ("with keywords too", Fields::ALL, keywords),
        ];
        for (name, shown, _) in views.into_iter().filter(|(.., is_read)| *is_read) {
            let sequences: Vec<_> =
                plan.validation.iter().map(|example| plan.reading.sequence(&example.bill, shown)).collect();
            let view = objective.score(&runner.classify_tokens(&sequences)?, &decision);
            scores.insert(format!("{name}: weighted F1"), view.f1_weighted);
            scores.insert(format!("{name}: macro F1"), view.f1_macro);
        }
        model.header.decision = decision;
    }
    Ok(model)
}

fn card(job: &Job) -> Result<Card> {
    let mut recipe = job.plan.recipe.clone();
    // A model gets published, and a folder's path can name its owner.
    let encoder = Path::new(&recipe.encoder.name);
    if encoder.is_absolute() {
        recipe.encoder.name = encoder.file_name().unwrap_or_default().to_string_lossy().into();
    }
    Ok(Card {
        recipe: toml::to_string(&recipe)?,
        name: recipe.model.name,
        encoder: recipe.encoder.name,
        credit: recipe.model.credit,
        training_examples: job.plan.training.len(),
        validation_examples: job.plan.validation.len(),
        validation_scores: Default::default(),
    })
}
