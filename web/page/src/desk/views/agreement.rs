//! The file's own subjects beside the model's: the rows it most doubts, and agreement by subject.

use leptos::prelude::*;

use super::review::{Queue, Review, waiting};
use crate::desk::batch::Batch;
use crate::language::{pick, whole};

const DOUBTS_LISTED: usize = 10;

pub fn agreement(review: Review) -> AnyView {
    // Memos, so that the lists are not drawn again for each chunk that changes nothing in them.
    let doubts = Memo::new(move |_| review.desk.batch.with(doubts));
    let counts = Memo::new(move |_| review.desk.batch.with(counts));
    let doubt = move |(row, given, chosen): (usize, String, String)| {
        view! { <tr><th scope="row"><button type="button" class="quiet" on:click=move |_| review.go_to(row)>{format!("Item {}", whole(row + 1))}</button></th><td>{given}</td><td>{chosen}</td></tr> }
    };
    let subject = |(name, [both, file, model]): (String, [usize; 3])| {
        let share = format!("{:.0}%", 100.0 * both as f64 / (both + file + model) as f64);
        view! {
            <tr>
                <th scope="row"><span lang="pt-BR">{name}</span><span class="stack track" aria-hidden="true"><i class="official" style:width=share.clone() /></span></th>
                <td>{share.clone()}</td><td>{whole(file)}</td><td>{whole(model)}</td>
            </tr>
        }
    };
    let heading = |labels: &[(&'static str, &'static str)]| {
        labels
            .iter()
            .map(|&(portuguese, english)| view! { <th scope="col">{pick(portuguese, english)}</th> })
            .collect_view()
    };
    let tables = move || {
        view! {
            <h2>{pick("Onde o modelo mais duvida do arquivo", "Where the model most doubts the file")}</h2>
            <table class="doubts">
                <thead><tr>{heading(&[("Linha", "Row"), ("No arquivo", "In the file"), ("Estimado", "Estimated")])}</tr></thead>
                <tbody lang="pt-BR">{move || doubts.get().into_iter().map(doubt).collect_view()}</tbody>
            </table>
            <h2>{pick("Concordância por tema", "Agreement by subject")}</h2>
            <p class="note">{pick("Das linhas em que o arquivo ou o modelo dá o tema, a parte em que os dois o dão. Temas que o modelo não conhece ficam de fora.", "Of the rows where the file or the model gives the subject, the share where both do. Subjects that the model lacks are left out.")}</p>
            <table class="agreement">
                <thead><tr>{heading(&[("Tema", "Subject"), ("Ambos", "Both"), ("Só o arquivo", "File only"), ("Só o modelo", "Model only")])}</tr></thead>
                <tbody>{move || counts.get().into_iter().map(subject).collect_view()}</tbody>
            </table>
        }
    };
    tables.into_any()
}

fn doubts(batch: &Batch) -> Vec<(usize, String, String)> {
    let mut rows: Vec<(usize, f32)> = waiting(batch, Queue::Doubts).collect();
    rows.sort_unstable_by(|a, b| a.1.total_cmp(&b.1).then(a.0.cmp(&b.0)));
    let names = |subjects: &[usize]| {
        subjects.iter().map(|&subject| batch.facts.subjects[subject].as_str()).collect::<Vec<_>>().join("; ")
    };
    rows.into_iter()
        .take(DOUBTS_LISTED)
        .filter_map(|(row, _)| batch.estimates[row].as_ref().map(|one| (row, names(&one.given), names(&one.chosen))))
        .collect()
}

/// For each subject that some row has, least agreement first: given by both, by the file alone, and by the model alone.
fn counts(batch: &Batch) -> Vec<(String, [usize; 3])> {
    let mut counts: Vec<_> = batch.facts.subjects.iter().map(|name| (name.clone(), [0; 3])).collect();
    for estimate in batch.estimates.iter().flatten().filter(|estimate| !estimate.given.is_empty()) {
        estimate
            .given
            .iter()
            .for_each(|subject| counts[*subject].1[usize::from(!estimate.chosen.contains(subject))] += 1);
        estimate
            .chosen
            .iter()
            .filter(|subject| !estimate.given.contains(subject))
            .for_each(|&subject| counts[subject].1[2] += 1);
    }
    counts.retain(|(_, counts)| *counts != [0; 3]);
    counts.sort_unstable_by_key(|(_, counts)| 1000 * counts[0] / counts.iter().sum::<usize>());
    counts
}
