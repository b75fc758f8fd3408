//! The frame around every view, and the choice among them.

mod about;
mod bill;
mod bill_list;
mod chart;
mod classifier;
mod data;
mod diagnostics;
mod download;
mod home;
mod notices;
mod overview;
mod search;
mod subject;

use gloo::utils::{document, window};
use leptos::html::Main;
use leptos::prelude::*;
use temario_search::query::Search;

use crate::data::has_bills;
use crate::data::offline::Offline;
use crate::engines::Engines;
use crate::language::{LanguageSwitch, pick, say};
use crate::route::{self, Route, View};
use crate::site;
use classifier::Draft;

/// Names the view in the tab and in the browser's history.
fn set_title(title: impl Fn() -> String + 'static) {
    Effect::new(move || {
        let parts = [title(), site::setting("title")];
        document().set_title(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · "));
    });
}

#[component]
pub fn App() -> impl IntoView {
    let offline = Offline::start();
    let engines = Engines::new(offline);
    // Kept here, so that a typed text survives a look at another view.
    let draft = Draft::new(engines);
    let route = RwSignal::new(Route::current());
    let view = Memo::new(move |_| route.with(|route| route.view.clone()));
    let all_types = Memo::new(move |_| route.with(|route| route.search.all_types));
    let main = NodeRef::<Main>::new();
    let focus_main = move || _ = main.get_untracked().map(|main| main.focus());
    window_event_listener(leptos::ev::hashchange, move |_| {
        let new = Route::current();
        let is_other_view = new.view != view.get_untracked();
        route.set(new);
        if is_other_view {
            focus_main();
            window().scroll_to_with_x_and_y(0.0, 0.0);
        }
    });
    let link = move |address: String, to: View, portuguese, english| {
        view! { <a href=address aria-current=move || (view.get() == to).then_some("page")>{say(portuguese, english)}</a> }
    };
    let browsing = has_bills().then(|| {
        [
            link(Search::default().address(), View::Search, "Buscar", "Search"),
            link(route::OVERVIEW.into(), View::Overview, "Panorama", "Overview"),
            link(route::DATA.into(), View::Data, "Dados", "Data"),
        ]
    });
    let contact = Some(site::setting("contact")).filter(|contact| !contact.is_empty());
    view! {
        <header>
            <button type="button" class="skip" on:click=move |_| focus_main()>{say("Pular para o conteúdo", "Skip to content")}</button>
            <a class="brand" href=route::HOME><img src=site::setting("logo") alt="" height="28" />{site::setting("title")}</a>
            <nav aria-label=say("Principal", "Main")>{browsing}{link(route::ABOUT.into(), View::About, "Sobre", "About")}</nav>
            <LanguageSwitch />
        </header>
        <main node_ref=main tabindex="-1">
            <notices::DataWarning />
            {move || match view.get() {
                View::Home => view! { <home::Home engines draft /> }.into_any(),
                View::Search => view! { <search::SearchView engines route /> }.into_any(),
                View::Bill(id) => view! { <bill::BillView id /> }.into_any(),
                View::Subject(slug) => view! { <subject::SubjectView slug all_types /> }.into_any(),
                View::Overview => view! { <overview::OverviewView all_types /> }.into_any(),
                View::Data => view! { <data::DataView offline /> }.into_any(),
                View::About => view! { <about::About engines /> }.into_any(),
                View::Diagnostics => view! { <diagnostics::Diagnostics engines /> }.into_any(),
            }}
        </main>
        <footer>
            <notices::DataSource />
            <p>{say("Software livre e independente. Temas estimados são automáticos, não oficiais.", "Free, independent software. Estimated subjects are automatic, not official.")}</p>
            <p lang="pt-BR">{move || engines.loaded().map(|model| model.credit)}</p>
            <nav aria-label=move || pick("Rodapé", "Footer")>
                {link(route::HOME.into(), View::Home, "Início", "Home")}
                {link(route::ABOUT.into(), View::About, "Sobre", "About")}
                {link(route::DIAGNOSTICS.into(), View::Diagnostics, "Diagnóstico", "Diagnostics")}
                {contact.map(|contact| view! { <a href=contact>{say("Contato", "Contact")}</a> })}
            </nav>
        </footer>
    }
}
