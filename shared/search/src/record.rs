//! All that a site knows of one bill.

use std::fmt;

use serde::{Deserialize, Serialize};
use temario_text::wording;

/// What is unknown is empty, or 0.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Record {
    pub id: String,
    /// The type's abbreviation, such as "PL".
    pub kind: String,
    pub number: u32,
    /// The year in its name, which may not be the year it was filed.
    pub named_year: u16,
    pub filed: Option<Date>,
    pub summary: String,
    pub keywords: String,
    pub status: String,
    /// The id of the bill that this one amends, reports on or is attached to.
    pub parent: String,
    pub full_text_url: String,
    /// In order of signature.
    pub authors: Vec<Author>,
    pub subjects: Subjects,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Date {
    pub year: u16,
    pub month: u8,
    pub day: u8,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Author {
    pub id: String,
    pub name: String,
    pub party: String,
    pub state: String,
    pub is_cosigner: bool,
}

/// A bill's subjects have one origin, so that none can be shown without it.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Subjects {
    #[default]
    None,
    Official(Vec<String>),
    Estimated(Vec<Estimate>),
    /// By a person at the desk, who may have found none.
    Reviewed(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Estimate {
    pub subject: String,
    /// From 1 to 99: a model is never certain.
    pub percent: u8,
}

impl Record {
    pub fn year(&self) -> Option<u16> {
        Some(self.named_year).filter(|&year| year > 0).or(self.filed.map(|date| date.year))
    }

    /// Its place in time. A bill with only a year comes first in that year.
    pub fn moment(&self) -> Date {
        self.filed.unwrap_or(Date { year: self.named_year, month: 0, day: 0 })
    }

    /// Such as "PL 2630/2020". Empty if even the type is unknown.
    pub fn name(&self) -> String {
        match (self.kind.as_str(), self.number, self.named_year) {
            ("", ..) | (_, 0, _) => self.kind.clone(),
            (kind, number, 0) => format!("{kind} {number}"),
            (kind, number, year) => format!("{kind} {number}/{year}"),
        }
    }

    pub fn proponents(&self) -> impl Iterator<Item = &Author> {
        self.authors.iter().filter(|author| !author.is_cosigner)
    }

    pub fn cosigners(&self) -> impl Iterator<Item = &Author> {
        self.authors.iter().filter(|author| author.is_cosigner)
    }
}

impl Author {
    /// One deputy may sign under several names, so a name stands in only where there is no id.
    pub fn identity(&self) -> String {
        if self.id.is_empty() { wording(&self.name) } else { self.id.clone() }
    }
}

impl Subjects {
    pub fn origin(&self) -> &'static str {
        match self {
            Self::Official(_) => "oficial",
            Self::Estimated(_) => "estimado",
            Self::Reviewed(_) => "revisado",
            Self::None => "nenhum",
        }
    }

    pub fn official(&self) -> &[String] {
        if let Self::Official(names) = self { names } else { &[] }
    }

    pub fn reviewed(&self) -> &[String] {
        if let Self::Reviewed(names) = self { names } else { &[] }
    }

    pub fn estimated(&self) -> &[Estimate] {
        if let Self::Estimated(estimates) = self { estimates } else { &[] }
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.official().iter().chain(self.reviewed()).chain(self.estimated().iter().map(|estimate| &estimate.subject))
    }
}

impl fmt::Display for Date {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "{:04}-{:02}-{:02}", self.year, self.month, self.day)
    }
}
