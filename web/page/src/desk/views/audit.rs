//! The model's precision on this batch, from a random sample that a person reviews.

use leptos::prelude::*;
use leptos::task::spawn_local;

use super::percent;
use super::review::Review;
use crate::desk::batch::{Batch, Facts};
use crate::language::{pick, say};

const ROWS_PER_DRAW: usize = 50;

/// Wilson's 95% interval.
fn interval(share: f64, trials: f64) -> [f64; 2] {
    const Z: f64 = 1.96;
    let spread = Z * (share * (1.0 - share) / trials + Z * Z / (4.0 * trials * trials)).sqrt();
    [-spread, spread].map(|side| ((share + Z * Z / (2.0 * trials) + side) / (1.0 + Z * Z / trials)).clamp(0.0, 1.0))
}

fn result(batch: &Batch) -> Option<String> {
    let (mut rows, mut kept, mut suggested) = (0, 0, 0);
    for &row in batch.facts.sample.iter().filter(|&&row| batch.state(row).was_looked_at()) {
        let (chosen, decision) = (batch.chosen_names(row), batch.decisions[row].as_ref()?);
        rows += 1;
        kept += chosen.iter().filter(|name| decision.subjects.contains(name)).count();
        suggested += chosen.len();
    }
    let (share, size) = (kept as f64 / Some(suggested).filter(|&count| count > 0)? as f64, batch.facts.sample.len());
    // A row's subjects are right or wrong together, so the rows count as the trials.
    let ([low, high], share) = (interval(share, f64::from(rows)).map(percent), percent(share));
    Some(if rows as usize == size {
        pick(
            format!(
                "Precisão: {share} (intervalo de 95%: {low} a {high}). Em {size} linhas sorteadas, você manteve {kept} dos {suggested} temas sugeridos."
            ),
            format!(
                "Precision: {share} (95% interval: {low} to {high}). In {size} rows drawn, you kept {kept} of the {suggested} subjects suggested."
            ),
        )
    } else {
        // The rows reviewed so far are mostly the least certain, and would give too low a figure.
        pick(
            format!("{rows} de {size} linhas sorteadas já revisadas. O resultado sai ao fim."),
            format!("{rows} of {size} rows drawn are reviewed. The result comes at the end."),
        )
    })
}

pub fn audit(review: Review) -> AnyView {
    let desk = review.desk;
    let draw = move |_| {
        let (facts, mut pool) = desk.peek(|batch| {
            let is_left =
                |&row: &usize| !batch.chosen_names(row).is_empty() && batch.facts.sample.binary_search(&row).is_err();
            (batch.facts.clone(), (0..batch.facts.rows).filter(is_left).collect::<Vec<_>>())
        });
        let count = ROWS_PER_DRAW.min(pool.len());
        let drawn: Vec<usize> =
            (0..count).map(|_| pool.swap_remove((js_sys::Math::random() * pool.len() as f64) as usize)).collect();
        review.focus();
        spawn_local(async move {
            let add = |facts: &mut Facts| {
                facts.sample.extend(&drawn);
                facts.sample.sort_unstable();
                facts.sample.dedup();
            };
            desk.change_facts(&facts, add).await;
        });
    };
    let explanation = say(
        "Revise uma amostra sorteada, sem pular linhas, para saber quanto o modelo acerta neste arquivo. O sorteio espera a classificação terminar.",
        "Review a random sample, skipping no row, to learn how often the model is right on this file. The draw waits until all rows are classified.",
    );
    view! {
        <div class="audit">
            <p class="note">{explanation}</p>
            <p role="status"><strong>{move || desk.batch.with(result)}</strong></p>
            <button type="button" disabled=move || desk.batch.with(|batch| batch.classified() < batch.facts.rows) on:click=draw>
                {move || if desk.batch.with(|batch| batch.facts.sample.is_empty()) { pick("Sortear 50 linhas", "Draw 50 rows") } else { pick("Sortear mais 50", "Draw 50 more") }}
            </button>
        </div>
    }
    .into_any()
}
