//! Taking the work out of the browser.

use leptos::prelude::*;
use leptos::task::spawn_local;
use temario_protocol::tables::{Format, Refusal};

use super::progress_bar;
use crate::desk::{DECIDING, Desk, files};
use crate::engines::worker::describe;
use crate::language::{pick, say, whole};
use crate::views::save;

/// With no `format` it writes the whole batch.
async fn write(desk: Desk, format: Option<Format>, progress: RwSignal<Option<(usize, usize)>>) -> Result<(), Refusal> {
    // Taken at once, so that the file is of one moment even if the clerk goes on.
    let (facts, turn) = (desk.peek(|batch| batch.facts.clone()), DECIDING.lock().await);
    let started = js_sys::Date::now();
    let verdicts = desk
        .peek(|batch| (batch.facts.id == facts.id).then(|| (0..facts.rows).map(|row| batch.verdict(row)).collect()));
    drop(turn);
    let parts = match (format, verdicts) {
        (_, None) => return Ok(()),
        (Some(format), Some(verdicts)) => {
            files::export(&facts, format, verdicts, |done, total| _ = progress.try_set(Some((done, total)))).await?
        }
        (None, _) => files::pack(&facts).await.map_err(Refusal::Other)?,
    };
    let stem = facts.name.rsplit_once('.').map_or(facts.name.as_str(), |(stem, _)| stem);
    let extension = match format {
        Some(Format::Xlsx) => "xlsx",
        Some(Format::Csv) => "csv",
        Some(Format::JsonLines) => "jsonl",
        None => "lote",
    };
    save(&parts, &format!("{stem}-temas.{extension}"), "application/octet-stream")
        .map_err(|error| Refusal::Other(describe(error)))?;
    desk.change_facts(&facts, |facts| facts.exported_at = started).await;
    Ok(())
}

pub fn export(desk: Desk) -> AnyView {
    let progress = RwSignal::new(None);
    let button = move |format: Option<Format>, label: AnyView| {
        let start = move |_| {
            if progress.get_untracked().is_none() {
                progress.set(Some((0, 0)));
                spawn_local(async move {
                    desk.report(write(desk, format, progress).await);
                    progress.try_set(None);
                });
            }
        };
        view! { <button type="button" class:primary=format == Some(Format::Xlsx) on:click=start>{label}</button> }
    };
    let state = move || match desk.batch.with(|batch| (batch.unexported(), batch.facts.rows - batch.classified())) {
        (_, left @ 1..) => pick(
            format!("{} linhas ainda não foram classificadas, e sairiam sem tema.", whole(left)),
            format!("{} rows are not classified yet, and would have no subjects.", whole(left)),
        ),
        (0, _) => pick("Nenhuma decisão por exportar.", "No decision is waiting to be exported.").into(),
        (count, _) => format!("{} {}", pick("Decisões por exportar:", "Decisions to export:"), whole(count)),
    };
    view! {
        <section class="card export">
            <h2>{say("Exportar", "Export")}</h2>
            <p class="note">{state}</p>
            <p class="actions">
                {button(Some(Format::Xlsx), "XLSX".into_any())}{button(Some(Format::Csv), "CSV".into_any())}{button(Some(Format::JsonLines), "JSONL".into_any())}
            </p>
            {progress_bar(progress)}
            <p class="note">{say("Para continuar em outro computador:", "To go on at another computer:")}</p>
            {button(None, say("Salvar o lote", "Save the batch").into_any())}
        </section>
    }
    .into_any()
}
