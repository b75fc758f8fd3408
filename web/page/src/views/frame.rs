//! The header and footer, around the page's views and around the desk.

use leptos::html::Main;
use leptos::prelude::*;
use temario_search::query::Search;

use super::notices::DataSource;
use crate::data::has_bills;
use crate::desk::unexported;
use crate::engines::Engines;
use crate::language::{LanguageSwitch, pick, say, whole};
use crate::route::{self, View};
use crate::site;

/// With no `current` view this is the desk, whose links lead out of it.
pub fn frame(main: NodeRef<Main>, current: Signal<Option<View>>, contents: AnyView) -> AnyView {
    let (engines, is_desk) = (expect_context::<Engines>(), current.get_untracked().is_none());
    let address = |hash: &str| format!("{}{hash}", if is_desk { "./" } else { "" });
    let link = move |hash: &str, to: View, portuguese, english| {
        view! { <a href=address(hash) aria-current=move || (current.get().as_ref() == Some(&to)).then_some("page")>{say(portuguese, english)}</a> }
    };
    let browsing = has_bills().then(|| {
        [
            link(&Search::default().address(), View::Search, "Buscar", "Search"),
            link(route::OVERVIEW, View::Overview, "Panorama", "Overview"),
            link(route::DATA, View::Data, "Dados", "Data"),
        ]
    });
    let contact = Some(site::setting("contact")).filter(|contact| !contact.is_empty());
    let reminder = move || {
        let count = whole(Some(unexported::total()).filter(|&count| count > 0)?);
        let text = pick(
            format!("Decisões de revisão que só existem neste navegador: {count}. "),
            format!("Review decisions that exist only in this browser: {count}. "),
        );
        let advice = pick("Exporte-as na mesa de revisão.", "Export them at the review desk.");
        Some(
            view! { <p class="notice unexported">{text}{(!is_desk).then(|| view! { <a href=route::DESK>{advice}</a> })}</p> },
        )
    };
    view! {
        <header>
            <button type="button" class="skip" on:click=move |_| _ = main.get_untracked().map(|main| main.focus())>{say("Pular para o conteúdo", "Skip to content")}</button>
            <a class="brand" href=address(route::HOME)><img src=site::setting("logo") alt="" height="28" />{site::setting("title")}</a>
            <nav aria-label=say("Principal", "Main")>
                {browsing}
                <a href=route::DESK aria-current=is_desk.then_some("page")>{say("Revisar", "Review")}</a>
                {link(route::ABOUT, View::About, "Sobre", "About")}
            </nav>
            <LanguageSwitch />
        </header>
        <main node_ref=main tabindex="-1">{reminder}{contents}</main>
        <footer>
            <DataSource />
            <p>{say("Software livre e independente. Temas estimados são automáticos, não oficiais.", "Free, independent software. Estimated subjects are automatic, not official.")}</p>
            <p lang="pt-BR">{move || engines.loaded().map(|model| model.credit)}</p>
            <nav aria-label=say("Rodapé", "Footer")>
                {link(route::HOME, View::Home, "Início", "Home")}
                {link(route::ABOUT, View::About, "Sobre", "About")}
                {link(route::DIAGNOSTICS, View::Diagnostics, "Diagnóstico", "Diagnostics")}
                {contact.map(|contact| view! { <a href=contact>{say("Contato", "Contact")}</a> })}
            </nav>
        </footer>
    }
    .into_any()
}
