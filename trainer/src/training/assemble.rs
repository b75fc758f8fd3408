//! Makes a model of trained parts: quantized, calibrated, with its thresholds, probes and card.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use temario_shared::bill::{Bill, Fields};
use temario_shared::calibration::Evidence;
use temario_shared::classifier::Engine;
use temario_shared::gate::Gate;
use temario_shared::model::{Card, Header, Model, Probe, SeenTexts, Weight};
use temario_shared::ngrams::SparseLayer;

use super::calibrate::{calibrate, decide, uncalibrated_f1};
use super::checkpoint::Best;
use super::job::Plan;
use crate::inference::Runner;
use crate::scoring::hierarchy;
use crate::scoring::intervals::Intervals;

/// The levels of confidence, in percent, at which the desk can accept in bulk.
const LEVELS: [u8; 8] = [50, 60, 70, 80, 90, 95, 98, 99];

/// A set of fields that users give.
#[derive(Clone, Copy)]
pub struct View {
    name: &'static str,
    pub fields: Fields,
}

impl Plan {
    /// Those that differ for this model, from the fewest fields to the most.
    pub(super) fn views(&self) -> Vec<View> {
        let Fields { kind, year, keywords } = self.reading.fields;
        let views = [
            ("summary", Fields::NONE, true),
            ("with type and year", Fields::TYPE_AND_YEAR, kind || year),
            ("with keywords too", Fields::ALL, keywords),
        ];
        views.into_iter().filter(|(.., is_read)| *is_read).map(|(name, fields, _)| View { name, fields }).collect()
    }
}

/// Also returns the scores of the validation bills, with every field shown.
pub fn assemble(
    plan: &Plan,
    best: &Best,
    ngrams: SparseLayer,
    gate: Gate,
    engine: &Engine,
) -> Result<(Model, Option<Intervals>)> {
    let remembered = plan.training.iter().chain(&plan.validation).filter(|_| plan.recipe.model.remember_training_texts);
    let mut model = Model {
        header: Header {
            subjects: plan.subjects.clone(),
            areas: plan.areas.clone(),
            calibration: calibrate(plan, &[]),
            decision: decide(plan, &[]),
            reading: plan.reading.clone(),
            network: plan.network.clone(),
            probes: Vec::new(),
            card: card(plan)?,
        },
        tokenizer: plan.tokenizer.clone(),
        weights: compressed(plan, best)?,
        ngrams,
        gate,
        training_texts: SeenTexts::new(
            remembered.map(|example| example.bill.summary.as_str()).collect::<Vec<_>>().into_iter(),
        ),
    };
    let mut held_out = None;
    if let Some(unquantized) = best.score {
        let shown = |view: View| plan.validation.iter().map(move |example| example.bill.showing(view.fields));
        let bills: Vec<Bill> = plan.views().into_iter().flat_map(shown).collect();
        // A GPU is checked against them.
        set_probes(&mut model, &plan.recipe.model.probes)?;
        let evidence =
            Runner::new(&model, engine.clone())?.evidence("Calibrating", &bills.iter().collect::<Vec<_>>())?;
        let silenced: Vec<bool> = bills.iter().map(|bill| model.gate.silence(bill).is_some()).collect();
        held_out = Some(fit_and_score(plan, &mut model.header, &evidence, &silenced, unquantized));
    }
    set_probes(&mut model, &plan.recipe.model.probes)?;
    Ok((model, held_out))
}

pub fn compressed(plan: &Plan, best: &Best) -> Result<Vec<Weight>> {
    ensure!(
        best.weights.iter().flatten().all(|value| value.is_finite()),
        "the weights are no longer numbers; lower learning_rate"
    );
    Ok(plan
        .network
        .parameters()
        .iter()
        .zip(&best.weights)
        .map(|(parameter, values)| Weight::compress(parameter, values))
        .collect())
}

pub fn set_probes(model: &mut Model, probes: &[Bill]) -> Result<()> {
    let reference = Runner::new(model, Engine::Reference)?;
    let evidence = reference.evidence("Probing", &probes.iter().collect::<Vec<_>>())?;
    let probe = |(bill, evidence): (&Bill, _)| Probe {
        bill: bill.clone(),
        probabilities: reference.classifier.probabilities(evidence),
    };
    model.header.probes = probes.iter().zip(&evidence).map(probe).collect();
    Ok(())
}

