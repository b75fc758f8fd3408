//! An Atom feed of each subject's latest bills: of the main types, and of all.

use std::collections::HashMap;

use maud::{Markup, PreEscaped, html};
use temario_search::address::{bill_address, feed_path, subject_address};
use temario_search::format::catalogue::Source;
use temario_search::index::Index;
use temario_search::overview::Subject;
use temario_search::record::{Date, Record};

use super::Identity;

/// A busy subject gets this many in about a week.
const ENTRIES: usize = 100;
const TITLE_CHARACTERS: usize = 140;

/// `bills` are in the site's order.
pub fn write(bills: &[Record], index: &Index, identity: &Identity) -> Vec<(String, Vec<u8>)> {
    let mut latest: HashMap<(&String, bool), Vec<&Record>> = HashMap::new();
    for bill in bills.iter().rev() {
        let is_main = index.overview.main_kinds.contains(&bill.kind);
        let feeds = bill.subjects.names().flat_map(|name| [(name, true), (name, false)]);
        for entries in feeds.filter(|&(_, all_types)| all_types || is_main) {
            let entries = latest.entry(entries).or_default();
            entries.extend((entries.len() < ENTRIES).then_some(bill));
        }
    }
    let writer = Writer { identity, source: index.catalogue.source };
    let feeds = index.overview.subjects.iter().flat_map(|subject| [(subject, false), (subject, true)]);
    let feed = |(subject, all_types): (&Subject, bool)| {
        let bills = latest.get(&(&subject.name, all_types)).map_or(&[][..], Vec::as_slice);
        let mut xml = writer.feed(subject, all_types, bills).into_string();
        // XML cannot hold these, even escaped.
        xml.retain(|character| !character.is_control() && !matches!(character, '\u{fffe}' | '\u{ffff}'));
        (feed_path(&subject.slug, all_types), xml.into_bytes())
    };
    feeds.map(feed).collect()
}

struct Writer<'a> {
    identity: &'a Identity,
    source: Source,
}

impl Writer<'_> {
    fn feed(&self, subject: &Subject, all_types: bool, bills: &[&Record]) -> Markup {
        let path = feed_path(&subject.slug, all_types);
        let id = self.identity.url.as_ref().map_or(format!("urn:temario:{path}"), |url| format!("{url}{path}"));
        let credit = match self.source {
            Source::Chamber => "Dados da Câmara dos Deputados. ",
            Source::Examples => "Exemplos inventados. ",
            Source::Other => "",
        };
        html! {
            (PreEscaped(r#"<?xml version="1.0" encoding="utf-8"?>"#))
            feed xmlns="http://www.w3.org/2005/Atom" xml:lang="pt-BR" {
                id { (id) }
                title { (subject.name) " · " (self.identity.title) }
                subtitle { (credit) "Temas estimados são automáticos, não oficiais." }
                author { name { (self.identity.title) } }
                link rel="self" href={ (self.root()) (path) } {}
                link href={ (self.root()) (subject_address(&subject.slug)) } {}
                updated { (timestamp(bills.first().map(|bill| bill.moment()))) }
                @for bill in bills { (self.entry(bill, &subject.name)) }
            }
        }
    }

    fn entry(&self, bill: &Record, subject: &str) -> Markup {
        let estimate = bill.subjects.estimated().iter().find(|estimate| estimate.subject == subject);
        let official_page = self.source.official_page(bill);
        let address = bill_address(&bill.id);
        let start: String = bill.summary.chars().take(TITLE_CHARACTERS).collect();
        html! {
            entry {
                id { (official_page.clone().unwrap_or(format!("urn:temario:{}", &address[2..]))) }
                title {
                    @if self.source == Source::Examples { "[exemplo] " }
                    @if bill.subjects.official().is_empty() { "[tema " (bill.subjects.origin()) "] " }
                    @if !bill.kind.is_empty() { (bill.name()) ": " }
                    (start) @if start.len() < bill.summary.len() { "…" }
                }
                link href={ (self.root()) (address) } {}
                @if let Some(page) = official_page { link rel="via" href=(page) {} }
                updated { (timestamp(Some(bill.moment()))) }
                @for author in bill.proponents().take(10) { author { name { (author.name) } } }
                summary type="text" {
                    (bill.summary)
                    @match estimate {
                        Some(estimate) => { " — Tema estimado, não oficial: " (subject) " (confiança de " (estimate.percent) "%)." }
                        None if bill.subjects.official().is_empty() => { " — Tema revisado por uma pessoa, não oficial: " (subject) "." }
                        None => { " — Tema oficial: " (subject) "." }
                    }
                }
            }
        }
    }

    /// Readers resolve a relative link against the feed's own address.
    fn root(&self) -> &str {
        self.identity.url.as_deref().unwrap_or("../")
    }
}

/// Noon, so that it is the same day in every reader's zone.
fn timestamp(moment: Option<Date>) -> String {
    let known = moment.filter(|date| date.year > 0).unwrap_or(Date { year: 1970, month: 1, day: 1 });
    format!("{}T12:00:00Z", Date { month: known.month.max(1), day: known.day.max(1), ..known })
}
