//! The filters and their counts. A facet is counted only while it is open, which spares a phone
//! the download.

use gloo::utils::window;
use leptos::prelude::*;
use temario_search::facet::Facet;
use temario_search::read::Count;
use temario_search::types;
use temario_text::fold;

use super::State;
use crate::data::{ask, fetched};
use crate::language::{pick, say, whole};
use crate::views::notices::problem;

const SHOWN_AT_FIRST: usize = 8;
const MOST_SHOWN: usize = 200;

pub fn facet_name(facet: Facet) -> &'static str {
    match facet {
        Facet::Subject => pick("Tema", "Subject"),
        Facet::Origin => pick("Origem do tema", "Subject's origin"),
        Facet::Year => pick("Ano", "Year"),
        Facet::Type => pick("Tipo", "Type"),
        Facet::Status => pick("Situação", "Status"),
        Facet::Author => pick("Autoria", "Proponent"),
        Facet::Cosigner => pick("Coautoria e apoio", "Co-signer"),
        Facet::Party => pick("Partido", "Party"),
        Facet::State => pick("Estado", "State"),
    }
}

fn value_name(facet: Facet, name: &str) -> String {
    match (facet, name, types::full_name(name)) {
        (Facet::Origin, "oficial", _) => pick("Oficial", "Official").into(),
        (Facet::Origin, "estimado", _) => pick("Estimado", "Estimated").into(),
        (Facet::Origin, "revisado", _) => pick("Revisado, não oficial", "Reviewed, not official").into(),
        (Facet::Origin, "nenhum", _) => pick("Sem tema", "No subject").into(),
        (Facet::Type, _, Some(full_name)) => format!("{name} · {full_name}"),
        _ => name.into(),
    }
}

fn shown_name(state: State, facet: Facet, value: &str) -> String {
    let author = state.results().and_then(|results| results.author_names.get(value).cloned());
    author.filter(|_| matches!(facet, Facet::Author | Facet::Cosigner)).unwrap_or_else(|| value.into())
}

/// The filters in force, each a button that lifts it.
pub fn chosen(state: State) -> AnyView {
    let chip = move |(facet, value): (Facet, String)| {
        let label = format!("{}: {}", facet_name(facet), value_name(facet, &shown_name(state, facet, &value)));
        let mut search = state.search.get();
        search.filters.remove(&(facet, value));
        view! { <a href=search.address() on:click=move |_| state.focus_results()><span class="spoken">{pick("Remover filtro ", "Remove filter ")}</span>{label}<span aria-hidden="true">"×"</span></a> }
    };
    view! { <p class="chips chosen-filters">{move || state.search.get().filters.into_iter().map(chip).collect_view()}</p> }.into_any()
}

pub fn panel(state: State) -> AnyView {
    let is_wide = window().match_media("(min-width: 52rem)").ok().flatten().is_some_and(|query| query.matches());
    let is_open = RwSignal::new(is_wide);
    view! {
        <details class="filters" open=is_wide on:toggle=move |event| is_open.set(is_open_after(&event))>
            <summary>{say("Filtros", "Filters")}</summary>
            {Facet::ALL.map(|facet| group(state, facet, is_open))}
        </details>
    }
    .into_any()
}

fn is_open_after(event: &web_sys::Event) -> bool {
    event_target::<web_sys::Element>(event).has_attribute("open")
}

fn group(state: State, facet: Facet, is_panel_open: RwSignal<bool>) -> AnyView {
    let starts_open = facet <= Facet::Year;
    let is_open = RwSignal::new(starts_open);
    let is_shown = Memo::new(move |_| is_panel_open.get() && is_open.get());
    view! {
        <details class="facet" data-facet=facet.parameter() open=starts_open on:toggle=move |event| is_open.set(is_open_after(&event))>
            <summary>{move || facet_name(facet)}</summary>
            {move || is_shown.get().then(|| untrack(|| options(state, facet)))}
        </details>
    }
    .into_any()
}

