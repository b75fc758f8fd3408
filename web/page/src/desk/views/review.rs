//! Which row comes next, and what the clerk's commands do to it.

use std::collections::BTreeSet;

use futures::future::{AbortHandle, abortable};
use leptos::html::Section;
use leptos::prelude::*;
use leptos::task::spawn_local;
use temario_protocol::tables::{CHUNK, Refusal, Row, State};
use temario_text::key;

use crate::desk::Desk;
use crate::desk::batch::{Batch, Change, Decision};
use crate::language::{pick, whole};

const SUGGESTIONS: usize = 5;

#[derive(Clone, Copy, PartialEq)]
pub enum Queue {
    Uncertain,
    Doubts,
    Audit,
}

#[derive(Clone, Copy)]
pub struct Review {
    pub desk: Desk,
    pub queue: RwSignal<Queue>,
    /// A row's index and contents.
    pub shown: RwSignal<Option<(usize, Row)>>,
    /// The subjects on the card, and which are ticked.
    pub options: RwSignal<Vec<(String, bool)>>,
    pub explained: RwSignal<Option<String>>,
    pub skipped: RwSignal<BTreeSet<usize>>,
    pub history: RwSignal<Vec<Vec<Change>>>,
    pub message: RwSignal<String>,
    pub card: NodeRef<Section>,
    /// The row's decision when it came up, so that a later one from another tab is not overwritten.
    seen: StoredValue<Option<Decision>>,
    is_busy: RwSignal<bool>,
    task: StoredValue<Option<AbortHandle>>,
}

impl Review {
    pub fn new(desk: Desk) -> Self {
        let review = Self {
            desk,
            queue: RwSignal::new(Queue::Uncertain),
            shown: RwSignal::default(),
            options: RwSignal::default(),
            explained: RwSignal::default(),
            skipped: RwSignal::default(),
            history: RwSignal::default(),
            message: RwSignal::default(),
            card: NodeRef::new(),
            seen: StoredValue::new(None),
            is_busy: RwSignal::new(false),
            task: StoredValue::new(None),
        };
        // It reads this view's signals, and so must end with it.
        on_cleanup(move || _ = review.task.try_get_value().flatten().map(|task| task.abort()));
        // Rows keep arriving while the model works.
        Effect::new(move |is_later: Option<bool>| {
            desk.batch.track();
            let has_work = review.shown.with(Option::is_none) && !review.is_busy.get() && review.next().is_some();
            if has_work {
                review.run(is_later != Some(true), async move { review.next() });
            }
            has_work || is_later == Some(true)
        });
        review
    }

    fn next(self) -> Option<usize> {
        let (queue, skipped) = (self.queue.get_untracked(), self.skipped.read_untracked());
        self.desk
            .peek(|batch| {
                waiting(batch, queue).filter(|(row, _)| !skipped.contains(row)).min_by(|a, b| a.1.total_cmp(&b.1))
            })
            .map(|(row, _)| row)
    }

    /// Does one thing at a time, so that a key pressed twice cannot decide a row that nobody saw. Then it
    /// shows the row that `work` gives.
    fn run(self, takes_focus: bool, work: impl Future<Output = Option<usize>> + 'static) {
        if self.is_busy.get_untracked() {
            return;
        }
        self.is_busy.set(true);
        let (task, handle) = abortable(async move {
            let (wanted, facts) = (work.await, self.desk.peek(|batch| batch.facts.clone()));
            let read = async |row: usize| {
                facts.rows(row / CHUNK).await?.into_iter().nth(row % CHUNK).ok_or("a stored row is missing".to_owned())
            };
            let shown = match wanted {
                Some(row) => read(row).await.map(|contents| Some((row, contents))),
                None => Ok(None),
            };
            match shown {
                Ok(shown) => self.show(shown),
                Err(failure) => {
                    self.skipped.update(|skipped| skipped.extend(wanted));
                    self.desk.report(Err(Refusal::Other(failure)));
                }
            }
            self.is_busy.set(false);
            _ = takes_focus.then(|| self.focus());
        });
        self.task.set_value(Some(handle));
        spawn_local(async move { _ = task.await });
    }

    fn show(self, shown: Option<(usize, Row)>) {
        if let Some((row, contents)) = &shown {
            self.seen.set_value(self.desk.peek(|batch| batch.decisions[*row].clone()));
            self.options.set(self.desk.peek(|batch| options(batch, *row, contents)));
        }
        self.explained.set(None);
        self.shown.set(shown);
    }

    pub fn is_busy(self) -> bool {
        self.is_busy.get()
    }

    pub fn focus(self) {
        _ = self.card.get_untracked().map(|card| card.focus());
    }

    pub fn row(self) -> Option<usize> {
        self.shown.with_untracked(|shown| shown.as_ref().map(|(row, _)| *row))
    }

    pub fn choose_queue(self, queue: Queue) {
        self.queue.set(queue);
        self.revisit_skipped();
    }

    pub fn revisit_skipped(self) {
        self.skipped.set(BTreeSet::new());
        self.run(true, async move { self.next() });
    }

    pub fn go_to(self, row: usize) {
        self.run(true, async move { Some(row) });
    }

    pub fn skip(self) {
        self.skipped.update(|skipped| skipped.extend(self.row()));
        self.run(true, async move { self.next() });
    }

