//! The search box and its results.

mod filters;
mod suggestions;

use std::cell::RefCell;
use std::sync::Arc;

use gloo::utils::window;
use leptos::html::H2;
use leptos::prelude::*;
use temario_search::query::{Order, Search};
use temario_search::read::Results;

use super::bill_list::{Listed, bill_list};
use super::download::{Format, download_button};
use super::notices::{once_fetched, partial};
use super::set_title;
use crate::data::{Fetched, ask, fetched};
use crate::engines::Engines;
use crate::language::{pick, say, whole};
use crate::measure::measured;
use crate::route::{Route, View, go};

const PER_PAGE: usize = 10;

thread_local! {
    /// Where the visitor left the results, for when they come back.
    static LEFT_AT: RefCell<Option<(Route, f64)>> = const { RefCell::new(None) };
}

#[derive(Clone)]
struct Found {
    route: Route,
    results: Arc<Results>,
    listed: Listed,
}

/// What the parts of the view share.
#[derive(Clone, Copy)]
struct State {
    search: Memo<Search>,
    found: Fetched<Found>,
    heading: NodeRef<H2>,
}

impl State {
    /// For a control that goes away when used, and would take the keyboard's place with it.
    fn focus_results(self) {
        _ = self.heading.get_untracked().map(|heading| heading.focus());
    }

    fn results(self) -> Option<Arc<Results>> {
        self.found.with(|found| Some(found.as_ref()?.as_ref().ok()?.results.clone()))
    }

    /// Goes to the first page of the search so changed.
    fn change(self, edit: impl FnOnce(&mut Search)) {
        let mut search = Route::current().search;
        edit(&mut search);
        go(&search.address());
    }
}

/// Searches on Enter, and not as one types: each search downloads files.
pub fn search_box(search: Signal<Search>) -> AnyView {
    let (text, searched) =
        (RwSignal::new(String::new()), Memo::new(move |_| search.with(|search| search.text.clone())));
    Effect::new(move || text.set(searched.get()));
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        go(&Search { text: text.get_untracked().trim().into(), ..search.get_untracked() }.address());
    };
    view! {
        <form role="search" on:submit=submit>
            <input type="search" name="q" enterkeyhint="search" spellcheck="false" autocomplete="off" bind:value=text
                aria-label=say("Palavras, ou o número da proposição", "Words in Portuguese, or a bill's number")
                placeholder=say("Assunto ou número, como PL 2630/2020", "Topic or number, like PL 2630/2020") />
            <button type="submit" class="primary">{say("Buscar", "Search")}</button>
        </form>
    }
    .into_any()
}

#[component]
pub fn SearchView(engines: Engines, route: RwSignal<Route>) -> impl IntoView {
    // The route changes just before this view goes, and that change is no search.
    let route = Memo::new(move |last: Option<&Route>| {
        Some(route.get()).filter(|new| new.view == View::Search).or(last.cloned()).unwrap_or_else(Route::current)
    });
    let search = Memo::new(move |_| route.with(|route| route.search.clone()));
    let found = fetched(move || {
        let route = route.get();
        measured(
            "search",
            ask(async move |library| {
                let results = library.search(&route.search).await?;
                let first = results.first(route.page * PER_PAGE);
                let last_page = first.chunks(PER_PAGE).last().unwrap_or_default();
                Ok(Found {
                    listed: Listed::fetch(library, last_page.into()).await?,
                    route: route.clone(),
                    results: results.into(),
                })
            }),
        )
    });
    let heading = NodeRef::<H2>::new();
    let state = State { search, found, heading };
    let is_busy = move || {
        found.with(|found| {
            found.as_ref().is_none_or(|found| found.as_ref().is_ok_and(|found| found.route != route.get()))
        })
    };
    set_title(move || {
        Some(search.get().text).filter(|text| !text.is_empty()).unwrap_or(pick("Buscar", "Search").into())
    });
    keep_scroll_position(route, found);
    let total = move || match state.results().map(|results| results.total()) {
        _ if is_busy() => pick("Buscando…", "Searching…").into(),
        None => pick("A busca falhou", "The search failed").into(),
        Some(0) => pick("Nenhuma proposição encontrada", "No bills found").into(),
        Some(1) => pick("1 proposição", "1 bill").into(),
        Some(total) => format!("{} {}", whole(total), pick("proposições", "bills")),
    };
    view! {
        <h1 class="spoken">{say("Buscar proposições", "Search for bills")}</h1>
        {search_box(search.into())}
        {filters::chosen(state)}
        {suggestions::suggestions(state, engines)}
        <div class="browse">
            {filters::panel(state)}
            <section class="results" aria-labelledby="total" aria-busy=move || is_busy().to_string()>
                <div class="toolbar">
                    <h2 id="total" tabindex="-1" node_ref=heading aria-live="polite">{total}</h2>
                    {order(state)}
                </div>
                {other_types(state)}
                {once_fetched(found, move |found| page(found, state))}
                <p class="actions" hidden=move || state.results().is_none_or(|results| results.total() == 0)>
                    {download_button(search.into(), Format::Csv, say("Baixar os resultados (CSV)", "Download the results (CSV)"))}
                </p>
            </section>
        </div>
    }
}

