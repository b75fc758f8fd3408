//! One subject: its bills per year, and the latest of them.

use leptos::prelude::*;
use temario_search::address::{feed_path, subject_address};
use temario_search::facet::Facet;
use temario_search::overview::{Overview, Subject};
use temario_search::query::Search;

use super::bill_list::{Listed, bill_list};
use super::chart::chart;
use super::notices::{once_fetched, partial};
use super::overview::{growth, with_types};
use super::search::all_types_switch;
use super::set_title;
use crate::data::{ask, fetched};
use crate::language::{pick, say, whole};
use crate::route::{OVERVIEW, go};

const LATEST_BILLS: usize = 5;

/// `slug` may be the subject's name too.
#[component]
pub fn SubjectView(slug: String, all_types: Memo<bool>) -> impl IntoView {
    let overview = fetched(|| ask(async |library| library.overview().await));
    once_fetched(overview, move |overview| {
        match overview.subjects.iter().find(|subject| subject.slug == slug || subject.name == slug).cloned() {
            Some(subject) => contents(subject, overview, all_types),
            None => {
                let title = say("Tema não encontrado", "Subject not found");
                set_title(move || title().into());
                view! { <h1>{title}</h1><p><a href=OVERVIEW>{say("Ver todos os temas", "See all subjects")}</a></p> }
                    .into_any()
            }
        }
    })
}

fn contents(Subject { name, slug, series }: Subject, overview: Overview, all_types: Memo<bool>) -> AnyView {
    let (title, subject, address) = (name.clone(), name.clone(), subject_address(&slug));
    set_title(move || title.clone());
    let search = Memo::new(move |_| {
        Search { all_types: all_types.get(), ..Search::default() }.with(Facet::Subject, subject.clone())
    });
    let latest = fetched(move || {
        let search = search.get();
        ask(async move |library| {
            let results = library.search(&search).await?;
            Ok((results.is_partial, Listed::fetch(library, results.first(LATEST_BILLS)).await?))
        })
    });
    let figures = move || {
        let sum = series.sum(all_types.get());
        let ([official, estimated], growth) = (
            [sum.official, sum.estimated].map(whole),
            growth(sum).map(|growth| format!(" ({growth})")).unwrap_or_default(),
        );
        let lead = pick(
            format!("Proposições com este tema oficial: {official}. Com ele estimado: mais {estimated}{growth}."),
            format!("Bills with this official subject: {official}. With it estimated: {estimated} more{growth}."),
        );
        view! {
            <p class="lead">{lead}{(sum.reviewed > 0).then(|| format!(" {} {}.", pick("Com ele revisado por uma pessoa:", "With it reviewed by a person:"), whole(sum.reviewed)))}</p>
            <p class="actions">
                <a class="button primary" href=search.get().address()>{pick("Buscar neste tema", "Search this subject")}</a>
                <a class="button" type="application/atom+xml" href=feed_path(&slug, all_types.get())>{pick("Acompanhar (feed Atom)", "Follow (Atom feed)")}</a>
            </p>
            <h2>{pick("Proposições por ano", "Bills per year")}</h2>
            {chart(&series, &overview, &search.get())}
        }
    };
    view! {
        <p class="kind">{say("Tema", "Subject")}</p>
        <h1 lang="pt-BR">{name}</h1>
        {all_types_switch(all_types.into(), move |is_on| go(&with_types(&address, is_on)), ().into_any())}
        {figures}
        <article>
            <h2>{say("Mais recentes", "Latest")}</h2>
            {once_fetched(latest, |(is_partial, listed)| view! { {is_partial.then(partial)}{bill_list(listed, &[])} }.into_any())}
        </article>
    }
    .into_any()
}
