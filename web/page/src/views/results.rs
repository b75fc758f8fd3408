//! The ranked subjects.

use leptos::prelude::*;
use temario_protocol::Suggestion;

use super::draft::Draft;
use crate::engines::Engines;
use crate::language::{pick, say};

const SHOWN_AT_FIRST: usize = 5;

#[component]
pub fn Results(engines: Engines, draft: Draft) -> impl IntoView {
    let suggestions = draft.suggestions;
    let shows_all = RwSignal::new(false);
    let total = Memo::new(move |_| suggestions.with(Vec::len));
    let chosen = Memo::new(move |_| {
        suggestions.with(|all| all.iter().filter(|s| s.chosen).map(|s| s.subject.clone()).collect::<Vec<_>>())
    });
    let rows = move || {
        let shown = if shows_all.get() { usize::MAX } else { SHOWN_AT_FIRST.max(chosen.with(Vec::len)) };
        suggestions.with(|all| all.iter().take(shown).cloned().map(row).collect_view())
    };
    let toggle = move || {
        if shows_all.get() { pick("Ver menos", "Show fewer") } else { pick("Ver todos os temas", "Show all subjects") }
    };
    let is_waiting_for_text = move || total.get() == 0 && engines.in_use().is_some();
    view! {
        <p class="empty" hidden=move || !is_waiting_for_text()>
            {move || if draft.is_busy.get() { pick("Calculando…", "Working…") } else { pick("Os temas aparecem aqui enquanto você escreve.", "Subjects appear here as you type.") }}
        </p>
        <p class="spoken" role="status">{move || chosen.get().join("; ")}</p>
        <div hidden=move || total.get() == 0>
            <ol class="subjects" aria-busy=move || draft.is_busy.get().to_string()>{rows}</ol>
            <button type="button" class="quiet" hidden=move || total.get() <= SHOWN_AT_FIRST on:click=move |_| shows_all.update(|all| *all = !*all)>{toggle}</button>
            <p class="note">
                {say(
                    "Estimativa automática, não uma classificação oficial. A porcentagem é a confiança do modelo em cada tema.",
                    "An automatic estimate, not an official classification. The percentage is the model's confidence in each subject.",
                )}
            </p>
        </div>
    }
}

fn row(Suggestion { subject, probability, chosen }: Suggestion) -> impl IntoView {
    // A model is never certain, so rounding must not say it is.
    let percent = match (100.0 * probability).round() as u32 {
        0 => "<1%".into(),
        100 => ">99%".into(),
        percent => format!("{percent}%"),
    };
    // Not `say`: the language would keep a trace of every row that ever subscribed to it.
    let badge = pick("estimado", "estimated");
    view! {
        <li class:chosen=chosen data-probability=probability.to_string()>
            <span class="subject" lang="pt-BR">{subject}</span>
            <span class="badge" hidden=!chosen>{badge}</span>
            <span class="percent">{percent}</span>
            <span class="bar" aria-hidden="true"><span style:width=format!("{:.1}%", 100.0 * probability) /></span>
        </li>
    }
}