fn options(state: State, facet: Facet) -> AnyView {
    let counts = fetched(move || {
        let results = state.results();
        async move {
            let Some(results) = results else { return std::future::pending().await };
            ask(async |library| library.count(&results, facet).await).await
        }
    });
    let (typed, shows_more) = (RwSignal::new(String::new()), RwSignal::new(false));
    let total =
        Memo::new(move |_| counts.with(|counts| if let Some(Ok(Some(counts))) = counts { counts.len() } else { 0 }));
    let shown = Memo::new(move |_| {
        let all = counts.with(|counts| if let Some(Ok(Some(counts))) = counts { counts.clone() } else { Vec::new() });
        choose(state, facet, all, &fold(typed.get().trim()), if shows_more.get() { MOST_SHOWN } else { SHOWN_AT_FIRST })
    });
    let option = move |Count { value, name, .. }: Count| {
        let filter = StoredValue::new((facet, value.clone()));
        let bills = move || {
            shown.with(|shown| {
                shown.iter().find(|count| count.value == filter.read_value().1).map(|count| whole(count.bills))
            })
        };
        let toggle = move |_| {
            state.change(|search| {
                _ = search.filters.remove(&filter.get_value()) || search.filters.insert(filter.get_value())
            });
        };
        view! {
            <label class="check">
                <input type="checkbox" name=facet.parameter() value=value on:change=toggle
                    prop:checked=move || state.search.with(|search| search.filters.contains(&filter.get_value())) />
                <span>{move || value_name(facet, &name)}</span>" "<small>{bills}</small>
            </label>
        }
    };
    let remark = move || {
        let note = |text| view! { <p class="note">{text}</p> }.into_any();
        counts.with(|counts| match counts {
            None => note(pick("Contando…", "Counting…")),
            Some(Err(error)) => problem(error),
            Some(Ok(None)) => note(pick("Sem conexão, não dá para contar.", "These cannot be counted offline.")),
            Some(Ok(_)) if shown.with(Vec::is_empty) => note(pick("Nada nestes resultados.", "None in these results.")),
            Some(Ok(_)) => ().into_any(),
        })
    };
    view! {
        <div role="group" aria-label=move || facet_name(facet)>
            <input type="text" autocomplete="off" spellcheck="false" bind:value=typed placeholder=say("Procurar…", "Find…")
                hidden=move || { total.get() <= 2 * SHOWN_AT_FIRST && typed.with(String::is_empty) }
                aria-label=move || format!("{} {}", pick("Procurar em", "Find in"), facet_name(facet)) />
            <For each=move || shown.get() key=|count| (count.value.clone(), count.name.clone()) children=option />
            {remark}
            <button type="button" class="quiet" hidden=move || { total.get() <= SHOWN_AT_FIRST } on:click=move |_| shows_more.update(|more| *more = !*more)>
                {move || if shows_more.get() { pick("Ver menos", "Show fewer") } else { pick("Ver mais", "Show more") }}
            </button>
        </div>
    }
    .into_any()
}

/// The first values that match what was typed, and those in force, so that they can be lifted.
fn choose(state: State, facet: Facet, mut all: Vec<Count>, typed: &str, limit: usize) -> Vec<Count> {
    if facet == Facet::Year {
        all.sort_unstable_by(|a, b| b.value.cmp(&a.value));
    }
    let matches = |count: &&Count| typed.is_empty() || fold(&value_name(facet, &count.name)).contains(typed);
    let mut shown: Vec<Count> = all.iter().filter(matches).take(limit).cloned().collect();
    for (_, value) in state.search.get().filters.into_iter().filter(|(own, _)| *own == facet) {
        if shown.iter().all(|count| count.value != value) {
            let counted = all.iter().find(|count| count.value == value).cloned();
            shown.push(counted.unwrap_or_else(|| Count { name: shown_name(state, facet, &value), value, bills: 0 }));
        }
    }
    shown
}
