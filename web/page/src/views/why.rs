//! The words of a text for and against a subject.

use leptos::prelude::*;
use temario_protocol::{Query, WordScore};

use super::classifier::ModelStatus;
use crate::data::fetched;
use crate::engines::Engines;
use crate::language::pick;

const WORDS_LISTED: usize = 5;
/// Of the strongest word's score. Weaker words are left unmarked.
const LEAST_SHARE: f32 = 0.12;

/// Opens the explanation of `subject`, or closes it.
pub fn why_button(asked: RwSignal<Option<String>>, subject: String) -> AnyView {
    let (label, is_open) =
        (format!("{} {subject}", pick("Por quê?", "Why?")), asked.get_untracked().as_ref() == Some(&subject));
    let subject = StoredValue::new(subject);
    let is_asked = move || asked.try_get().map_or(is_open, |asked| asked == subject.try_get_value());
    let toggle = move |_| asked.set((!is_asked()).then(|| subject.get_value()));
    view! { <button type="button" class="quiet why-button" aria-label=label aria-expanded=move || is_asked().to_string() on:click=toggle>{pick("Por quê?", "Why?")}</button> }.into_any()
}

pub fn why(asked: RwSignal<Option<String>>, query: Signal<Option<Query>>) -> AnyView {
    let engines = expect_context::<Engines>();
    let found = fetched(move || {
        let question = asked.get().zip(query.get()).filter(|_| engines.in_use().is_some());
        asked.with(|asked| asked.iter().for_each(|_| engines.need()));
        async move {
            let Some((subject, query)) = question else { return Ok(None) };
            Ok(engines.explain(query.clone(), subject.clone()).await.map(|words| (subject, query, words)))
        }
    });
    let contents = move || match (asked.get(), found.get()) {
        (None, _) => ().into_any(),
        (Some(asked), Some(Ok(Some((subject, query, words))))) if asked == subject => {
            explanation(&subject, &query, words)
        }
        _ if engines.in_use().is_none() => view! { <ModelStatus engines /> }.into_any(),
        _ => view! { <p class="note">{pick("Calculando…", "Working…")}</p> }.into_any(),
    };
    view! { <div class="why" aria-live="polite" hidden=move || asked.with(Option::is_none)>{contents}</div> }.into_any()
}

fn explanation(subject: &str, query: &Query, mut words: Vec<WordScore>) -> AnyView {
    let largest = words.iter().fold(f32::MIN_POSITIVE, |largest, word| largest.max(word.score.abs()));
    words.retain(|word| word.score.abs() >= LEAST_SHARE * largest);
    let field = |is_keyword| if is_keyword { &query.keywords } else { &query.summary };
    let marked = |is_keyword: bool| {
        let (text, mut position, mut parts) = (field(is_keyword), 0, Vec::new());
        for word in words.iter().filter(|word| word.is_keyword == is_keyword) {
            let class = format!(
                "{} {}",
                if word.score > 0.0 { "for" } else { "against" },
                if word.score.abs() > largest / 2.0 { "strong" } else { "" }
            );
            parts.push(view! { {text[position..word.span.start].to_owned()}<span class=class>{text[word.span.clone()].to_owned()}</span> });
            position = word.span.end;
        }
        (!is_keyword || position > 0)
            .then(|| view! { <p class="text" lang="pt-BR">{parts}{text[position..].to_owned()}</p> })
    };
    let texts = [marked(false), marked(true)];
    words.sort_unstable_by(|a, b| b.score.abs().total_cmp(&a.score.abs()));
    let side = |sign: f32| {
        let mut listed: Vec<String> = Vec::new();
        for word in words.iter().filter(|word| sign * word.score > 0.0) {
            let text =
                field(word.is_keyword)[word.span.clone()].trim_matches(|c: char| !c.is_alphanumeric()).to_lowercase();
            listed.extend((listed.len() < WORDS_LISTED && !listed.contains(&text)).then_some(text));
        }
        if listed.is_empty() { "—".into() } else { listed.join(", ") }
    };
    view! {
        <p class="note">{pick("O que pesou para ", "What counted for ")}<strong lang="pt-BR">{subject.to_owned()}</strong></p>
        {texts}
        <p class="note">
            <span class="for">{pick("A favor", "For")}</span>" "<span class="words-for">{side(1.0)}</span><br />
            <span class="against">{pick("Contra", "Against")}</span>" "{side(-1.0)}
        </p>
    }
    .into_any()
}
