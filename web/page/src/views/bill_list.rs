//! Bills as cards, and the parts that a bill's own view shares with them.

use leptos::prelude::*;
use temario_search::address::{bill_address, subject_address};
use temario_search::format::catalogue::Source;
use temario_search::record::{Author, Record, Subjects};
use temario_search::words::highlights;

use crate::data::{ask, facts, fetched};
use crate::language::{date, pick};

const SUMMARY_CHARACTERS: usize = 480;
const KEYWORD_CHARACTERS: usize = 120;

/// Bills with their places in the site's order.
#[derive(Clone, Default)]
pub struct Listed {
    pub places: Vec<usize>,
    pub bills: Vec<Record>,
}

impl Listed {
    pub async fn fetch(library: &crate::data::Library, places: Vec<usize>) -> Result<Self, temario_search::Error> {
        Ok(Self { bills: library.bills(&places).await?, places })
    }
}

/// The statuses come from other files, and are filled in when they arrive.
pub fn bill_list(Listed { places, bills }: Listed, terms: &[String]) -> AnyView {
    let statuses = fetched(move || {
        let places = places.clone();
        ask(async move |library| library.statuses(&places).await)
    });
    let card = |(index, bill): (usize, Record)| {
        let status = move || statuses.with(|statuses| Some(statuses.as_ref()?.as_ref().ok()?[index].clone()));
        let in_summary = highlights(&bill.summary, terms);
        let keywords = (in_summary.len() < terms.len() && !highlights(&bill.keywords, terms).is_empty())
            .then(|| view! { <p class="note">{pick("Palavras-chave: ", "Keywords: ")}{excerpt(&bill.keywords, terms, KEYWORD_CHARACTERS)}</p> });
        let facts: Vec<String> = bill.filed.map(date).into_iter().chain(authors(&bill)).collect();
        view! {
            <li data-id=bill.id.clone()>
                <h3><a href=bill_address(&bill.id)>{name(&bill)}</a></h3>
                <p class="summary">{if bill.summary.is_empty() { no_summary() } else { excerpt(&bill.summary, terms, SUMMARY_CHARACTERS) }}</p>
                {keywords}
                {subject_tags(&bill.subjects, true)}
                <p class="facts" lang="pt-BR">{facts.into_iter().map(|fact| view! { <span>{fact}</span> }).collect_view()}<span>{status}</span></p>
            </li>
        }
    };
    view! { <ol class="bills">{bills.into_iter().enumerate().map(card).collect_view()}</ol> }.into_any()
}

pub fn name(bill: &Record) -> String {
    let name = Some(bill.name()).filter(|name| !name.is_empty()).unwrap_or_else(|| pick("Proposição", "Bill").into());
    let is_example = facts().is_some_and(|facts| facts.source == Source::Examples);
    if is_example { format!("{name} {}", pick("(exemplo)", "(example)")) } else { name }
}

pub fn no_summary() -> AnyView {
    view! { <em>{pick("Sem ementa.", "No summary.")}</em> }.into_any()
}

pub fn signature(Author { name, party, state, .. }: &Author) -> String {
    match format!("{party}-{state}").trim_matches('-') {
        "" => name.clone(),
        seat => format!("{name} ({seat})"),
    }
}

fn authors(bill: &Record) -> Option<String> {
    let first = signature(bill.proponents().next()?);
    Some(if bill.authors.len() > 1 { format!("{first} +{}", bill.authors.len() - 1) } else { first })
}

/// About `length` bytes of `text` that include its first match, with the matches marked.
fn excerpt(text: &str, terms: &[String], length: usize) -> AnyView {
    let marks = highlights(text, terms);
    let word_start =
        |position: usize| text[..text.floor_char_boundary(position)].rfind(' ').map_or(0, |space| space + 1);
    let start = marks
        .first()
        .filter(|mark| mark.end > length)
        .map_or(0, |mark| word_start(mark.start.saturating_sub(length / 3)));
    let rest = text.floor_char_boundary(start + length);
    let end = text[rest..].find(' ').map_or(text.len(), |space| rest + space);
    let (mut parts, mut position) = (Vec::new(), start);
    for mark in marks.into_iter().filter(|mark| mark.start >= start && mark.end <= end) {
        parts.push(view! { {text[position..mark.start].to_owned()}<mark>{text[mark.clone()].to_owned()}</mark> });
        position = mark.end;
    }
    view! { <span lang="pt-BR">{(start > 0).then_some("… ")}{parts}{text[position..end].to_owned()}{(end < text.len()).then_some(" …")}</span> }.into_any()
}

pub fn subject_tags(subjects: &Subjects, are_links: bool) -> AnyView {
    let tag = |name: &String, class: &'static str, remark: String| {
        view! { <li><a class=class href=are_links.then(|| subject_address(name))><span lang="pt-BR">{name.clone()}</span>" "<small>{remark}</small></a></li> }
    };
    let official = subjects.official().iter().map(|name| tag(name, "official", pick("oficial", "official").into()));
    let reviewed = subjects
        .reviewed()
        .iter()
        .map(|name| tag(name, "reviewed", pick("revisado, não oficial", "reviewed, not official").into()));
    let estimated = subjects.estimated().iter().map(|estimate| {
        tag(&estimate.subject, "estimated", format!("{} {}%", pick("estimado", "estimated"), estimate.percent))
    });
    let none = subjects
        .names()
        .next()
        .is_none()
        .then(|| view! { <li class="note">{pick("Sem tema identificado", "No subject identified")}</li> });
    view! { <ul class="subject-tags" aria-label=pick("Temas", "Subjects")>{official.chain(reviewed).chain(estimated).collect_view()}{none}</ul> }.into_any()
}
