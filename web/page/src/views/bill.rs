//! One bill.

use gloo::utils::window;
use leptos::prelude::*;
use temario_protocol::Query;
use temario_search::address::bill_address;
use temario_search::facet::Facet;
use temario_search::query::Search;
use temario_search::record::{Author, Record, Subjects};
use temario_search::{Error, types};

use super::bill_list::{Listed, bill_list, name, no_summary, signature, subject_tags};
use super::notices::{once_fetched, partial};
use super::{set_title, why, why_button};
use crate::data::store::Store;
use crate::data::{Library, ask, facts, fetched};
use crate::language::{date, pick, say, whole};
use crate::site;

const SIMILAR_BILLS: usize = 5;
const CHILDREN_AT_A_TIME: usize = 10;

async fn find(library: &Library, id: &str) -> Result<Option<(usize, Record)>, Error> {
    let Some(place) = library.find(id).await? else { return Ok(None) };
    Ok(library.bills_with_statuses(&[place]).await?.pop().map(|bill| (place, bill)))
}

#[component]
pub fn BillView(id: String) -> impl IntoView {
    let found = fetched(move || {
        let id = id.clone();
        ask(async move |library| find(library, &id).await)
    });
    once_fetched(found, |found| {
        let Some((place, bill)) = found else { return not_found() };
        let title = bill.clone();
        set_title(move || name(&title));
        view! { <article class="bill">{details(&bill)}{parent(&bill)}{children(&bill)}{similar(bill, place)}</article> }
            .into_any()
    })
}

fn not_found() -> AnyView {
    let title = say("Proposição não encontrada", "Bill not found");
    set_title(move || title().into());
    view! {
        <h1>{title}</h1>
        {Store.is_offline().then(partial)}
        <p><a href=Search::default().address()>{pick("Buscar proposições", "Search for bills")}</a></p>
    }
    .into_any()
}

fn details(bill: &Record) -> AnyView {
    let row = |label: &'static str, value: AnyView| view! { <dt>{label}</dt><dd lang="pt-BR">{value}</dd> };
    let text = |label, text: &String| (!text.is_empty()).then(|| row(label, text.clone().into_any()));
    let (proponents, cosigners): (Vec<_>, Vec<_>) = (bill.proponents().collect(), bill.cosigners().collect());
    let cosigners = (!cosigners.is_empty()).then(|| {
        let all = view! { <details open={cosigners.len() <= 10}><summary>{whole(cosigners.len())}</summary>{authors(&cosigners, Facet::Cosigner)}</details> };
        row(pick("Coautoria e apoio", "Co-signers"), all.into_any())
    });
    let official_page = facts().and_then(|facts| facts.source.official_page(bill));
    let full_text = Some(bill.full_text_url.clone()).filter(|url| !url.is_empty());
    let link = |address: Option<String>, label: &'static str| {
        address.map(|address| view! { <a class="button" href=address rel="noreferrer">{label}</a> })
    };
    let estimate_note = matches!(bill.subjects, Subjects::Estimated(_)).then(|| {
        let text = pick(
            "Esta proposição não tem tema oficial. Os temas acima são uma estimativa automática, com a confiança do modelo em cada um.",
            "This bill has no official subject. Those above are an automatic estimate, with the model's confidence in each.",
        );
        let (explained, subjects) = (RwSignal::new(None), bill.subjects.names().cloned());
        let query = Query { summary: bill.summary.clone(), kind: bill.kind.clone(), year: bill.year(), keywords: bill.keywords.clone() };
        let question = |subject: String| view! { <span><span lang="pt-BR">{subject.clone()}</span>": "{why_button(explained, subject)}</span> };
        view! { <p class="note">{text}</p><p class="note whys">{subjects.map(question).collect_view()}</p>{why(explained, Signal::stored(Some(query)))} }
    });
    view! {
        <p class="kind" lang="pt-BR">{types::full_name(&bill.kind)}</p>
        <h1>{name(bill)}</h1>
        <p class="summary" lang="pt-BR">{if bill.summary.is_empty() { no_summary() } else { bill.summary.clone().into_any() }}</p>
        {subject_tags(&bill.subjects, true)}
        {estimate_note}
        <dl class="card">
            {text(pick("Apresentação", "Filed"), &bill.filed.map(date).unwrap_or_default())}
            {text(pick("Situação", "Status"), &bill.status)}
            {(!proponents.is_empty()).then(|| row(pick("Autoria", "Proponents"), authors(&proponents, Facet::Author)))}
            {cosigners}
            {text(pick("Palavras-chave", "Keywords"), &bill.keywords)}
        </dl>
        <p class="actions">{link(official_page, pick("Página oficial", "Official page"))}{link(full_text, pick("Inteiro teor", "Full text"))}</p>
        {report(bill)}
    }
    .into_any()
}

