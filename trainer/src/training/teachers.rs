//! What the teachers say of the bills that the student will be shown.

use anyhow::{Context, Result};
use rayon::prelude::*;
use temario_shared::bill::Bill;
use temario_shared::calibration::Evidence;
use temario_shared::classifier::Engine;
use temario_shared::gate::Gate;
use temario_shared::model::Model;
use temario_shared::ngrams::SparseLayer;
use temario_shared::text::subject_key;

use super::Task;
use super::assemble::assemble;
use super::calibrate::calibrate_margins;
use super::checkpoint::Best;
use super::job::Plan;
use super::recipe::{DistillationRecipe, Teacher};
use crate::inference::Runner;

/// Where each of the student's subjects is among the teacher's.
pub fn subject_order(teacher: &[String], subjects: &[String]) -> Result<Vec<usize>> {
    let own: Vec<String> = teacher.iter().map(|name| subject_key(name)).collect();
    let find = |name: &String| {
        own.iter()
            .position(|own| *own == subject_key(name))
            .with_context(|| format!("a teacher lacks the subject \"{name}\""))
    };
    subjects.iter().map(find).collect()
}

/// The logits of the teachers' mean probabilities, for each training bill and then each unlabelled one.
pub fn consult(
    plan: &Plan,
    files: &[Model],
    recipe: &DistillationRecipe,
    so_far: &Best,
    ngrams: &SparseLayer,
    engine: &Engine,
) -> Result<Vec<f32>> {
    let all = plan.training.iter().map(|example| &example.bill).chain(&plan.corpora.distillation);
    // Answers that the loss ignores are not worth their time.
    let skipped = if recipe.label_share == 1.0 { plan.training.len() } else { 0 };
    let bills: Vec<Bill> = all.skip(skipped).cloned().collect();
    let ask = |model: &Model| -> Result<Vec<f32>> {
        let order = subject_order(&model.header.subjects, &plan.subjects)?;
        let runner = Runner::new(model, engine.clone())?;
        let evidence = runner.evidence("Asking a teacher", &bills.iter().collect::<Vec<_>>())?;
        let answers = evidence.iter().map(|evidence| runner.classifier.probabilities(evidence));
        Ok(answers.flat_map(|answer| order.iter().map(move |&subject| answer[subject])).collect())
    };
    let (mut files, mut sums) = (files.iter(), vec![0.0; bills.len() * plan.subjects.len()]);
    for teacher in &recipe.teachers {
        let answers = match teacher {
            Teacher::Itself => ask(&assemble(plan, so_far, ngrams.clone(), Gate::default(), engine)?.0)?,
            Teacher::Ngrams => ask_ngrams(plan, ngrams, &bills),
            Teacher::File(_) => ask(files.next().context("the job lacks a teacher")?)?,
        };
        sums.iter_mut().zip(answers).for_each(|(sum, answer)| *sum += answer);
    }
    let logit = |sum: f32| {
        let mean = (sum / recipe.teachers.len() as f32).clamp(1e-6, 1.0 - 1e-6);
        if plan.task == Task::SingleLabel { mean.ln() } else { (mean / (1.0 - mean)).ln() }
    };
    Ok(std::iter::repeat_n(0.0, skipped * plan.subjects.len()).chain(sums.into_iter().map(logit)).collect())
}

fn ask_ngrams(plan: &Plan, ngrams: &SparseLayer, bills: &[Bill]) -> Vec<f32> {
    let evidence = |bill| Evidence { logits: Vec::new(), margins: ngrams.apply(&plan.reading.features(bill)) };
    let validation: Vec<Evidence> = plan.validation.par_iter().map(|example| evidence(&example.bill)).collect();
    let (calibration, decision) = (calibrate_margins(plan, &validation), plan.decision(0.5));
    bills.par_iter().flat_map_iter(|bill| decision.probabilities(&calibration.logits(&evidence(bill)))).collect()
}
