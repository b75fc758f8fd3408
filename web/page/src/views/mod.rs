//! The views, and the choice among them.

mod about;
mod bill;
mod bill_list;
mod chart;
mod classifier;
mod data;
mod diagnostics;
mod download;
mod frame;
mod home;
mod notices;
mod overview;
mod search;
mod subject;
mod why;

use gloo::utils::{document, window};
use leptos::html::Main;
use leptos::prelude::*;

use crate::data::offline::Offline;
use crate::engines::Engines;
use crate::route::{Route, View};
use crate::site;
pub use bill_list::subject_tags;
use classifier::Draft;
pub use classifier::{ModelStatus, confidence, reason_for};
pub use download::save;
pub use frame::frame;
pub use why::{why, why_button};

/// Names the view in the tab and in the browser's history.
pub fn set_title(title: impl Fn() -> String + 'static) {
    Effect::new(move || {
        let parts = [title(), site::setting("title")];
        document().set_title(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · "));
    });
}

#[component]
pub fn App() -> impl IntoView {
    let offline = Offline::start();
    let engines = Engines::new(offline);
    provide_context(engines);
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
    let contents = view! {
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
    };
    frame(main, Signal::derive(move || Some(view.get())), contents.into_any())
}
