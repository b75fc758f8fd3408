//! What results can be filtered and counted by.

use crate::record::{Author, Record};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Facet {
    Subject,
    Origin,
    Year,
    Type,
    Status,
    /// A proponent. Party and state are the proponents' too.
    Author,
    Cosigner,
    Party,
    State,
}

impl Facet {
    pub const ALL: [Self; 9] = [
        Self::Subject,
        Self::Origin,
        Self::Year,
        Self::Type,
        Self::Status,
        Self::Author,
        Self::Cosigner,
        Self::Party,
        Self::State,
    ];

    /// Its name in the page's address.
    pub fn parameter(self) -> &'static str {
        match self {
            Self::Subject => "tema",
            Self::Origin => "origem",
            Self::Year => "ano",
            Self::Type => "tipo",
            Self::Status => "situacao",
            Self::Author => "autor",
            Self::Cosigner => "coautor",
            Self::Party => "partido",
            Self::State => "uf",
        }
    }

    /// A bill's values, each with the name it is shown by if that is not the value itself.
    pub fn values(self, bill: &Record) -> Vec<(String, &str)> {
        fn plain<'a>(values: impl IntoIterator<Item = impl ToString>) -> Vec<(String, &'a str)> {
            values.into_iter().map(|value| (value.to_string(), "")).collect()
        }
        fn named<'a>(authors: impl Iterator<Item = &'a Author>) -> Vec<(String, &'a str)> {
            authors.map(|author| (author.identity(), author.name.as_str())).collect()
        }
        let mut values = match self {
            Self::Subject => plain(bill.subjects.names()),
            Self::Origin => plain([bill.subjects.origin()]),
            Self::Year => plain(bill.year()),
            Self::Type => plain([&bill.kind]),
            Self::Status => plain([&bill.status]),
            Self::Author => named(bill.proponents()),
            Self::Cosigner => named(bill.cosigners()),
            Self::Party => plain(bill.proponents().map(|author| &author.party)),
            Self::State => plain(bill.proponents().map(|author| &author.state)),
        };
        values.retain(|(value, _)| !value.is_empty());
        values
    }
}
