//! The page speaks Brazilian Portuguese, or English if the visitor asks.

use std::sync::LazyLock;

use gloo::storage::{LocalStorage, Storage};
use gloo::utils::{document_element, window};
use leptos::prelude::*;
use temario_search::record::Date;

const STORAGE_KEY: &str = "temario.english";

static IS_ENGLISH: LazyLock<ArcRwSignal<bool>> =
    LazyLock::new(|| ArcRwSignal::new(has_storage() && LocalStorage::get(STORAGE_KEY).unwrap_or(false)));

/// Browsers set to block cookies refuse storage too, and gloo would throw.
fn has_storage() -> bool {
    matches!(window().local_storage(), Ok(Some(_)))
}

/// Whichever of the two is in the visitor's language. Views that call it follow a change.
pub fn pick<T>(portuguese: T, english: T) -> T {
    if IS_ENGLISH.get() { english } else { portuguese }
}

/// A text for a view.
pub fn say(portuguese: &'static str, english: &'static str) -> impl Fn() -> &'static str + Copy + Send + Sync {
    move || pick(portuguese, english)
}

pub fn decimal(value: f64, places: usize) -> String {
    format!("{value:.places$}").replace('.', pick(",", "."))
}

pub fn whole(value: usize) -> String {
    let (digits, separator) = (value.to_string(), pick(".", ","));
    let groups = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy);
    groups.collect::<Vec<_>>().join(separator)
}

pub fn megabytes(bytes: u64) -> String {
    format!("{}\u{a0}MB", decimal((bytes as f64 / 1e5).ceil() / 10.0, 1))
}

pub fn date(date: Date) -> String {
    pick(format!("{:02}/{:02}/{}", date.day, date.month, date.year), date.to_string())
}

#[component]
pub fn LanguageSwitch() -> impl IntoView {
    Effect::new(|_| document_element().set_attribute("lang", pick("pt-BR", "en")).is_ok());
    let switch = |_| {
        let is_english = !IS_ENGLISH.get_untracked();
        IS_ENGLISH.set(is_english);
        if has_storage() && LocalStorage::set(STORAGE_KEY, is_english).is_err() {
            gloo::console::warn!("the choice of language lasts only for this visit");
        }
    };
    view! {
        <button type="button" class="language" lang=say("en", "pt-BR") on:click=switch>
            {say("English", "Português")}
        </button>
    }
}
