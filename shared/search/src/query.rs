//! What a visitor asks for.

use std::collections::BTreeSet;
use std::mem::replace;
use std::ops::Range;

use temario_text::key;

use crate::facet::Facet;
use crate::words::{PARA, spans, term, words};
use crate::{Error, types};

pub const MOST_WORDS: usize = 200;
const MOST_WORDS_IN_A_TYPE: usize = 7;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Search {
    pub text: String,
    /// A bill needs one of the values of each facet.
    pub filters: BTreeSet<(Facet, String)>,
    /// Whether amendments, opinions and requests count too.
    pub all_types: bool,
    pub order: Order,
}

impl Search {
    pub fn with(mut self, facet: Facet, value: String) -> Self {
        self.filters.insert((facet, value));
        self
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Order {
    /// Among equals, the newest first.
    #[default]
    Relevance,
    Newest,
    Oldest,
}

/// A bill must satisfy every clause of a text.
#[derive(Clone, Debug, PartialEq)]
pub enum Clause {
    /// Terms, each with its distance from the first. A lone word is a phrase of one.
    Phrase(Vec<(u32, String)>),
    Name(Name),
}

/// A bill's name, such as "PL 2630/2020". An empty list allows anything.
#[derive(Clone, Debug, PartialEq)]
pub struct Name {
    pub kinds: Vec<String>,
    pub number: u32,
    pub years: Vec<u16>,
    /// With no type it may as well be a law, and with no year mere words, so
    /// a text with all these terms matches too.
    pub or_terms: Vec<String>,
}

/// `kinds` are the types that the site has.
pub fn parse(text: &str, kinds: &[String]) -> Result<Vec<Clause>, Error> {
    if spans(text).nth(MOST_WORDS).is_some() {
        return Err(Error::TooManyWords);
    }
    let mut clauses = Vec::new();
    for (index, part) in text.split(['"', '“', '”']).enumerate() {
        let mut end = 0;
        let word = |(span, text): (Range<usize>, _)| Word {
            text,
            separator: part[replace(&mut end, span.end)..span.start].trim(),
        };
        let words: Vec<Word> = words(part).map(word).collect();
        let is_quoted = index % 2 == 1;
        if is_quoted && name_at(&words, kinds).is_none_or(|(_, length)| length < words.len()) {
            clauses.extend(phrase(&words));
            continue;
        }
        let mut rest = &words[..];
        while !rest.is_empty() {
            let (clause, length) = match name_at(rest, kinds) {
                Some((name, length)) => (Some(Clause::Name(name)), length),
                None => (phrase(&rest[..1]), 1),
            };
            clauses.extend(clause.filter(|clause| !clauses.contains(clause)));
            rest = &rest[length..];
        }
    }
    if key(text) == "para" {
        clauses = vec![Clause::Phrase(vec![(0, PARA.into())])];
    }
    Ok(clauses)
}

impl Clause {
    pub fn terms(&self) -> Vec<&String> {
        match self {
            Self::Phrase(terms) => terms.iter().map(|(_, term)| term).collect(),
            Self::Name(name) => name.or_terms.iter().collect(),
        }
    }
}

struct Word<'a> {
    text: &'a str,
    /// What stands between it and the word before, without spaces.
    separator: &'a str,
}

impl Word<'_> {
    fn number(&self) -> Option<u32> {
        self.text.replace('.', "").parse().ok()
    }

    fn years(&self) -> Option<Vec<u16>> {
        match self.number()? {
            year @ 1800..=2200 => Some(vec![year as u16]),
            year if self.text.len() == 2 => Some(vec![1900 + year as u16, 2000 + year as u16]),
            _ => None,
        }
    }
}

fn phrase(words: &[Word]) -> Option<Clause> {
    let terms: Vec<(u32, String)> =
        (0..).zip(words).filter_map(|(place, word)| Some((place, term(word.text)?))).collect();
    let first = terms.first()?.0;
    Some(Clause::Phrase(terms.into_iter().map(|(place, term)| (place - first, term)).collect()))
}

