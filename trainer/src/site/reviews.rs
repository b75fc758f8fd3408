//! Subjects that a person gave at the desk, for the bills that have no official ones.

use std::collections::HashMap;

use temario_search::record::{Record, Subjects};
use temario_shared::text::wording;

/// A review finds its bill by summary, which must not have changed since, and then by id or name if
/// it has one that the site knows.
pub fn apply(bills: &mut [Record], reviews: Vec<Record>) {
    let reviews: Vec<Record> =
        reviews.into_iter().filter(|review| matches!(review.subjects, Subjects::Reviewed(_))).collect();
    let mut by_summary: HashMap<String, Vec<usize>> =
        reviews.iter().map(|review| (wording(&review.summary), Vec::new())).collect();
    for (place, bill) in bills.iter().enumerate() {
        by_summary.get_mut(&wording(&bill.summary)).into_iter().for_each(|places| places.push(place));
    }
    let (mut published, mut official, mut unmatched) = (0, 0, 0);
    for review in reviews {
        let alike = &by_summary[&wording(&review.summary)];
        let only = |is_same: &dyn Fn(&Record) -> bool| {
            let mut same = alike.iter().filter(|&&place| is_same(&bills[place]));
            same.next().filter(|_| same.next().is_none()).copied()
        };
        let by_name = |bill: &Record| review.number == 0 || bill.number == 0 || bill.name() == review.name();
        match only(&|bill| bill.id == review.id).or_else(|| only(&by_name)).map(|place| &mut bills[place]) {
            None => unmatched += 1,
            Some(Record { subjects: Subjects::Official(_), .. }) => official += 1,
            Some(bill) => {
                bill.subjects = review.subjects;
                published += 1;
            }
        }
    }
    eprintln!(
        "Reviews: {published} published; left out {official} of bills with official subjects and {unmatched} that match no one bill"
    );
}
