//! What the visitor has typed, and the answer to it.

use leptos::prelude::*;
use leptos::task::spawn_local;
use temario_protocol::{Query, Suggestion};

use crate::engines::Engines;

#[derive(Clone, Copy)]
pub struct Draft {
    pub summary: RwSignal<String>,
    pub kind: RwSignal<String>,
    pub year: RwSignal<String>,
    pub keywords: RwSignal<String>,
    pub suggestions: RwSignal<Vec<Suggestion>>,
    /// Whether the suggestions lag behind the text.
    pub is_busy: RwSignal<bool>,
}

impl Draft {
    pub fn new(engines: Engines) -> Self {
        let [summary, kind, year, keywords] = [(); 4].map(|()| RwSignal::default());
        let draft =
            Self { summary, kind, year, keywords, suggestions: RwSignal::default(), is_busy: RwSignal::new(false) };
        let query = Memo::new(move |_| draft.query());
        let can_answer = Memo::new(move |_| engines.in_use().is_some());
        Effect::new(move || {
            if query.with(Option::is_none) || !can_answer.get() {
                draft.suggestions.set(Vec::new());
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
            let suggestions = engines.classify(query.clone()).await.filter(|_| latest.with_untracked(Option::is_some));
            self.suggestions.set(suggestions.unwrap_or_default());
            answered = Some(query);
        }
        self.is_busy.set(false);
    }

    fn query(self) -> Option<Query> {
        let summary = self.summary.get();
        let year = self.year.get().trim().parse().ok().filter(|year| (1800..=2200).contains(year));
        (!summary.trim().is_empty()).then(|| Query {
            summary,
            kind: self.kind.get(),
            year,
            keywords: self.keywords.get(),
        })
    }
}
