//! Dates as people and spreadsheets write them.

use jiff::ToSpan;
use jiff::civil::{Date, DateTime, Time, date};

use crate::text::fold;

/// Each month's first letters, in Portuguese and English.
const MONTHS: [[&str; 2]; 12] = [
    ["jan", "jan"],
    ["fev", "feb"],
    ["mar", "mar"],
    ["abr", "apr"],
    ["mai", "may"],
    ["jun", "jun"],
    ["jul", "jul"],
    ["ago", "aug"],
    ["set", "sep"],
    ["out", "oct"],
    ["nov", "nov"],
    ["dez", "dec"],
];

fn digit_runs(cell: &str) -> Vec<&str> {
    cell.split(|c: char| !c.is_ascii_digit()).filter(|digits| !digits.is_empty()).collect()
}

fn says_nothing(numbers: &[&str]) -> bool {
    numbers.iter().all(|digits| digits.bytes().all(|digit| digit == b'0'))
}

fn year(digits: &str) -> Option<u16> {
    digits.parse().ok().filter(|year| (1800..=2200).contains(year))
}

/// The year in a year or date cell: `Some(None)` if it gives none, `None` if it is unclear.
pub fn year_in(cell: &str) -> Option<Option<u16>> {
    let numbers = digit_runs(cell);
    if says_nothing(&numbers) {
        return Some(None);
    }
    let found = match numbers[..] {
        // 2.019, with a thousands separator.
        [thousands, rest] | [thousands, rest, "0" | "00"] if thousands.len() == 1 && rest.len() == 3 => {
            year(&format!("{thousands}{rest}"))
        }
        _ => numbers.iter().find_map(|digits| year(digits)),
    };
    found.or_else(|| Some(moment_in(cell)??.year() as u16)).map(Some)
}

/// As `year_in`, for a date and time. Where the year comes last the day comes first, as in Brazil.
pub fn moment_in(cell: &str) -> Option<Option<DateTime>> {
    let numbers = digit_runs(cell);
    if says_nothing(&numbers) {
        return Some(None);
    }
    let on = |y: &str, m: &str, d: &str| Date::new(year(y)? as i16, m.parse().ok()?, d.parse().ok()?).ok();
    let (day, clock) = match (&numbers[..], month_named(cell)) {
        ([d, y, clock @ ..], Some(month)) => (on(y, &month.to_string(), d)?, clock),
        ([all, clock @ ..], _) if all.len() == 8 => {
            (on(&all[..4], &all[4..6], &all[6..]).or_else(|| on(&all[4..], &all[2..4], &all[..2]))?, clock)
        }
        // A spreadsheet's count of days.
        ([days] | [days, _], _) if days.len() == 5 && !days.starts_with('0') => {
            (date(1899, 12, 30).checked_add(days.parse::<i32>().ok()?.days()).ok()?, &[][..])
        }
        ([first, m, last, clock @ ..], _) => (on(first, m, last).or_else(|| on(last, m, first))?, clock),
        _ => return None,
    };
    let [hour, minute, second] =
        [0, 1, 2].map(|index| clock.get(index).and_then(|digits| digits.parse().ok()).unwrap_or(0));
    // The Chamber writes a spreadsheet's day zero for a date it does not know.
    Some((day != date(1899, 12, 30)).then(|| day.to_datetime(Time::new(hour, minute, second, 0).unwrap_or_default())))
}

fn month_named(cell: &str) -> Option<usize> {
    let month = |word: &str| MONTHS.iter().position(|starts| starts.iter().any(|start| word.starts_with(start)));
    fold(cell).split(|c: char| !c.is_alphabetic()).find_map(month).map(|index| index + 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_date_is_found_in_every_usual_spelling() {
        let spellings = [
            "2019-02-03T10:00",
            "2019/2/3",
            "03/02/2019 10:00:00",
            "3.2.2019",
            "3 de fevereiro de 2019",
            "Feb 3, 2019",
            "03-fev-2019",
            "20190203",
            "03022019",
            "43499",
            "43499,5",
        ];
        for cell in spellings {
            assert_eq!(moment_in(cell).flatten().map(DateTime::date), Some(date(2019, 2, 3)), "{cell}");
            assert_eq!(year_in(cell), Some(Some(2019)), "{cell}");
        }
        for cell in ["03/02/19", "02/13/2019", "2019", "2019-02-30"] {
            assert_eq!(moment_in(cell), None, "{cell}");
        }
    }

    #[test]
    fn a_year_is_found_or_absent_or_unclear() {
        for cell in ["2019", " 2019.0", "2.019", "2,019.00", "43466", "43830.5"] {
            assert_eq!(year_in(cell), Some(Some(2019)), "{cell}");
        }
        assert_eq!(year_in("43831"), Some(Some(2020)));
        for cell in ["", "0", "0.0", "n/a"] {
            assert_eq!(year_in(cell), Some(None), "{cell}");
        }
        for cell in ["03/02/19", "19", "00001"] {
            assert_eq!(year_in(cell), None, "{cell}");
        }
    }
}
