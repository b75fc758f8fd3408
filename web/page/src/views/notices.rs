//! What the visitor should know of the data, and of a failure to get it.

use gloo::utils::window;
use leptos::prelude::*;
use temario_search::Error;
use temario_search::format::catalogue::Source;
use temario_search::record::Date;

use crate::data::{self, Facts, Fetched, facts, fetched, has_bills, library};
use crate::language::{date, pick, say, whole};
use crate::route;

/// The Chamber files something in most weeks, even of recess.
const DAYS_UNTIL_STALE: f64 = 14.0;

fn days_since(date: Date) -> f64 {
    (js_sys::Date::now() - js_sys::Date::parse(&date.to_string())) / 86_400_000.0
}

#[component]
pub fn DataWarning() -> impl IntoView {
    move || {
        match facts()? {
        Facts { source: Source::Examples, .. } => Some(
            view! {
                <p class="notice">
                    <strong>{pick("Estas proposições são exemplos inventados. ", "These bills are invented examples. ")}</strong>
                    {pick("Para carregar as da Câmara: ", "To load the Chamber's: ")}
                    <code>"temario fetch --output bills"</code>{pick(" e depois ", " and then ")}<code>"temario serve bills"</code>
                </p>
            }
            .into_any(),
        ),
        Facts { date: Some(last), .. } if days_since(last) > DAYS_UNTIL_STALE => {
            let text = pick(
                format!("Dados desatualizados: vão só até {}.", date(last)),
                format!("The data is out of date: it ends on {}.", date(last)),
            );
            Some(view! { <p class="notice stale">{text}</p> }.into_any())
        }
        _ => None,
    }
    }
}

#[component]
pub fn DataSource() -> impl IntoView {
    if has_bills() {
        fetched(|| async { library().await.map(drop) });
    }
    let line = |Facts { source, date: last, bills }| {
        let until = last.map(|last| format!(", {} {}", pick("até", "up to"), date(last))).unwrap_or_default();
        let origin = match source {
            Source::Chamber => view! {
                {pick(" Fonte: ", " Source: ")}<a href="https://dadosabertos.camara.leg.br/" lang="pt-BR">"Dados Abertos da Câmara dos Deputados"</a>"."
            }
            .into_any(),
            Source::Examples => pick(" Exemplos inventados.", " Invented examples.").into_any(),
            Source::Other => pick(" Fonte: quem mantém este site.", " Source: whoever runs this site.").into_any(),
        };
        view! { <p class="source">{format!("{} {}{until}.", whole(bills), pick("proposições", "bills"))}{origin}</p> }
    };
    move || facts().map(line)
}

pub fn partial() -> AnyView {
    view! {
        <p class="notice partial">
            <strong>{pick("Resultado parcial. ", "Partial results. ")}</strong>
            {pick("Sem conexão, vale só o que está ", "With no connection, only what is ")}
            <a href=route::DATA>{pick("salvo neste aparelho", "saved on this device")}</a>{pick(". ", " counts. ")}
            <button type="button" class="quiet" on:click=|_| data::retry()>{pick("Tentar de novo", "Try again")}</button>
        </p>
    }
    .into_any()
}

pub fn problem(error: &Error) -> AnyView {
    let (text, needs_reload) = match error {
        Error::TooManyWords => {
            (pick("A busca é longa demais. Use menos palavras.", "The search is too long. Use fewer words."), false)
        }
        Error::Unreachable(_) => (
            pick(
                "Não foi possível baixar os dados. Confira a conexão.",
                "The data could not be downloaded. Check your connection.",
            ),
            false,
        ),
        Error::Missing(_) | Error::Damaged | Error::Version(_) => (
            pick(
                "Falta um arquivo, ou ele veio com defeito. O site pode ter acabado de ser atualizado.",
                "A file is missing or damaged. The site may just have been updated.",
            ),
            true,
        ),
    };
    let act = move |_| if needs_reload { _ = window().location().reload() } else { data::retry() };
    view! {
        <div class="problem" role="alert">
            <p>{text}</p>
            <p class="note" lang="en">{error.to_string()}</p>
            <button type="button" class="primary" hidden=*error == Error::TooManyWords on:click=act>
                {if needs_reload { pick("Recarregar", "Reload") } else { pick("Tentar de novo", "Try again") }}
            </button>
        </div>
    }
    .into_any()
}

fn waiting() -> AnyView {
    view! { <p class="empty">{say("Carregando…", "Loading…")}</p> }.into_any()
}

/// `show` of what was fetched, or why there is nothing to show.
pub fn once_fetched<T: Clone + Send + Sync + 'static>(
    fetched: Fetched<T>,
    show: impl Fn(T) -> AnyView + Send + 'static,
) -> AnyView {
    let view = move || match fetched.get() {
        None => waiting(),
        Some(Ok(value)) => show(value),
        Some(Err(error)) => problem(&error),
    };
    view.into_any()
}