/// The name that `words` start with, and how many of them it takes.
fn name_at(words: &[Word], site_kinds: &[String]) -> Option<(Name, usize)> {
    let at_number = words.iter().take(MOST_WORDS_IN_A_TYPE + 2).position(|word| word.number().is_some())?;
    let is_one_of = |place: usize, options: &[&str]| {
        words.get(place).is_some_and(|word| options.contains(&key(word.text).as_str()))
    };
    let mut type_words = at_number;
    while type_words > 1 && is_one_of(type_words - 1, &["n", "no", "o", "nr", "num", "numero"]) {
        type_words -= 1;
    }
    let kinds = kinds_called(&words[..type_words].iter().map(|word| key(word.text)).collect::<String>(), site_kinds);
    // 2.630-A is a later text of the same bill.
    let has_letter = words.get(at_number + 1).is_some_and(|word| word.separator == "-" && word.text.len() == 1);
    let after_number = at_number + 1 + usize::from(has_letter);
    let has_whole_date = [0, 2, 4].into_iter().all(|offset| is_one_of(after_number + offset, &["de"]))
        && words[after_number + 1].text.len() <= 2;
    let at_year = after_number + if has_whole_date { 5 } else { usize::from(is_one_of(after_number, &["de"])) };
    let years = words.get(at_year).and_then(Word::years);
    let is_bare = at_number == 0 && years.is_some() && words[at_year].separator == "/";
    if kinds.is_empty() && !is_bare {
        return None;
    }
    let length = if years.is_some() { at_year + 1 } else { after_number };
    // Texts spell a law's year in either way, so a short one is not asked of them.
    let cited = words[..length]
        .iter()
        .filter(|word| (is_bare || years.is_none()) && !(word.separator == "/" && word.text.len() == 2));
    let or_terms = cited.filter_map(|word| term(word.text)).collect();
    Some((Name { kinds, number: words[at_number].number()?, years: years.unwrap_or_default(), or_terms }, length))
}

fn kinds_called(spelling: &str, site_kinds: &[String]) -> Vec<String> {
    let named = types::NAMES.iter().filter(|(kind, name)| key(name) == spelling || key(kind) == spelling);
    let abbreviated =
        site_kinds.iter().map(String::as_str).filter(|kind| !spelling.is_empty() && key(kind) == spelling);
    let mut kinds = BTreeSet::new();
    kinds.extend(named.map(|(kind, _)| *kind).chain(abbreviated));
    kinds.into_iter().map(String::from).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_is_found_however_it_is_spelled() {
        let spellings = [
            "PL 2630/2020",
            "pl2630/20",
            "Projeto de Lei nº 2.630, de 2020",
            "PROJETO DE LEI N.º 2630 DE 2020",
            "PL nº 2.630-A, de 26 de maio de 2020",
            "PL 2630-B/2020",
            "P.L. n° 02630-2020",
            "\"pl 2630 2020\"",
        ];
        for text in spellings {
            let clauses = parse(text, &[]).unwrap();
            let [Clause::Name(name)] = &clauses[..] else { panic!("{text}: {clauses:?}") };
            assert!(name.kinds == ["PL"] && name.number == 2630 && name.years.contains(&2020), "{text}");
        }
    }

    #[test]
    fn a_law_is_no_bill_and_a_phrase_keeps_its_gaps() {
        assert!(parse("Lei 8.069, de 1990", &[]).unwrap().iter().all(|clause| matches!(clause, Clause::Phrase(_))));
        let phrase = Clause::Phrase(vec![(0, "impost".into()), (2, "rend".into())]);
        assert_eq!(parse("“o imposto de renda”", &[]).unwrap(), [phrase]);
        assert_eq!(parse(&"x ".repeat(MOST_WORDS + 1), &[]), Err(Error::TooManyWords));
    }
}
