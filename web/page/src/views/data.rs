//! Saving bills for offline use, and downloading them all.

use std::sync::Arc;

use leptos::prelude::*;
use temario_search::format::catalogue::Catalogue;
use temario_search::query::Search;

use super::download::{Format, download_button};
use super::notices::once_fetched;
use super::set_title;
use crate::data::offline::{Choice, Offline, Progress};
use crate::data::{fetched, library};
use crate::language::{megabytes, pick, say, whole};
use crate::site;

#[component]
pub fn DataView(offline: Offline) -> impl IntoView {
    let title = say("Dados e uso sem internet", "Data and offline use");
    set_title(move || title().into());
    let catalogue = fetched(|| async { Ok(Arc::new(library().await?.catalogue.clone())) });
    view! {
        <article>
            <h1>{title}</h1>
            {once_fetched(catalogue, move |catalogue| untrack(|| view! { {saving(catalogue.clone(), offline)}{whole_set(&catalogue)} }.into_any()))}
        </article>
    }
}

fn saving(catalogue: Arc<Catalogue>, offline: Offline) -> AnyView {
    let choice = RwSignal::new(Choice::default());
    Effect::new(move || {
        let saved = offline.choice.get().filter(|saved| saved.everything || !saved.years.is_empty());
        choice.set(saved.unwrap_or(Choice { everything: true, ..Choice::default() }));
    });
    let year = |year: u16| {
        let toggle = move |_| choice.update(|choice| _ = choice.years.remove(&year) || choice.years.insert(year));
        view! {
            <label class="check">
                <input type="checkbox" name="ano" value=year prop:checked=move || choice.with(|choice| choice.years.contains(&year)) on:change=toggle />
                {move || if year == 0 { pick("sem ano", "no year").into() } else { year.to_string() }}
            </label>
        }
    };
    let mut years: Vec<_> = catalogue.years().map(|own| year(own.year)).collect();
    years.reverse();
    let extent = move |everything: bool, label| {
        view! {
            <label class="check">
                <input type="radio" name="extent" prop:checked=move || choice.get().everything == everything on:change=move |_| choice.update(|choice| choice.everything = everything) />
                {label}
            </label>
        }
    };
    let size = move || {
        let choice = choice.get();
        let bills = whole(catalogue.years().filter(|year| choice.includes(year.year)).map(|year| year.bills()).sum());
        let bytes = megabytes(catalogue.files_for(|year| choice.includes(year)).1);
        let app = megabytes(site::setting("program-bytes").parse().unwrap_or(0) + site::model_bytes());
        pick(
            format!("{bills} proposições: {bytes}, mais cerca de {app} do aplicativo com o classificador."),
            format!("{bills} bills: {bytes}, plus about {app} for the app with its classifier."),
        )
    };
    let is_saving = move || matches!(offline.progress.get(), Progress::Saving { .. });
    let save_button = NodeRef::<leptos::html::Button>::new();
    let remove = move |_| {
        offline.remove();
        _ = save_button.get_untracked().map(|button| button.focus());
    };
    let save_or_pause = move |_| if is_saving() { offline.pause() } else { offline.save(choice.get_untracked()) };
    view! {
        <h2>{say("Salvar para usar sem internet", "Save for offline")}</h2>
        <p>
            {say(
                "A cópia fica neste navegador e se atualiza quando você volta com conexão, baixando só o que mudou. Pelo menu do navegador, você também pode instalar o site como aplicativo.",
                "The copy stays in this browser and is updated when you return online, fetching only what changed. From the browser's menu you can also install the site as an app.",
            )}
        </p>
        <div class="card offline">
            <fieldset>
                <legend class="spoken">{say("O que salvar", "What to save")}</legend>
                {extent(true, say("Tudo", "Everything"))}
                {extent(false, say("Só alguns anos de apresentação", "Only some years of filing"))}
                <div class="years" hidden=move || choice.get().everything>{years}</div>
            </fieldset>
            <p class="size" aria-live="polite">{size}</p>
            <p class="actions">
                <button type="button" class="primary" node_ref=save_button on:click=save_or_pause>{move || if is_saving() { pick("Pausar", "Pause") } else { pick("Salvar", "Save") }}</button>
                <button type="button" hidden=move || offline.choice.with(Option::is_none) on:click=remove>{say("Remover a cópia", "Remove the copy")}</button>
            </p>
            {move || match offline.progress.get() {
                Progress::Saving { done, total } => Some(view! { <progress aria-label=pick("Salvando", "Saving") max=total.max(1) value=done /> }),
                _ => None,
            }}
            <p role="status">{move || status(offline)}</p>
        </div>
    }
    .into_any()
}

fn status(offline: Offline) -> String {
    match (offline.progress.get(), offline.choice.get()) {
        (Progress::Saving { .. }, _) => pick("Salvando…", "Saving…").into(),
        (Progress::Stopped(cause), _) => {
            let text = pick(
                "A cópia está incompleta. Salve de novo para continuar de onde parou.",
                "The copy is incomplete. Save again to go on from where it stopped.",
            );
            if cause.is_empty() { text.into() } else { format!("{text} ({cause})") }
        }
        (Progress::Saved, Some(Choice { everything: true, .. })) => {
            pick("Tudo está salvo neste aparelho.", "Everything is saved on this device.").into()
        }
        (Progress::Saved, Some(Choice { years, .. })) if !years.is_empty() => {
            pick("Os anos escolhidos estão salvos neste aparelho.", "The chosen years are saved on this device.").into()
        }
        (Progress::Saved, _) => pick(
            "O classificador e as buscas que você já fez funcionam sem internet.",
            "The classifier and the searches you have made work offline.",
        )
        .into(),
        (Progress::Removed, _) => pick("A cópia foi removida.", "The copy has been removed.").into(),
        (Progress::Unknown, _) => String::new(),
    }
}

fn whole_set(catalogue: &Catalogue) -> AnyView {
    let everything = Signal::stored(Search { all_types: true, ..Search::default() });
    let (bills, bytes) = (catalogue.bills(), catalogue.years().map(|year| year.bytes).sum());
    let text = move || {
        let (bills, size) = (whole(bills), megabytes(bytes));
        pick(
            format!(
                "As {bills} proposições, de todos os tipos, em um arquivo montado no seu aparelho a partir de {size} baixados. Os temas oficiais ficam na coluna “temas”, e os estimados em “temas_estimados”, com a confiança ao lado."
            ),
            format!(
                "All {bills} bills, of every type, in one file made on your device from a download of {size}. Official subjects are in the column “temas”, and estimated ones in “temas_estimados”, with their confidence beside them."
            ),
        )
    };
    view! {
        <h2>{say("Baixar todos os dados", "Download all the data")}</h2>
        <p>{text}</p>
        <p class="actions">
            {download_button(everything, Format::Csv, say("Baixar CSV, para o Excel", "Download CSV, for Excel"))}
            {download_button(everything, Format::JsonLines, say("Baixar JSON Lines", "Download JSON Lines"))}
        </p>
    }
    .into_any()
}
