//! The frame around every view, and the choice among them. Routes live after the `#`, so the
//! site works under any path with no rewrite rules.

mod about;
mod diagnostics;
mod draft;
mod home;
mod results;
mod status;

use gloo::utils::{document, window};
use leptos::prelude::*;

use crate::engines::Engines;
use crate::language::{LanguageSwitch, pick, say};
use crate::site;
use draft::Draft;

#[derive(Clone, Copy, PartialEq)]
enum Route {
    Home,
    About,
    Diagnostics,
}

impl Route {
    fn current() -> Self {
        let hash = window().location().hash().unwrap_or_default();
        [Self::About, Self::Diagnostics].into_iter().find(|route| route.link() == hash).unwrap_or(Self::Home)
    }

    fn link(self) -> &'static str {
        match self {
            Self::Home => "#/",
            Self::About => "#/sobre",
            Self::Diagnostics => "#/diagnostico",
        }
    }

    fn title(self) -> &'static str {
        match self {
            Self::Home => pick("Classificar", "Classify"),
            Self::About => pick("Sobre", "About"),
            Self::Diagnostics => pick("Diagnóstico", "Diagnostics"),
        }
    }
}

#[component]
pub fn App() -> impl IntoView {
    let engines = Engines::start();
    // Kept here, so that a typed text survives a look at another view.
    let draft = Draft::new(engines);
    let route = RwSignal::new(Route::current());
    window_event_listener(leptos::ev::hashchange, move |_| {
        route.set(Route::current());
        window().scroll_to_with_x_and_y(0.0, 0.0);
    });
    Effect::new(move || document().set_title(&format!("{} · Temário", route.get().title())));
    let link = move |to: Route| {
        view! { <a href=to.link() aria-current=move || (route.get() == to).then_some("page")>{move || to.title()}</a> }
    };
    view! {
        <header>
            <a class="brand" href=Route::Home.link()><img src=site::setting("icon") alt="" width="28" height="28" />"Temário"</a>
            <nav>{link(Route::About)}<LanguageSwitch /></nav>
        </header>
        <main>
            {move || match route.get() {
                Route::Home => view! { <home::Home engines draft /> }.into_any(),
                Route::About => view! { <about::About engines /> }.into_any(),
                Route::Diagnostics => view! { <diagnostics::Diagnostics engines /> }.into_any(),
            }}
        </main>
        <footer>
            <p>{say("Software livre e independente. Os temas são estimativas automáticas.", "Free, independent software. Subjects are automatic estimates.")}</p>
            <p lang="pt-BR">{move || engines.loaded().map(|model| model.credit)}</p>
            <nav>{[Route::Home, Route::About, Route::Diagnostics].map(link)}</nav>
        </footer>
    }
}