    pub fn toggle(self, index: usize) {
        self.options
            .update(|options| options.get_mut(index).into_iter().for_each(|(_, is_ticked)| *is_ticked = !*is_ticked));
        // The box has no focus when a digit ticks it, so a screen reader would say nothing.
        if let Some((name, is_ticked)) = self.options.read_untracked().get(index) {
            self.message.set(format!(
                "{name}: {}",
                if *is_ticked { pick("marcado", "ticked") } else { pick("desmarcado", "unticked") }
            ));
        }
    }

    pub fn add(self, name: String) {
        self.options.update(|options| match options.iter_mut().find(|(own, _)| *own == name) {
            Some((_, is_ticked)) => *is_ticked = true,
            None => options.push((name, true)),
        });
        self.focus();
    }

    pub fn accept(self) {
        self.decide(
            self.options
                .get_untracked()
                .into_iter()
                .filter(|(_, is_ticked)| *is_ticked)
                .map(|(name, _)| name)
                .collect(),
        );
    }

    pub fn decide(self, subjects: Vec<String>) {
        let state = if subjects.is_empty() { State::NoSubject } else { State::Reviewed };
        let decision = Decision::new(state, subjects);
        self.row().into_iter().for_each(|row| self.apply(vec![(row, self.seen.get_value(), Some(decision.clone()))]));
    }

    pub fn accept_in_bulk(self, level: u8) {
        let change = |batch: &Batch, row| (row, None, Some(Decision::new(State::Bulk, batch.chosen_names(row))));
        self.apply(self.desk.peek(|batch| batch.above(level).into_iter().map(|row| change(batch, row)).collect()));
    }

    fn apply(self, changes: Vec<Change>) {
        self.run(true, async move {
            let made = self.store(changes, pick("Salvo", "Saved")).await;
            self.history.update(|history| history.extend((!made.is_empty()).then_some(made)));
            self.next()
        });
    }

    pub fn undo(self) {
        self.run(true, async move {
            let Some(last) = self.history.try_update(Vec::pop).flatten() else { return self.row() };
            let single = matches!(last[..], [_]).then(|| last[0].0);
            self.store(
                last.into_iter().map(|(row, before, after)| (row, after, before)).collect(),
                pick("Desfeito", "Undone"),
            )
            .await;
            single.or_else(|| self.next())
        });
    }

    async fn store(self, changes: Vec<Change>, done: &str) -> Vec<Change> {
        let (wanted, desk) = (changes.len(), self.desk);
        // A task of its own, so that it ends even if the clerk leaves the batch.
        let (sender, receiver) = futures::channel::oneshot::channel();
        spawn_local(async move { _ = sender.send(desk.decide(changes).await) });
        let made = receiver.await.unwrap_or_default();
        self.message.set(match (&made[..], wanted - made.len()) {
            ([(row, ..)], 0) => format!("{done}: item {}.", whole(row + 1)),
            (_, 0) => format!("{done}: {} {}.", whole(made.len()), pick("linhas", "rows")),
            (_, others) => pick(
                format!("Outra aba já tinha decidido {others} linha(s), e a decisão dela ficou."),
                format!("Another tab had already decided {others} row(s), and its decision stays."),
            ),
        });
        made
    }
}

/// The rows of a queue, each with a rank by which the lowest comes first.
pub fn waiting(batch: &Batch, queue: Queue) -> impl Iterator<Item = (usize, f32)> {
    batch.estimates.iter().enumerate().filter_map(move |(row, estimate)| {
        let (estimate, state) = (estimate.as_ref()?, batch.state(row));
        let rank = match queue {
            // Rows that the model gives no subject come last.
            Queue::Uncertain => (state == State::Untouched).then(|| estimate.confidence().unwrap_or(2.0)),
            Queue::Doubts => estimate.doubt().map(|doubt| -doubt),
            Queue::Audit => batch.facts.sample.binary_search(&row).ok().map(|_| 0.0),
        };
        Some((row, rank.filter(|_| !state.was_looked_at())?))
    })
}

/// The likeliest subjects, then those of the file and of an earlier decision.
fn options(batch: &Batch, row: usize, contents: &Row) -> Vec<(String, bool)> {
    let (subjects, estimate) = (&batch.facts.subjects, batch.estimates[row].as_ref());
    let probabilities = estimate.map_or(&[][..], |estimate| &estimate.probabilities);
    let mut ranked: Vec<(&String, &u16)> = subjects.iter().zip(probabilities).collect();
    ranked.sort_unstable_by(|a, b| (b.1, a.0).cmp(&(a.1, b.0)));
    let ticked =
        batch.decisions[row].as_ref().map_or_else(|| batch.chosen_names(row), |decision| decision.subjects.clone());
    let given =
        contents.subjects.iter().map(|name| subjects.iter().find(|subject| key(subject) == key(name)).unwrap_or(name));
    let mut options: Vec<(String, bool)> = Vec::new();
    for name in ranked.into_iter().take(SUGGESTIONS).map(|(name, _)| name).chain(&ticked).chain(given) {
        options.extend(options.iter().all(|(own, _)| own != name).then(|| (name.clone(), ticked.contains(name))));
    }
    options
}
