//! Classifies the open batch on several workers at once, and on WebGPU too where that is faster.

use std::cell::RefCell;
use std::rc::Rc;

use futures::future::join_all;
use gloo::utils::window;
use leptos::prelude::*;
use leptos::task::spawn_local;
use temario_protocol::tables::CHUNK;
use temario_text::key;

use super::Desk;
use super::batch::{Estimate, Facts, json};
use crate::engines::worker::{Failure, Worker};
use crate::engines::{Engine, Engines};
use crate::measure::performance;

/// Each holds its own copy of the model.
const MOST_WORKERS: usize = 4;

#[derive(Clone, PartialEq)]
pub enum Run {
    Idle,
    /// Since a time, and a number of rows already done.
    Running(f64, usize),
    Cancelled,
    Failed(Failure),
}

#[derive(Clone, Copy)]
pub struct Classifying {
    pub run: RwSignal<Run>,
    pub workers: RwSignal<Vec<Rc<Worker>>, LocalStorage>,
    /// A run ends when this changes.
    generation: StoredValue<u32>,
}

impl Classifying {
    /// The workers start with the model, so that no request follows from a file.
    pub fn new(engines: Engines) -> Self {
        let own = Self {
            run: RwSignal::new(Run::Idle),
            workers: RwSignal::new_local(Vec::new()),
            generation: StoredValue::new(0),
        };
        let model = Memo::new(move |_| engines.loaded());
        Effect::new(move || {
            own.workers.set(Vec::new());
            let Some(wanted) = model.get() else { return };
            spawn_local(async move {
                let count = (window().navigator().hardware_concurrency() as usize).clamp(1, MOST_WORKERS);
                // The page's own engine is one of them, so the others may fail to start.
                let spares = join_all((1..count).map(|_| engines.spare_worker(Engine::Cpu))).await;
                if model.get_untracked() == Some(wanted) {
                    own.workers.set(spares.into_iter().flatten().map(Rc::new).chain(engines.cpu_worker()).collect());
                }
            });
        });
        own
    }

    pub fn stop(self, run: Run) {
        self.generation.update_value(|generation| *generation += 1);
        self.run.set(run);
    }

    pub fn start(self, desk: Desk) {
        let (facts, done) = desk.peek(|batch| (batch.facts.clone(), batch.classified()));
        let mut workers = self.workers.get_untracked();
        workers.retain(|worker| worker.loaded.subjects == facts.subjects);
        if workers.is_empty() || done == facts.rows {
            return self.stop(Run::Idle);
        }
        self.stop(Run::Running(performance().now(), done));
        workers.extend(desk.engines.gpu_worker());
        let generation = self.generation.get_value();
        let goes_on = move || self.generation.get_value() == generation;
        spawn_local(async move {
            let waiting = RefCell::new((0..facts.chunks()).rev().collect::<Vec<_>>());
            let mut outcome = Ok(());
            // A worker that fails leaves its chunk to the others.
            while goes_on() && !waiting.borrow().is_empty() && !workers.is_empty() {
                let outcomes =
                    join_all(workers.iter().map(|worker| work(desk, &facts, worker, &waiting, &goes_on))).await;
                outcome = outcomes.iter().cloned().collect();
                workers = workers
                    .into_iter()
                    .zip(outcomes)
                    .filter(|(_, outcome)| outcome.is_ok())
                    .map(|(worker, _)| worker)
                    .collect();
            }
            if goes_on() {
                self.run.set(outcome.map_or_else(Run::Failed, |()| Run::Idle));
            }
        });
    }
}

async fn work(
    desk: Desk,
    facts: &Facts,
    worker: &Worker,
    waiting: &RefCell<Vec<usize>>,
    goes_on: &impl Fn() -> bool,
) -> Result<(), Failure> {
    let keys: Vec<String> = facts.subjects.iter().map(|name| key(name)).collect();
    // That one explains too, and must let an explanation in between its turns.
    let is_pages_own = desk.engines.cpu_worker().is_some_and(|own| std::ptr::eq(&*own, worker));
    let at_a_time = if is_pages_own { 8 } else { CHUNK };
    let next = || goes_on().then(|| waiting.borrow_mut().pop()).flatten();
    while let Some(chunk) = next() {
        // Another tab may have got there first.
        if desk.peek(|batch| batch.estimates[chunk * CHUNK].is_some()) {
            continue;
        }
        let classified = async {
            let rows = facts.rows(chunk).await?;
            let mut answers = Vec::new();
            for rows in rows.chunks(at_a_time) {
                answers.extend(worker.classify(rows.iter().map(|row| row.query.clone()).collect(), None).await?);
                leptos::task::tick().await;
            }
            Ok::<Vec<_>, Failure>(
                answers
                    .into_iter()
                    .zip(&rows)
                    .map(|(answer, row)| Estimate::new(answer, row, &facts.subjects, &keys))
                    .collect(),
            )
        };
        let text = json(&classified.await.inspect_err(|_| waiting.borrow_mut().push(chunk))?);
        facts.put("answers", chunk, &text).await;
        desk.edit(&facts.id, |batch| batch.take(&facts.key("answers", chunk), &text)).transpose()?;
    }
    Ok(())
}