fn authors(authors: &[&Author], facet: Facet) -> AnyView {
    let link = |author: &&Author| {
        let search = Search::default().with(facet, author.identity());
        view! { <li><a href=search.address()>{signature(author)}</a></li> }
    };
    view! { <ul class="names">{authors.iter().map(link).collect_view()}</ul> }.into_any()
}

/// The report is in Portuguese, as whoever receives it reads that.
fn report(bill: &Record) -> AnyView {
    let subjects: Vec<&str> = bill.subjects.names().map(String::as_str).collect();
    let title = format!("Tema errado em {}", bill.name());
    let text = format!(
        "{title}\r\n{}{}\r\nTemas mostrados ({}): {}\r\nTemas corretos: ",
        site::root(),
        bill_address(&bill.id),
        bill.subjects.origin(),
        subjects.join("; ")
    );
    let contact = site::setting("contact");
    let encode = |text: &str| String::from(js_sys::encode_uri_component(text));
    let address = if contact.starts_with("mailto:") {
        format!("{contact}?subject={}&body={}", encode(&title), encode(&text))
    } else {
        contact
    };
    let advice = if address.is_empty() {
        pick(
            "Copie este texto, complete-o e mande-o a quem mantém este site.",
            "Copy this text, complete it and send it to whoever runs this site.",
        )
    } else {
        pick(
            "Complete este texto e mande-o a quem mantém este site.",
            "Complete this text and send it to whoever runs this site.",
        )
    };
    let (copied, to_copy) = (RwSignal::new(false), text.clone());
    let copy = move |_| {
        let written = wasm_bindgen_futures::JsFuture::from(window().navigator().clipboard().write_text(&to_copy));
        leptos::task::spawn_local(async move { _ = copied.try_set(written.await.is_ok()) });
    };
    view! {
        <details class="details report">
            <summary>{pick("Avisar que um tema está errado", "Report a wrong subject")}</summary>
            <p class="note">{advice}</p>
            <pre class="card" lang="pt-BR">{text}</pre>
            <p class="actions">
                {(!address.is_empty()).then(|| view! { <a class="button" href=address>{pick("Enviar aviso", "Send report")}</a> })}
                <button type="button" hidden=!window().is_secure_context() on:click=copy>{pick("Copiar", "Copy")}</button>
                <span role="status">{move || copied.get().then(|| pick("Copiado.", "Copied."))}</span>
            </p>
        </details>
    }
    .into_any()
}

fn section(heading: String, listed: Listed) -> AnyView {
    (!listed.bills.is_empty()).then(|| view! { <h2>{heading}</h2>{bill_list(listed, &[])} }).into_any()
}

fn parent(bill: &Record) -> AnyView {
    let id = bill.parent.clone();
    if id.is_empty() {
        return ().into_any();
    }
    let parent = fetched(move || {
        let id = id.clone();
        ask(async move |library| Listed::fetch(library, library.find(&id).await?.into_iter().collect()).await)
    });
    once_fetched(parent, |listed| section(pick("Proposição principal", "Parent bill").into(), listed))
}

fn children(bill: &Record) -> AnyView {
    let (id, wanted) = (bill.id.clone(), RwSignal::new(CHILDREN_AT_A_TIME));
    let children = fetched(move || {
        let (id, wanted) = (id.clone(), wanted.get());
        ask(async move |library| {
            let places = library.children(&id).await?;
            Ok((places.len(), Listed::fetch(library, places.into_iter().take(wanted).collect()).await?))
        })
    });
    let has_more =
        move || children.with(|children| matches!(children, Some(Ok((total, listed))) if listed.bills.len() < *total));
    let list = |(total, listed)| {
        section(
            format!(
                "{} ({})",
                pick("Emendas, pareceres e outras ligadas a ela", "Amendments, opinions and others under it"),
                whole(total)
            ),
            listed,
        )
    };
    view! {
        <section class="children">
            {once_fetched(children, list)}
            <button type="button" hidden=move || !has_more() on:click=move |_| wanted.update(|wanted| *wanted *= 3)>{say("Ver mais", "Show more")}</button>
        </section>
    }
    .into_any()
}

fn similar(bill: Record, place: usize) -> AnyView {
    let similar = fetched(move || {
        let bill = bill.clone();
        ask(async move |library| Listed::fetch(library, library.similar(&bill, place, SIMILAR_BILLS).await?).await)
    });
    let list = |listed| section(pick("Proposições com palavras parecidas", "Bills with similar words").into(), listed);
    view! { <section class="similar">{once_fetched(similar, list)}</section> }.into_any()
}
