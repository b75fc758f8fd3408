//! How many decisions each batch has that exist nowhere else. Every view of the site shows the sum.

use std::sync::LazyLock;

use gloo::events::EventListener;
use gloo::utils::window;
use leptos::prelude::*;

use crate::site;

static COUNTS: LazyLock<ArcRwSignal<Vec<(String, usize)>>> = LazyLock::new(|| {
    EventListener::new(&window(), "storage", |_| stored().into_iter().for_each(|counts| COUNTS.set(counts))).forget();
    ArcRwSignal::new(stored().unwrap_or_default())
});

fn key() -> String {
    format!("temario.unexported {}", site::root())
}

fn stored() -> Option<Vec<(String, usize)>> {
    serde_json::from_str(&window().local_storage().ok()??.get_item(&key()).ok()??).ok()
}

pub fn total() -> usize {
    COUNTS.with(|counts| counts.iter().map(|(_, count)| count).sum())
}

pub fn of(batch: &str) -> usize {
    COUNTS.with(|counts| counts.iter().find(|(id, _)| id == batch).map_or(0, |(_, count)| *count))
}

pub fn set(batch: &str, count: usize) {
    if untrack(|| of(batch)) == count {
        return;
    }
    COUNTS.update(|counts| {
        counts.retain(|(id, _)| id != batch);
        counts.extend((count > 0).then(|| (batch.into(), count)));
        // Only a reminder: the decisions themselves are in the database, which reports its own failures.
        _ = window()
            .local_storage()
            .ok()
            .flatten()
            .map(|storage| storage.set_item(&key(), &serde_json::json!(counts).to_string()));
    });
}
