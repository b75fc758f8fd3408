//! An open batch: how far it has come, and the tools for it.

use leptos::prelude::*;
use temario_protocol::tables::State;

use super::review::{Queue, Review};
use super::{agreement, alert, audit, bulk, card, export};
use crate::desk::Desk;
use crate::desk::classifying::Run;
use crate::language::{pick, say, whole};
use crate::measure::performance;
use crate::views::ModelStatus;

pub fn work(desk: Desk) -> AnyView {
    let review = Review::new(desk);
    let tally = move || {
        let count = |state| {
            whole(desk.batch.with(|batch| (0..batch.facts.rows).filter(|&row| batch.state(row) == state).count()))
        };
        let [reviewed, none, bulk, untouched] = State::ALL.map(count);
        pick(
            format!("Revisadas: {reviewed} · sem tema: {none} · aceitas em lote: {bulk} · por revisar: {untouched}"),
            format!("Reviewed: {reviewed} · no subject: {none} · accepted in bulk: {bulk} · to review: {untouched}"),
        )
    };
    let has_given = Memo::new(move |_| {
        desk.batch.with(|batch| batch.estimates.iter().flatten().any(|estimate| !estimate.given.is_empty()))
    });
    let tab = move |queue: Queue, label| {
        let is_hidden = move || queue == Queue::Doubts && !has_given.get();
        view! { <button type="button" hidden=is_hidden aria-pressed=move || (review.queue.get() == queue).to_string() on:click=move |_| review.choose_queue(queue)>{label}</button> }
    };
    view! {
        <p class="kind"><a href="#">{say("← Mesa de revisão", "← Review desk")}</a></p>
        <h1 class="file-name">{desk.peek(|batch| batch.facts.name.clone())}</h1>
        <p class="note tally">{tally}</p>
        {progress(desk)}
        <div class="desk">
            <div>
                <div class="queues" role="group" aria-label=say("O que revisar", "What to review")>
                    {tab(Queue::Uncertain, say("Mais incertas", "Least certain"))}
                    {tab(Queue::Doubts, say("Divergências", "Disagreements"))}
                    {tab(Queue::Audit, say("Auditoria", "Audit"))}
                </div>
                {move || (review.queue.get() == Queue::Audit).then(|| untrack(|| audit::audit(review)))}
                {card::card(review)}
                {move || (review.queue.get() == Queue::Doubts).then(|| untrack(|| agreement::agreement(review)))}
            </div>
            <div class="tools">{bulk::bulk(review)}{export::export(desk)}</div>
        </div>
    }
    .into_any()
}

fn progress(desk: Desk) -> AnyView {
    let classifying = desk.classifying;
    let counts = Memo::new(move |_| desk.batch.with(|batch| (batch.classified(), batch.facts.rows)));
    let is_running = move || matches!(classifying.run.get(), Run::Running(..));
    let text = move || {
        let (done, total) = counts.get();
        let left = match classifying.run.get() {
            Run::Running(since, before) if done > before => {
                let seconds = ((performance().now() - since) / 1000.0 * (total - done) as f64 / (done - before) as f64)
                    .ceil() as usize;
                let time = if seconds < 100 { format!("{seconds} s") } else { format!("{} min", seconds.div_ceil(60)) };
                pick(format!(" · faltam {time}"), format!(" · {time} left"))
            }
            _ => String::new(),
        };
        pick(
            format!("Classificadas {} de {}{left}", whole(done), whole(total)),
            format!("{} of {} classified{left}", whole(done), whole(total)),
        )
    };
    let toggle = move |_| if is_running() { classifying.stop(Run::Cancelled) } else { classifying.start(desk) };
    let has_other_model = Memo::new(move |_| {
        desk.engines.loaded().is_some_and(|model| desk.peek(|batch| model.subjects != batch.facts.subjects))
    });
    let other_model = say(
        "Este lote foi aberto com um modelo de outros temas. Para classificar o que falta ou ver explicações, abra aquele modelo na mesa.",
        "This batch was opened with a model of other subjects. To classify the rest or see explanations, open that model at the desk.",
    );
    view! {
        <div class="classifying" hidden=move || counts.with(|(done, total)| done == total)>
            <label>{text}<progress max=move || counts.get().1 value=move || counts.get().0 /></label>
            <button type="button" on:click=toggle>{move || if is_running() { pick("Cancelar", "Cancel") } else { pick("Continuar", "Resume") }}</button>
        </div>
        <ModelStatus engines=desk.engines />
        <p class="notice" hidden=move || !has_other_model.get()>{other_model}</p>
        {move || if let Run::Failed(cause) = classifying.run.get() { Some(alert(pick("A classificação parou. Recarregue a página para continuar.", "Classifying stopped. Reload the page to go on.").into(), cause)) } else { None }}
    }
    .into_any()
}
