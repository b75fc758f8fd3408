//! The desk's two screens: choosing a file or a batch, and working on one.

mod agreement;
mod audit;
mod bulk;
mod card;
mod export;
mod opening;
mod review;
mod work;

use leptos::prelude::*;
use temario_protocol::tables::{MOST_FILE_BYTES, MOST_ROWS, Refusal};

use super::Desk;
use super::database::TROUBLE;
use crate::language::{pick, whole};
use crate::views::{frame, set_title};

#[component]
pub fn DeskApp() -> impl IntoView {
    let desk = Desk::start();
    let (main, id) =
        (NodeRef::<leptos::html::Main>::new(), Memo::new(move |_| desk.batch.with(|batch| batch.facts.id.clone())));
    // Not the file's name, which the browser's history would keep after the batch is deleted.
    set_title(|| pick("Mesa de revisão", "Review desk").into());
    Effect::new(move |is_later: Option<()>| {
        _ = (id.track(), is_later.and(main.get_untracked()).map(|main| main.focus()))
    });
    let trouble = || {
        let text = pick(
            "O navegador não está guardando o seu trabalho: falta espaço, ou ele não permite. Você pode continuar, mas exporte antes de fechar esta aba.",
            "The browser is not saving your work: it is out of space, or does not allow it. You can go on, but export before you close this tab.",
        );
        TROUBLE.get().map(|cause| alert(text.into(), cause))
    };
    let contents = view! {
        <div class="alerts">{trouble}{move || desk.problem.get().map(refusal)}</div>
        {move || if id.with(String::is_empty) { untrack(|| opening::opening(desk)) } else { untrack(|| work::work(desk)) }}
    };
    frame(main, Signal::stored(None), contents.into_any())
}

fn alert(text: String, cause: String) -> AnyView {
    view! { <div class="notice problem" role="alert"><p>{text}</p><p class="note" lang="en">{cause}</p></div> }
        .into_any()
}

fn refusal(refusal: Refusal) -> AnyView {
    let (rows, megabytes) = (whole(MOST_ROWS), MOST_FILE_BYTES >> 20);
    let text = match &refusal {
        Refusal::Empty => pick("O arquivo não tem nenhuma linha.", "The file has no rows.").into(),
        Refusal::Password => pick(
            "A planilha tem senha. Salve uma cópia sem senha e tente de novo.",
            "The workbook has a password. Save a copy without one and try again.",
        )
        .into(),
        Refusal::Pdf => pick(
            "Isto é um PDF, não uma planilha. Peça a planilha de onde ele saiu, ou cole os textos.",
            "This is a PDF, not a spreadsheet. Ask for the one it was made from, or paste the texts.",
        )
        .into(),
        Refusal::TooLarge => pick(
            format!("O arquivo passa do limite de {megabytes} MB. Divida-o em partes."),
            format!("The file is over the limit of {megabytes} MB. Split it."),
        ),
        Refusal::TooManyRows => pick(
            format!("O arquivo passa do limite de {rows} linhas. Divida-o em partes."),
            format!("The file is over the limit of {rows} rows. Split it."),
        ),
        Refusal::Unpacks => pick(
            "Descompactado, o arquivo é grande demais. Divida-o em partes.",
            "Unpacked, the file is too large. Split it.",
        )
        .into(),
        Refusal::Other(_) => {
            pick("Não deu certo, e nada foi perdido. A causa:", "That failed, and nothing was lost. The cause:").into()
        }
    };
    alert(text, if let Refusal::Other(cause) = refusal { cause } else { String::new() })
}

/// A bar for work that takes a while.
fn progress_bar(progress: RwSignal<Option<(usize, usize)>>) -> AnyView {
    let bar = move || {
        progress.get().map(|(done, total)| view! { <progress aria-label=pick("Andamento", "Progress") max=total.max(1) value=(total > 0).then_some(done) /> })
    };
    bar.into_any()
}

fn percent(share: f64) -> String {
    format!("{}%", crate::language::decimal((1000.0 * share).floor() / 10.0, 1))
}
