//! What the visitor has typed, and the answer to it.

use leptos::prelude::*;
use leptos::task::spawn_local;
use temario_protocol::{Answer, Query};

use crate::engines::Engines;

/// Indexing habits change, and a text with no year is most likely a new bill's.
pub fn this_year() -> u16 {
    js_sys::Date::new_0().get_full_year() as u16
}

#[derive(Clone, Copy)]
pub struct Draft {
    pub summary: RwSignal<String>,
    pub kind: RwSignal<String>,
    pub year: RwSignal<String>,
    pub keywords: RwSignal<String>,
    pub answer: RwSignal<Answer>,
    /// Whether the answer lags behind the text.
    pub is_busy: RwSignal<bool>,
}

impl Draft {
    pub fn new(engines: Engines) -> Self {
        let [summary, kind, year, keywords] = [(); 4].map(|()| RwSignal::default());
        let draft = Self { summary, kind, year, keywords, answer: RwSignal::default(), is_busy: RwSignal::new(false) };
        let query = Memo::new(move |_| draft.query());
        let can_answer = Memo::new(move |_| engines.in_use().is_some());
        Effect::new(move || _ = query.with(Option::is_some).then(|| engines.need()));
        Effect::new(move || {
            if query.with(Option::is_none) || !can_answer.get() {
                draft.answer.set(Answer::default());
            } else if !draft.is_busy.get_untracked() {
                draft.is_busy.set(true);
                spawn_local(draft.catch_up(engines, query));
            }
        });
        draft
    }

    /// Keeps one text with the engine at a time, so fast typing skips texts and queues none.
    async fn catch_up(self, engines: Engines, latest: Memo<Option<Query>>) {
        let mut answered = None;
        while let Some(query) = latest.get_untracked().filter(|query| Some(query) != answered.as_ref()) {
            let answer = engines.classify(query.clone()).await.filter(|_| latest.with_untracked(Option::is_some));
            self.answer.set(answer.unwrap_or_default());
            answered = Some(query);
        }
        self.is_busy.set(false);
    }

    pub fn typed_year(self) -> Option<u16> {
        self.year.get().trim().parse().ok().filter(|year| (1800..=2200).contains(year))
    }

    pub fn query(self) -> Option<Query> {
        let summary = self.summary.get();
        (!summary.trim().is_empty()).then(|| Query {
            summary,
            kind: self.kind.get(),
            year: Some(self.typed_year().unwrap_or_else(this_year)),
            keywords: self.keywords.get(),
        })
    }
}
