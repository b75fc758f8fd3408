//! The bills of a site: how they are written to small static files, and searched from them.
//! The page and `temario search` differ only in how they fetch a file.

pub mod address;
pub mod export;
pub mod facet;
pub mod format;
pub mod index;
pub mod overview;
pub mod query;
pub mod read;
pub mod record;
pub mod types;
pub mod words;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("cannot fetch {0}")]
    Unreachable(String),
    #[error("the site has no file {0}")]
    Missing(String),
    #[error("a file of the site is damaged")]
    Damaged,
    #[error("the site has format version {0}, and this release reads version {current}", current = format::VERSION)]
    Version(u8),
    #[error("a search may have at most {} words", query::MOST_WORDS)]
    TooManyWords,
}
