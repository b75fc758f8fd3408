//! A text with the words for and against each subject.

use maud::{Markup, html};
use temario_shared::bill::Bill;
use temario_shared::explain::{Field, Word};

use super::{page, percent, section};
use crate::commands::explain::Explanation;

pub fn explanation(bill: &Bill, explanations: &[Explanation]) -> Markup {
    let figures: Vec<_> =
        explanations.iter().map(|one| (one.subject, format!("{}%", percent(one.probability.into())))).collect();
    let legend = "Green words speak for the subject, and red, underlined ones against it. The number is what a word adds to the logit.";
    let body = html! { @for one in explanations { (section(one.subject, legend, marked(bill, &one.words))) } };
    page("Why these subjects?", "The model's estimates, which are not official subjects.", &figures, body)
}

fn marked(bill: &Bill, words: &[Word]) -> Markup {
    let largest = words.iter().fold(f32::MIN_POSITIVE, |largest, word| largest.max(word.score.abs()));
    html! {
        @for field in Field::ALL {
            p lang="pt-BR" style="line-height: 2.2" {
                @for word in words.iter().filter(|word| word.field == field) {
                    @let (strength, colour) = (word.score.abs() / largest, if word.score > 0.0 { "20 160 110" } else { "220 70 40" });
                    @if strength < 0.1 { (word.text(bill)) } @else {
                        span style={ "padding: 0.15em; background: rgb(" (colour) " / " (format!("{:.2}", 0.55 * strength)) ")" } {
                            @if word.score > 0.0 { (word.text(bill)) } @else { u { (word.text(bill)) } }
                            sup { (format!("{:+.1}", word.score)) }
                        }
                    }
                    " "
                }
            }
        }
    }
}
