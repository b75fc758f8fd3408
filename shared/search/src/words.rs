//! From text to the terms that are searched.

use std::ops::Range;

use rust_stemmers::{Algorithm, Stemmer};
use temario_text::{fold, is_silent};

/// Not indexed, though they keep their place in a phrase.
const STOP_WORDS: [&str; 35] = [
    "a", "ao", "aos", "as", "com", "da", "das", "de", "do", "dos", "e", "em", "n", "na", "nas", "no", "nos", "o", "os",
    "ou", "para", "pela", "pelas", "pelo", "pelos", "por", "que", "se", "seu", "seus", "sobre", "sua", "suas", "um",
    "uma",
];
/// The state, which without its accent is a stop word.
pub const PARA: &str = "pará";
const LONGEST_TERM: usize = 40;

/// Snowball leaves many plurals apart from their singulars, so they are made singular first.
/// "Mulheres" loses its "e" with its "s", and so "hectare" must too.
const PLURALS: [(&str, &str); 16] = [
    ("oes", "ao"),
    ("aes", "ao"),
    ("ais", "al"),
    ("eis", "el"),
    ("ois", "ol"),
    ("vis", "vil"),
    ("zis", "zil"),
    ("fis", "fil"),
    ("ntis", "ntil"),
    ("ns", "m"),
    ("res", "r"),
    ("re", "r"),
    ("zes", "z"),
    ("ze", "z"),
    ("ss", "ss"),
    ("s", ""),
];
/// Snowball knows these endings only with their accents, which many summaries and searches lack.
const ACCENTED: [(&str, &str); 7] = [
    ("cao", "ção"),
    ("ao", "ão"),
    ("encia", "ência"),
    ("ancia", "ância"),
    ("anca", "ança"),
    ("avel", "ável"),
    ("ivel", "ível"),
];

/// Where each run of letters or of digits lies. The dot in 2.630 does not end a number.
pub fn spans(text: &str) -> impl Iterator<Item = Range<usize>> {
    let mut position = 0;
    std::iter::from_fn(move || {
        let start = position + text[position..].find(char::is_alphanumeric)?;
        let end_of = |from: usize, belongs: fn(char) -> bool| {
            text[from..].find(|character| !belongs(character)).map_or(text.len(), |length| from + length)
        };
        if text.as_bytes()[start].is_ascii_digit() {
            let digits_from = |from| end_of(from, |character| character.is_ascii_digit());
            position = digits_from(start);
            while text[position..].starts_with('.') && digits_from(position + 1) == position + 4 {
                position += 4;
            }
        } else {
            position =
                end_of(start, |c| c.is_ascii_alphabetic() || (!c.is_ascii() && (c.is_alphanumeric() || is_silent(c))));
        }
        Some(start..position)
    })
}

/// Each word's span, and its spelling as `term` wants it.
pub fn words(text: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let mut previous = "";
    spans(text).map(move |span| {
        let word = &text[span.clone()];
        let follows_article = ["do", "no", "ao", "o"].iter().any(|article| previous.eq_ignore_ascii_case(article));
        previous = word;
        (span, if follows_article && word.eq_ignore_ascii_case("para") { PARA } else { word })
    })
}

/// A word's stem, or `None` for a stop word.
pub fn term(word: &str) -> Option<String> {
    let mut folded = fold(word);
    if folded == "para" && !word.is_ascii() {
        return Some(PARA.into());
    }
    folded.retain(char::is_alphanumeric);
    if folded.is_empty() || STOP_WORDS.contains(&folded.as_str()) {
        return None;
    }
    if folded.bytes().all(|byte| byte.is_ascii_digit()) {
        folded.drain(..folded.find(|digit| digit != '0').unwrap_or(folded.len() - 1));
    }
    folded.truncate(folded.floor_char_boundary(LONGEST_TERM));
    Some(stem(folded))
}

fn stem(mut word: String) -> String {
    if word.len() <= 3 || ["pais", "mais"].contains(&word.as_str()) {
        return word;
    }
    for endings in [&PLURALS[..], &ACCENTED] {
        let fits = |(ending, _): &&(&str, &str)| word.len() >= ending.len() + 2 && word.ends_with(ending);
        if let Some((ending, replacement)) = endings.iter().find(fits) {
            word.replace_range(word.len() - ending.len().., replacement);
        }
    }
    fold(&Stemmer::create(Algorithm::Portuguese).stem(&word))
}

/// The spans of the words of `text` that have one of these terms.
pub fn highlights(text: &str, terms: &[String]) -> Vec<Range<usize>> {
    if terms.is_empty() {
        return Vec::new();
    }
    words(text).filter(|(_, word)| term(word).is_some_and(|term| terms.contains(&term))).map(|(span, _)| span).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn terms(text: &str) -> Vec<String> {
        words(text).filter_map(|(_, word)| term(word)).collect()
    }

    #[test]
    fn forms_of_a_word_share_a_term_with_or_without_accents() {
        let families = [
            "vacina vacinas vacinação VACINACAO vacinações vacinar",
            "eleição eleições ELEICOES",
            "animal animais",
            "lei leis",
            "arma armas",
            "mínimo mínimos mínimas",
            "civil civis",
            "pneu pneus",
            "hectare hectares",
            "juiz juízes",
            "imóvel imóveis",
            "criança crianças CRIANCA CRIANCAS",
            "cidadão cidadãos",
            "mulher mulheres",
            "idoso idosa idosos",
            "jovem jovens",
            "deficiência deficiências DEFICIENCIA",
            "saúde SAUDE sau\u{301}de saú\u{ad}de",
            "país países",
            "órgão órgãos",
            "mãe mães",
            "9.503 9503 09503",
        ];
        for family in families {
            let found = terms(family);
            assert_eq!(found, vec![found[0].clone(); family.split(' ').count()], "{family}");
        }
    }

    #[test]
    fn the_state_of_para_is_no_stop_word() {
        assert_eq!(terms("ESTADO DO PARA"), terms("estado, Pará"));
        assert_eq!(terms("verba para escolas").len(), 2);
    }

    #[test]
    fn highlights_lie_on_the_original_text() {
        let text = "Lei nº9.503: VACINAÇÃO já, e vacinas.";
        let marked: Vec<_> = highlights(text, &terms("vacina 9503")).into_iter().map(|span| &text[span]).collect();
        assert_eq!(marked, ["9.503", "VACINAÇÃO", "vacinas"]);
    }
}
