//! All bills by year and by subject, and what the estimates add to them.

use std::cmp::Reverse;

use leptos::prelude::*;
use temario_search::address::subject_address;
use temario_search::overview::{Overview, Subject, Tally};
use temario_search::query::Search;

use super::chart::chart;
use super::notices::once_fetched;
use super::search::all_types_switch;
use super::set_title;
use crate::data::{ask, fetched};
use crate::language::{pick, say, whole};
use crate::route::{OVERVIEW, go};

pub fn with_types(address: &str, all_types: bool) -> String {
    format!("{address}{}", if all_types { "?todos=1" } else { "" })
}

#[component]
pub fn OverviewView(all_types: Memo<bool>) -> impl IntoView {
    let title = say("Panorama", "Overview");
    set_title(move || title().into());
    let overview = fetched(|| ask(async |library| library.overview().await));
    view! {
        <h1>{title}</h1>
        {all_types_switch(all_types.into(), |is_on| go(&with_types(OVERVIEW, is_on)), ().into_any())}
        {once_fetched(overview, move |overview| contents(&overview, all_types.get()))}
    }
}

fn contents(overview: &Overview, all_types: bool) -> AnyView {
    let sum = overview.all.sum(all_types);
    let share = |bills: usize| (100.0 * bills as f64 / sum.total().max(1) as f64).floor();
    let (total, before, after) = (whole(sum.total()), share(sum.official), share(sum.total() - sum.without));
    let lead = pick(
        format!(
            "De {total} proposições, {before}% têm tema oficial. Com as estimativas, {after}% podem ser achadas por tema."
        ),
        format!(
            "Of {total} bills, {before}% have an official subject. With the estimates, {after}% can be found by subject."
        ),
    );
    view! {
        <p class="lead">{lead}</p>
        <h2>{pick("Proposições por ano", "Bills per year")}</h2>
        {chart(&overview.all, overview, &Search { all_types, ..Search::default() })}
        <h2>{pick("O que as estimativas mudam em cada tema", "What the estimates change in each subject")}</h2>
        {subjects(&overview.subjects, all_types)}
    }
    .into_any()
}

pub fn growth(tally: Tally) -> Option<String> {
    (100 * tally.estimated + tally.official / 2)
        .checked_div(tally.official)
        .map(|percent| format!("+{}%", whole(percent)))
}

fn subjects(subjects: &[Subject], all_types: bool) -> AnyView {
    let mut rows: Vec<(&Subject, Tally)> =
        subjects.iter().map(|subject| (subject, subject.series.sum(all_types))).collect();
    rows.sort_unstable_by_key(|(_, tally)| Reverse(tally.total()));
    let most = rows.first().map_or(1, |(_, tally)| tally.total().max(1));
    let has_reviewed = rows.iter().any(|(_, tally)| tally.reviewed > 0);
    let row = |(subject, tally): (&Subject, Tally)| {
        let piece = |class: &'static str, bills: usize| view! { <i class=class style:width=format!("{:.2}%", 100.0 * bills as f64 / most as f64) /> };
        view! {
            <tr>
                <th scope="row">
                    <a href=with_types(&subject_address(&subject.slug), all_types) lang="pt-BR">{subject.name.clone()}</a>
                    <span class="stack" aria-hidden="true">{piece("official", tally.official)}{piece("reviewed", tally.reviewed)}{piece("estimated", tally.estimated)}</span>
                </th>
                <td>{whole(tally.official)}</td>
                <td hidden=!has_reviewed>{whole(tally.reviewed)}</td>
                <td>{whole(tally.estimated)}<small>{growth(tally)}</small></td>
            </tr>
        }
    };
    view! {
        <div class="card">
            <table class="by-subject">
                <thead>
                    <tr><th scope="col">{pick("Tema", "Subject")}</th><th scope="col">{pick("Oficial", "Official")}</th><th scope="col" hidden=!has_reviewed>{pick("Revisado", "Reviewed")}</th><th scope="col">{pick("Estimado", "Estimated")}</th></tr>
                </thead>
                <tbody>{rows.into_iter().map(row).collect_view()}</tbody>
            </table>
            <p class="note">{pick("Uma proposição pode ter mais de um tema.", "A bill may have more than one subject.")}</p>
        </div>
    }
    .into_any()
}
