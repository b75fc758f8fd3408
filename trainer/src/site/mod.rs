//! The static site, in memory: the page, its engines, a model and the bills.

mod app;
pub mod estimates;
mod feeds;
pub mod folder;
pub mod losses;
pub mod reviews;
mod spellings;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use temario_search::format::catalogue::{MOST_BILLS, Source};
use temario_search::format::sha256;
use temario_search::index::{self, Sizes};
use temario_shared::table::{self, Columns};

use crate::bills::{self, Collection};
pub use app::{Identity, require_page};
pub use spellings::unify_spellings;

pub const INDEX: &str = "index.html";
/// Cloudflare Pages takes no larger file. A model is cut into pieces below it.
const MAX_FILE_BYTES: usize = 25 << 20;

#[derive(Default)]
pub struct Site {
    /// By path from the site's root.
    files: BTreeMap<String, Vec<u8>>,
}

impl Site {
    /// Without bills the site is only the classifier.
    pub fn build(model: Vec<u8>, bills: Option<Collection>, identity: &Identity) -> Result<Self> {
        let count = bills.as_ref().map_or(0, |collection| collection.bills.len());
        ensure!(count <= MOST_BILLS, "{count} bills are over a site's limit of {MOST_BILLS}");
        let mut site = Self::default();
        let catalogue = bills.map(|bills| site.add_bills(bills, identity));
        let too_large = site.files.values().any(|bytes| bytes.len() > MAX_FILE_BYTES);
        ensure!(!too_large, "some bills are so long that a file of a hundred would pass the limit of 25 MiB");
        app::add(&mut site, model, catalogue, identity);
        Ok(site)
    }

    /// Returns the catalogue's name.
    fn add_bills(&mut self, Collection { mut bills, source, date, .. }: Collection, identity: &Identity) -> String {
        let sizes = Sizes::for_bills(bills.len());
        let index = index::build(
            &mut bills,
            index::Settings { source, date, incomplete_years: &identity.incomplete_years, sizes },
        );
        self.files.extend(feeds::write(&bills, &index, identity));
        self.files.extend(index.files.into_iter().map(|(file, bytes)| (file.path(), bytes)));
        self.add_hashed("catalogue", "bin", index.catalogue.to_bytes())
    }

    /// Returns the file's name, which carries its content's hash.
    fn add_hashed(&mut self, stem: &str, extension: &str, bytes: Vec<u8>) -> String {
        let name = format!("{stem}-{:.16}.{extension}", sha256(&bytes));
        self.files.insert(name.clone(), bytes);
        name
    }

    pub fn file(&self, name: &str) -> Option<&[u8]> {
        self.files.get(name).map(Vec::as_slice)
    }

    /// Its files and bytes.
    pub fn size(&self) -> (usize, usize) {
        (self.files.len(), self.files.values().map(Vec::len).sum())
    }
}

/// Invented bills, for a site that has been given none.
pub fn examples() -> Result<Collection> {
    let table = table::read(&include_bytes!("examples.csv")[..], &Columns::default())?;
    Ok(Collection { source: Source::Examples, ..bills::collect(table)? })
}
