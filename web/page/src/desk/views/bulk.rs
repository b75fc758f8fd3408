//! Accepting all the rows above a level of confidence.

use leptos::prelude::*;

use super::percent;
use super::review::Review;
use crate::language::{pick, say, whole};

const LEVELS: [u8; 8] = [99, 98, 95, 90, 80, 70, 60, 50];

pub fn bulk(review: Review) -> AnyView {
    let (desk, level) = (review.desk, RwSignal::new(90));
    let rows = Memo::new(move |_| desk.batch.with(|batch| batch.above(level.get()).len()));
    let measured = |[right, all]: [usize; 2]| {
        (all > 0).then(|| {
            pick(
                format!("{} de {} temas", percent(right as f64 / all as f64), whole(all)),
                format!("{} of {} subjects", percent(right as f64 / all as f64), whole(all)),
            )
        })
    };
    let in_validation = move || {
        let counts = desk.batch.with(|batch| batch.facts.precision_by_level.get(&level.get()).copied());
        counts.and_then(measured).unwrap_or(pick("não medida", "not measured").into())
    };
    let in_file = move || {
        let counts = desk.batch.with(|batch| {
            let labelled = batch.estimates.iter().flatten().filter(|one| {
                !one.given.is_empty() && one.confidence().is_some_and(|own| 100.0 * own >= level.get().into())
            });
            labelled.fold([0, 0], |[right, all], one| {
                [
                    right + one.chosen.iter().filter(|subject| one.given.contains(subject)).count(),
                    all + one.chosen.len(),
                ]
            })
        });
        measured(counts).map(|text| view! { <br />{pick("Contra os temas do arquivo: ", "Against the file's subjects: ")}<strong>{text}</strong> })
    };
    let option =
        |own: u8| view! { <option value=own selected=own == level.get_untracked()>{format!("{own}%")}</option> };
    view! {
        <section class="card bulk">
            <h2>{say("Aceitar em lote", "Accept in bulk")}</h2>
            <label>
                {say("Confiança mínima ", "Least confidence ")}
                <select name="nivel" on:change=move |event| level.set(event_target_value(&event).parse().unwrap_or(90))>{LEVELS.map(option)}</select>
            </label>
            <p class="note">{say("Precisão nesse nível, na validação do modelo: ", "Precision at that level, in the model's validation: ")}<strong>{in_validation}</strong>{in_file}</p>
            <button type="button" disabled=move || rows.get() == 0 on:click=move |_| review.accept_in_bulk(level.get_untracked())>
                {move || pick(format!("Aceitar {} linhas", whole(rows.get())), format!("Accept {} rows", whole(rows.get())))}
            </button>
        </section>
    }
    .into_any()
}