/// `evidence` and `silenced` hold the validation bills in each view, one view after another.
fn fit_and_score(
    plan: &Plan,
    header: &mut Header,
    evidence: &[Evidence],
    silenced: &[bool],
    unquantized: f64,
) -> Intervals {
    let (views, bills) = (plan.views(), plan.validation.len());
    header.calibration = calibrate(plan, evidence);
    let mut answers: Vec<_> =
        evidence.iter().map(|evidence| header.decision.probabilities(&header.calibration.logits(evidence))).collect();
    header.decision = decide(plan, &answers);
    answers.iter_mut().zip(silenced).filter(|(_, is_silenced)| **is_silenced).for_each(|(answer, _)| answer.clear());

    for (example, answer) in plan.validation.iter().cycle().zip(&answers) {
        let chosen = header.decision.choose(answer);
        let right = chosen.iter().filter(|subject| example.subjects.contains(subject)).count();
        for level in
            LEVELS.into_iter().filter(|&level| chosen.iter().all(|&subject| 100.0 * answer[subject] >= level.into()))
        {
            let [all_right, all] = header.card.precision_by_level.entry(level).or_default();
            (*all_right, *all) = (*all_right + right, *all + chosen.len());
        }
    }

    let Card { validation_scores: scores, subject_scores, .. } = &mut header.card;
    let in_turns: Vec<_> = (0..bills).map(|bill| evidence[bill % views.len() * bills + bill].logits.clone()).collect();
    scores.insert("encoder alone, before quantizing: weighted F1".into(), unquantized);
    scores.insert("encoder alone: weighted F1".into(), uncalibrated_f1(plan, &in_turns));
    for (View { name, .. }, answers) in views.iter().zip(answers.chunks(bills)) {
        let view = plan.score(answers, &header.decision);
        scores.insert(format!("{name}: weighted F1"), view.f1_weighted);
        scores.insert(format!("{name}: macro F1"), view.f1_macro);
    }
    if plan.recipe.gate.is_some() {
        let lost = silenced[..bills].iter().filter(|is_silenced| **is_silenced).count();
        scores.insert("summary: share left without a subject".into(), lost as f64 / bills as f64);
    }
    let overall = plan.score(&answers, &header.decision);
    scores.extend(overall.calibration_error.map(|error| ("all views: calibration error".into(), error)));
    scores.extend(overall.pr_auc.map(|area| ("all views: PR AUC".into(), area)));
    let with_examples = overall.subjects.into_iter().filter(|subject| subject.support > 0);
    *subject_scores = with_examples.map(|subject| (subject.subject, subject.f1)).collect();
    let outcomes = plan.outcomes(&answers[answers.len() - bills..], &header.decision);
    Intervals::new(
        &outcomes,
        &Vec::from_iter(0..plan.subjects.len()),
        &hierarchy::numbered(&plan.areas, &plan.subjects),
    )
}

pub fn card(plan: &Plan) -> Result<Card> {
    let mut recipe = toml::Value::try_from(&plan.recipe)?;
    forget_folders(&mut recipe);
    let model = plan.recipe.model.clone();
    Ok(Card {
        encoder: recipe["encoder"]["name"].as_str().unwrap_or_default().into(),
        recipe: toml::to_string(&recipe)?,
        name: model.name,
        credit: model.credit,
        notes: model.notes,
        training_examples: plan.given_examples().count(),
        validation_examples: plan.validation.len(),
        ..Card::default()
    })
}

/// A model gets published, and a folder's path can name its owner.
fn forget_folders(setting: &mut toml::Value) {
    match setting {
        toml::Value::String(text) if Path::new(text).is_absolute() => {
            *text = PathBuf::from(&text).file_name().unwrap_or_default().to_string_lossy().into();
        }
        toml::Value::Array(settings) => settings.iter_mut().for_each(forget_folders),
        toml::Value::Table(settings) => settings.iter_mut().for_each(|(_, setting)| forget_folders(setting)),
        _ => {}
    }
}
