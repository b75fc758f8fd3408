//! Filters that the words of a search suggest: a subject, a year or an author.

use leptos::prelude::*;
use temario_protocol::Query;
use temario_search::facet::Facet;
use temario_search::query::Search;
use temario_search::words::{term, words};
use temario_text::wording;

use super::State;
use super::filters::facet_name;
use crate::data::{Fetched, ask, fetched};
use crate::engines::Engines;
use crate::language::pick;
use crate::views::classifier::this_year;

const MOST_OF_A_KIND: usize = 3;
const LEAST_PROBABILITY: f32 = 0.5;
/// With more results than this the words were no name, and the list of authors is not fetched.
const FEW_RESULTS: usize = 3;

#[derive(Clone)]
struct Suggestion {
    facet: Facet,
    value: String,
    name: String,
    /// What is left of the search's text once the filter stands for the rest.
    text: String,
}

pub fn suggestions(state: State, engines: Engines) -> AnyView {
    let text = Memo::new(move |_| state.search.with(|search| search.text.clone()));
    let sources = [by_subject_name(state, text), by_model(engines, text), by_author(state, text)];
    let links = move || {
        let search = state.search.get();
        let mut all: Vec<Suggestion> = sources.iter().flat_map(|source| source.get()?.ok()).flatten().collect();
        all.extend(
            by_year(&search.text)
                .filter(|year| state.results().is_some_and(|results| results.terms.contains(&year.value))),
        );
        let mut offered = search.filters.clone();
        all.retain(|suggestion| offered.insert((suggestion.facet, suggestion.value.clone())));
        let link = |Suggestion { facet, value, name, text }| {
            let (mut search, mut label) =
                (Search { text, ..search.clone() }.with(facet, value), format!("{}: {name}", facet_name(facet)));
            if is_year(&search.text) {
                let year = std::mem::take(&mut search.text);
                label += &format!(" + {}: {year}", facet_name(Facet::Year));
                search = search.with(Facet::Year, year);
            }
            view! { <a href=search.address() on:click=move |_| state.focus_results()>{label}</a> }
        };
        (!all.is_empty()).then(
            || view! { <span>{pick("Filtrar por", "Filter by")}</span>{all.into_iter().map(link).collect_view()} },
        )
    };
    view! { <p class="chips suggestions">{links}</p> }.into_any()
}

fn is_year(word: &str) -> bool {
    word.len() == 4 && word.parse().is_ok_and(|year| (1900..=this_year()).contains(&year))
}

fn by_year(text: &str) -> Option<Suggestion> {
    let (span, year) = words(text).find(|(_, word)| is_year(word))?;
    let rest = format!("{}{}", &text[..span.start], &text[span.end..]);
    let text = if terms(&rest).is_empty() { String::new() } else { rest.trim().into() };
    Some(Suggestion { facet: Facet::Year, value: year.into(), name: year.into(), text })
}

fn terms(text: &str) -> Vec<String> {
    words(text).filter_map(|(_, word)| term(word)).collect()
}

/// "Projetos sobre saúde em 2023" asks for the subject itself, whose bills need not say that word.
fn by_subject_name(state: State, text: Memo<String>) -> Fetched<Vec<Suggestion>> {
    let has_results = Memo::new(move |_| state.results().is_some());
    fetched(move || {
        let (text, has_results) = (text.get(), has_results.get());
        ask(async move |library| {
            let (years, mut wanted): (Vec<_>, Vec<_>) = terms(&text).into_iter().partition(|term| is_year(term));
            wanted.retain(|term| !terms("projeto proposta proposição lei pl tema ano").contains(term));
            if wanted.is_empty() || !has_results {
                return Ok(Vec::new());
            }
            let names = library.overview().await?.subjects.into_iter().map(|subject| subject.name);
            let named = names.filter(|name| wanted.iter().all(|term| terms(name).contains(term))).take(MOST_OF_A_KIND);
            Ok(named
                .map(|name| Suggestion { facet: Facet::Subject, value: name.clone(), name, text: years.join(" ") })
                .collect())
        })
    })
}

fn by_model(engines: Engines, text: Memo<String>) -> Fetched<Vec<Suggestion>> {
    fetched(move || {
        let (text, is_loaded) = (text.get(), engines.in_use().is_some());
        async move {
            let has_word = words(&text).any(|(_, word)| word.chars().filter(|c| c.is_alphabetic()).count() > 3);
            if !(is_loaded && has_word) {
                return Ok(Vec::new());
            }
            // The model expects a summary, not a few loose words.
            let query =
                Query { summary: format!("Dispõe sobre {text}."), year: Some(this_year()), ..Query::default() };
            let likely = engines.classify(query).await.unwrap_or_default().suggestions.into_iter();
            let likely = likely.filter(|suggestion| suggestion.chosen && suggestion.probability >= LEAST_PROBABILITY);
            let suggest = |subject: String| Suggestion {
                facet: Facet::Subject,
                value: subject.clone(),
                name: subject,
                text: text.clone(),
            };
            Ok(likely.take(MOST_OF_A_KIND).map(|suggestion| suggest(suggestion.subject)).collect())
        }
    })
}

fn by_author(state: State, text: Memo<String>) -> Fetched<Vec<Suggestion>> {
    fetched(move || {
        let has_few = state.results().is_some_and(|results| results.total() <= FEW_RESULTS);
        let name = wording(&text.get_untracked());
        ask(async move |library| {
            if !has_few || name.is_empty() || name.contains(|c: char| c.is_ascii_digit()) {
                return Ok(Vec::new());
            }
            let everything = library.search(&Search::default()).await?;
            let authors = library.count(&everything, Facet::Author).await?.into_iter().flatten();
            let is_named = |own: String| name.split(' ').all(|word| own.split(' ').any(|part| part == word));
            let named = authors.filter(|author| is_named(wording(&author.name))).take(MOST_OF_A_KIND);
            Ok(named
                .map(|author| Suggestion {
                    facet: Facet::Author,
                    value: author.value,
                    name: author.name,
                    text: String::new(),
                })
                .collect())
        })
    })
}
