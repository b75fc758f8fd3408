//! About a hundred neighbouring bills, column by column. Their statuses are not here: those of old
//! bills change every night, and would make offline copies fetch most blocks again.

use super::{Packer, inflate, parse};
use crate::Error;
use crate::record::{Author, Date, Record, Subjects};

type Numbers = (Vec<u32>, Vec<u16>, Vec<Option<Date>>);
/// Ids, parents and full texts.
type Links<'a> = (Vec<&'a str>, Vec<&'a str>, Vec<&'a str>);
/// Types, subjects and authors.
type Labels<'a> = (Vec<&'a str>, Vec<Subjects>, Vec<Vec<Author>>);
/// Each summary with its keywords, which repeat its words.
type Texts<'a> = Vec<(&'a str, &'a str)>;

pub fn write(bills: &[Record]) -> Vec<u8> {
    macro_rules! columns {
        ($($field:ident),*) => { ($(bills.iter().map(|bill| &bill.$field).collect::<Vec<_>>()),*) };
    }
    let texts: Vec<_> = bills.iter().map(|bill| (&bill.summary, &bill.keywords)).collect();
    let packer = Packer::new().add(&(columns!(number, named_year, filed), columns!(id, parent, full_text_url)));
    packer.add(&(columns!(kind, subjects, authors), texts)).finish()
}

/// The bills at these places of the block.
pub fn read(bytes: &[u8], places: impl Iterator<Item = usize>) -> Result<Vec<Record>, Error> {
    let inflated = inflate(bytes)?;
    let ((numbers, years, dates), (ids, parents, urls), (kinds, subjects, authors), texts) =
        parse::<(Numbers, Links, Labels, Texts)>(&inflated)?;
    let bill = |place: usize| {
        let text = |column: &[&str]| Some(column.get(place)?.to_string());
        let &(summary, keywords) = texts.get(place)?;
        Some(Record {
            id: text(&ids)?,
            kind: text(&kinds)?,
            number: *numbers.get(place)?,
            named_year: *years.get(place)?,
            filed: *dates.get(place)?,
            summary: summary.into(),
            keywords: keywords.into(),
            status: String::new(),
            parent: text(&parents)?,
            full_text_url: text(&urls)?,
            authors: authors.get(place)?.clone(),
            subjects: subjects.get(place)?.clone(),
        })
    };
    places.map(bill).collect::<Option<_>>().ok_or(Error::Damaged)
}
