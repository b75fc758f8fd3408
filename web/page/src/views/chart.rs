//! Bills per year, as bars and as a table.

use leptos::prelude::*;
use temario_search::facet::Facet;
use temario_search::overview::{Overview, Series, Tally};
use temario_search::query::Search;

use crate::language::{decimal, pick, whole};

/// `search` finds the bills that `series` counts.
pub fn chart(series: &Series, overview: &Overview, search: &Search) -> AnyView {
    let counted: Vec<(u16, Tally)> = series.years(search.all_types).filter(|(_, tally)| tally.total() > 0).collect();
    let dated = || counted.iter().filter(|(year, _)| *year > 0);
    let Some((&(first, _), &(last, _))) = dated().next().zip(dated().next_back()) else { return ().into_any() };
    let top = round_up(dated().map(|(_, tally)| tally.total()).max().unwrap_or(1));
    let sum = series.sum(search.all_types);
    let (has_reviewed, has_without) = (sum.reviewed > 0, sum.without > 0);
    let habit = overview.change_of_habit().filter(|(year, ..)| (first + 1..=last).contains(year));
    let step = [1, 2, 5, 10, 20, 50].into_iter().find(|step| (last - first) / step < 6).unwrap_or(100);
    let column = |year: u16| {
        let tally = dated().find(|(own, _)| *own == year).map(|(_, tally)| *tally).unwrap_or_default();
        let piece = |class: &'static str, bills: usize| view! { <i class=class style:height=format!("{:.2}%", 100.0 * bills as f64 / top as f64) /> };
        let [official, estimated] = [tally.official, tally.estimated].map(whole);
        let tip = pick(
            format!("{year}: {official} oficiais, {estimated} estimadas"),
            format!("{year}: {official} official, {estimated} estimated"),
        );
        view! {
            <div title=tip class:incomplete=overview.incomplete_years.contains(&year) class:habit=habit.is_some_and(|(from, ..)| from == year)>
                {piece("official", tally.official)}{piece("reviewed", tally.reviewed)}{piece("estimated", tally.estimated)}{piece("without", tally.without)}
                {year.is_multiple_of(step).then(|| view! { <b>{year}</b> })}
            </div>
        }
    };
    let key = |class: &'static str, label: &'static str| view! { <li><i class=class />{label}</li> };
    let description = pick(
        format!("Proposições por ano, de {first} a {last}. Os números estão na tabela a seguir."),
        format!("Bills per year, from {first} to {last}. The numbers are in the table that follows."),
    );
    view! {
        <figure class="card chart">
            <ul class="legend">
                {key("official", pick("Tema oficial", "Official subject"))}
                {has_reviewed.then(|| key("reviewed", pick("Tema revisado", "Reviewed subject")))}
                {key("estimated", pick("Tema estimado", "Estimated subject"))}
                {has_without.then(|| key("without", pick("Sem tema", "No subject")))}
                {overview.incomplete_years.range(first..=last).next().map(|_| key("incomplete", pick("Ano incompleto", "Incomplete year")))}
                {habit.map(|_| key("habit", pick("Mudança na indexação", "Change in indexing")))}
            </ul>
            <div class="plot" role="img" aria-label=description>
                <div class="scale"><span>{whole(top)}</span><span>{whole(top / 2)}</span><span>"0"</span></div>
                <div class="columns">{(first..=last).map(column).collect_view()}</div>
            </div>
            {habit.map(habit_note)}
            {table(&counted, overview, search, has_reviewed, has_without)}
        </figure>
    }
    .into_any()
}

/// The next round number that has a round half.
fn round_up(value: usize) -> usize {
    let unit = 10usize.pow(value.max(1).ilog10());
    let unit = if value > 3 * unit || unit == 1 { 2 * unit } else { unit.div_ceil(5) * 2 };
    value.div_ceil(unit) * unit
}

fn habit_note((year, before, since): (u16, f64, f64)) -> AnyView {
    let (before, since) = (decimal(before, 1), decimal(since, 1));
    let text = pick(
        format!(
            "Desde {year} cada proposição indexada recebe em média {since} temas oficiais; antes eram {before}. Parte do aumento de um tema vem daí, e não de haver mais proposições."
        ),
        format!(
            "Since {year} an indexed bill gets {since} official subjects on average, against {before} before. Part of a subject's rise comes from that, and not from more bills."
        ),
    );
    view! { <p class="note">{text}</p> }.into_any()
}

fn table(
    counted: &[(u16, Tally)],
    overview: &Overview,
    search: &Search,
    has_reviewed: bool,
    has_without: bool,
) -> AnyView {
    let row = |&(year, tally): &(u16, Tally)| {
        let search = search.clone().with(Facet::Year, year.to_string());
        let name = if year == 0 {
            pick("Sem ano", "No year").into_any()
        } else {
            view! { <a href=search.address()>{year}</a> }.into_any()
        };
        let remark = overview
            .incomplete_years
            .contains(&year)
            .then(|| view! { " "<small>{pick("incompleto", "incomplete")}</small> });
        view! { <tr><th scope="row">{name}{remark}</th><td>{whole(tally.official)}</td><td hidden=!has_reviewed>{whole(tally.reviewed)}</td><td>{whole(tally.estimated)}</td><td hidden=!has_without>{whole(tally.without)}</td></tr> }
    };
    view! {
        <details class="details">
            <summary>{pick("Ver como tabela", "Show as a table")}</summary>
            <table>
                <thead>
                    <tr>
                        <th scope="col">{pick("Ano", "Year")}</th>
                        <th scope="col">{pick("Oficial", "Official")}</th>
                        <th scope="col" hidden=!has_reviewed>{pick("Revisado", "Reviewed")}</th>
                        <th scope="col">{pick("Estimado", "Estimated")}</th>
                        <th scope="col" hidden=!has_without>{pick("Sem tema", "None")}</th>
                    </tr>
                </thead>
                <tbody>{counted.iter().rev().map(row).collect_view()}</tbody>
            </table>
        </details>
    }
    .into_any()
}