fn keep_scroll_position(route: Memo<Route>, found: Fetched<Found>) {
    let left_at = LEFT_AT.take().filter(|(left, _)| *left == route.get_untracked());
    Effect::new(move |is_restored: Option<bool>| {
        let is_shown = found.with(Option::is_some);
        if let (Some((_, position)), true) = (&left_at, is_shown && is_restored != Some(true)) {
            let position = *position;
            request_animation_frame(move || window().scroll_to_with_x_and_y(0.0, position));
        }
        is_shown
    });
    let listener = window_event_listener(leptos::ev::click, move |_| {
        LEFT_AT.set(route.try_get_untracked().zip(window().scroll_y().ok()));
    });
    on_cleanup(move || listener.remove());
}

fn order(state: State) -> AnyView {
    let option = move |order: Order, label| {
        view! { <option value=order.parameter() prop:selected=move || state.search.get().order == order>{label}</option> }
    };
    view! {
        <label>
            {say("Ordem", "Sort")}
            <select name="ordem" on:change=move |event| state.change(|search| search.order = Order::from_parameter(&event_target_value(&event)))>
                {option(Order::Relevance, say("Relevância", "Relevance"))}
                {option(Order::Newest, say("Mais recentes", "Newest"))}
                {option(Order::Oldest, say("Mais antigas", "Oldest"))}
            </select>
        </label>
    }
    .into_any()
}

fn other_types(state: State) -> AnyView {
    let more = move || {
        state
            .results()
            .map(|results| results.of_other_types())
            .filter(|&more| more > 0)
            .map(|more| format!(" (+{})", whole(more)))
    };
    let switch = move |is_on| state.change(|search| search.all_types = is_on);
    all_types_switch(Signal::derive(move || state.search.get().all_types), switch, more.into_any())
}

pub fn all_types_switch(is_on: Signal<bool>, switch: impl Fn(bool) + 'static, remark: AnyView) -> AnyView {
    view! {
        <label class="check">
            <input type="checkbox" name="todos" prop:checked=is_on on:change=move |event| switch(event_target_checked(&event)) />
            <span>{say("Incluir emendas, pareceres e requerimentos", "Include amendments, opinions and requests")}{remark}</span>
        </label>
    }
    .into_any()
}

fn page(Found { route, results, listed }: Found, state: State) -> AnyView {
    let pages = results.total().div_ceil(PER_PAGE);
    let page = route.page.min(pages);
    let link = |to: usize, label: &'static str| {
        (1..=pages).contains(&to).then(|| view! { <a class="button" href=format!("{}&pagina={to}", route.search.address()) on:click=move |_| state.focus_results()>{label}</a> })
    };
    let advice = pick(
        "Todas as palavras precisam aparecer na ementa ou nas palavras-chave. Tente menos palavras, outras palavras ou menos filtros.",
        "Every word must appear in the summary or the keywords, in Portuguese. Try fewer words, other words or fewer filters.",
    );
    view! {
        {results.is_partial.then(partial)}
        {(pages == 0 && !results.is_partial).then(|| view! { <p class="empty">{advice}</p> })}
        {bill_list(listed, &results.terms)}
        <nav class="pages" aria-label=pick("Páginas", "Pages") hidden={pages <= 1}>
            {link(page.saturating_sub(1), pick("Anterior", "Previous"))}
            <span>{format!("{} {} {}", whole(page), pick("de", "of"), whole(pages))}</span>
            {link(page + 1, pick("Próxima", "Next"))}
        </nav>
    }
    .into_any()
}
