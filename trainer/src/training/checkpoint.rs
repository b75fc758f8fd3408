//! Saving a run, and resuming only the same run.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use temario_shared::container::{Cursor, Format};

use super::Job;
use super::learner::State;
use crate::files::{self, AtomicFile};

const FORMAT: Format = Format { name: "checkpoint", magic: b"TEMARIOC", version: 1 };

/// The weights after the epoch that validated best, or the last if there is no validation.
pub struct Best {
    pub score: Option<f64>,
    pub weights: Vec<Vec<f32>>,
}

pub struct Saved {
    pub state: State,
    pub best: Option<Best>,
}

#[derive(Serialize, Deserialize)]
struct Header {
    fingerprint: String,
    shapes: Vec<[usize; 2]>,
    steps: usize,
    loss_scale: f32,
    has_best: bool,
    best_score: Option<f64>,
}

pub struct Checkpoints {
    pub interval: Duration,
    path: PathBuf,
    fingerprint: String,
    shapes: Vec<[usize; 2]>,
}

impl Checkpoints {
    pub fn new(output: &Path, job: &Job, interval: Duration) -> Self {
        let shapes = job.plan.network.parameters().iter().map(|parameter| parameter.shape).collect();
        Self { interval, path: files::with_suffix(output, ".checkpoint"), fingerprint: job.fingerprint(), shapes }
    }

    pub(super) fn save(&self, state: &State, best: Option<&Best>) -> Result<()> {
        let is_finite = state.weights.iter().flatten().all(|value| value.is_finite());
        ensure!(is_finite, "the weights are no longer numbers; lower learning_rate");
        let header = Header {
            fingerprint: self.fingerprint.clone(),
            shapes: self.shapes.clone(),
            steps: state.steps,
            loss_scale: state.loss_scale,
            has_best: best.is_some(),
            best_score: best.and_then(|best| best.score),
        };
        let bytes = FORMAT.write(|body| {
            body.json(&header);
            let sets = [&state.weights, &state.first_moments, &state.second_moments]
                .into_iter()
                .chain(best.map(|best| &best.weights));
            sets.flatten().for_each(|values| body.numbers(values));
        });
        AtomicFile::create(&self.path)?.commit_bytes(&bytes)
    }

    pub(super) fn load(&self) -> Result<Option<Saved>> {
        if !self.path.exists() {
            return Ok(None);
        }
        let advice = || format!("cannot resume from {} (--restart discards it)", self.path.display());
        let read = FORMAT.read(&files::read(&self.path)?, |body| {
            let Header { fingerprint, shapes, steps, loss_scale, has_best, best_score } = body.json()?;
            let set =
                |body: &mut Cursor| shapes.iter().map(|&shape| body.numbers(shape)).collect::<Result<Vec<_>, _>>();
            let state =
                State { steps, loss_scale, weights: set(body)?, first_moments: set(body)?, second_moments: set(body)? };
            let best = has_best.then(|| set(body)).transpose()?.map(|weights| Best { score: best_score, weights });
            Ok((fingerprint == self.fingerprint && shapes == self.shapes, Saved { state, best }))
        });
        let (is_same_run, saved) = read.with_context(advice)?;
        ensure!(is_same_run, "{}: it was made with other data, another recipe or another encoder", advice());
        Ok(Some(saved))
    }

    pub fn remove(&self) -> Result<()> {
        for path in [&self.path, &files::with_suffix(&self.path, ".partial")].into_iter().filter(|path| path.exists()) {
            std::fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()))?;
        }
        Ok(())
    }
}
