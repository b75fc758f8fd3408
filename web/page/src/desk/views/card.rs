//! The row under review, and the keys that decide it.

use leptos::html::Input;
use leptos::prelude::*;
use serde::Deserialize;
use serde_json::Value;
use temario_protocol::tables::Row;
use temario_search::format::catalogue::Source;
use temario_search::record::Record;
use temario_text::{fold, key, tidy};
use web_sys::{Element, KeyboardEvent};

use super::review::{Queue, Review};
use crate::data::{fetched, has_bills, library};
use crate::desk::batch::parse;
use crate::language::{pick, say, whole};
use crate::route;
use crate::views::{confidence, reason_for, subject_tags, why, why_button};

const PRECEDENTS: usize = 3;
const MATCHES: usize = 6;

#[derive(Default, Deserialize)]
struct Original {
    cells: Vec<(String, Value)>,
}

pub fn card(review: Review) -> AnyView {
    let adding = NodeRef::<Input>::new();
    let press = move |event: KeyboardEvent| {
        let target = event_target::<Element>(&event);
        let is = |selector| target.matches(selector) == Ok(true);
        let is_undo = event.key() == "z" && !event.alt_key();
        if is("input:not([type=checkbox])")
            || event.repeat()
            || (!is_undo && (event.ctrl_key() || event.meta_key() || event.alt_key()))
        {
            return;
        }
        match event.key().to_lowercase().as_str() {
            "enter" if !is("button, a, summary") => review.accept(),
            "0" => review.decide(Vec::new()),
            "p" | "arrowright" => review.skip(),
            "z" => review.undo(),
            "a" | "/" => _ = adding.get_untracked().map(|input| input.focus()),
            "e" | "?" => explain_next(review),
            other => match other.parse::<usize>() {
                Ok(number) => review.toggle(number - 1),
                Err(_) => return,
            },
        }
        event.prevent_default();
    };
    let button = |class: &'static str, label: AnyView, key: &'static str, act: fn(Review)| {
        view! { <button type="button" class=class aria-keyshortcuts=key on:click=move |_| act(review)>{label}" "<kbd aria-hidden="true">{key}</kbd></button> }
    };
    let has_ticks = move || review.options.with(|options| options.iter().any(|(_, is_ticked)| *is_ticked));
    let accept =
        move || if has_ticks() { pick("Aceitar", "Accept") } else { pick("Confirmar sem tema", "Confirm no subject") };
    let query = Signal::derive(move || review.shown.with(|shown| shown.as_ref().map(|(_, row)| row.query.clone())));
    let is_empty = move || review.shown.with(Option::is_none);
    view! {
        <section class="card review" tabindex="0" node_ref=review.card aria-label=say("Linha em revisão", "Row under review") on:keydown=press
            aria-busy=move || review.is_busy().to_string() data-row=move || review.shown.with(|shown| shown.as_ref().map(|(row, _)| *row))>
            <div aria-live="polite">{move || review.shown.get().map_or_else(|| nothing_left(review), |(index, row)| text(review, index, &row))}</div>
            <div hidden=is_empty>
                {options(review)}
                {why(review.explained, query)}
                {add_subject(review, adding)}
            </div>
            <p class="actions">
                <span class="deciding" hidden=is_empty>
                    {button("primary", accept.into_any(), "Enter", Review::accept)}
                    {button("", say("Sem tema", "No subject").into_any(), "0", |review| review.decide(Vec::new()))}
                    {button("", say("Pular", "Skip").into_any(), "P", Review::skip)}
                </span>
                <span hidden=move || review.history.with(Vec::is_empty)>{button("", say("Desfazer", "Undo").into_any(), "Z", Review::undo)}</span>
            </p>
            <p class="note keys" hidden=is_empty>{say("1 a 9 marcam e desmarcam · A acrescenta um tema · E explica", "1 to 9 tick and untick · A adds a subject · E explains")}</p>
            <p class="note" role="status">{review.message}</p>
            {move || review.shown.get().map(|(_, row)| view! { {other_columns(review, &row)}{has_bills().then(|| precedents(&row))} })}
        </section>
        {go_to(review)}
    }
    .into_any()
}

/// Each press goes on to the next subject, and after the last it closes.
fn explain_next(review: Review) {
    let options = review.options.get_untracked();
    let current = review.explained.get_untracked().and_then(|name| options.iter().position(|(own, _)| *own == name));
    review.explained.set(options.get(current.map_or(0, |index| index + 1)).map(|(name, _)| name.clone()));
}

fn nothing_left(review: Review) -> AnyView {
    let (is_classified, lacks_sample) =
        review.desk.batch.with(|batch| (batch.classified() == batch.facts.rows, batch.facts.sample.is_empty()));
    let text = match review.queue.get() {
        Queue::Audit if lacks_sample => pick("Sorteie uma amostra para começar.", "Draw a sample to begin."),
        _ if is_classified => pick("Nada mais nesta fila.", "Nothing more in this queue."),
        _ => pick("Esperando o modelo classificar mais linhas…", "Waiting for the model to classify more rows…"),
    };
    let skipped = review.skipped.with(|skipped| skipped.len());
    view! {
        <p class="empty">{text}</p>
        <button type="button" hidden=skipped == 0 on:click=move |_| review.revisit_skipped()>{format!("{} ({skipped})", pick("Rever as puladas", "See the skipped rows"))}</button>
    }
    .into_any()
}

fn text(review: Review, index: usize, row: &Row) -> AnyView {
    let (rows, silence, is_decided) = review.desk.peek(|batch| {
        (
            batch.facts.rows,
            batch.estimates[index].as_ref().and_then(|one| one.silence),
            batch.decisions[index].is_some(),
        )
    });
    let remarks = [
        silence.map(reason_for),
        row.is_overlong.then(|| {
            pick(
                "Uma célula é longa demais: o modelo lê só o começo, e o XLSX guarda só 32.767 caracteres.",
                "A cell is too long: the model reads only its start, and XLSX keeps only 32,767 characters.",
            )
        }),
        row.has_unclear_year.then(|| {
            pick(
                "O ano desta linha não pôde ser lido, e foi ignorado.",
                "This row's year could not be read, and was ignored.",
            )
        }),
        is_decided.then(|| {
            pick("Esta linha já tem uma decisão, marcada abaixo.", "This row already has a decision, ticked below.")
        }),
    ];
    let context = [
        format!("Item {} {} {}", whole(index + 1), pick("de", "of"), whole(rows)),
        row.query.kind.clone(),
        row.query.year.map(|year| year.to_string()).unwrap_or_default(),
    ];
    view! {
        <p class="facts note">{context.map(|part| view! { <span>{part}</span> })}</p>
        <p class="summary" lang="pt-BR">{row.query.summary.clone()}</p>
        {remarks.into_iter().flatten().map(|remark| view! { <p class="notice">{remark}</p> }).collect_view()}
    }
    .into_any()
}

fn options(review: Review) -> AnyView {
    let names = Memo::new(move |_| {
        review.options.with(|options| options.iter().map(|(name, _)| name.clone()).collect::<Vec<_>>())
    });
    let list = move || {
        let (row, contents) = review.shown.get()?;
        let option = |(index, name): (usize, String)| {
            let probability = review.desk.peek(|batch| batch.probability(row, &name));
            let is_given = contents.subjects.iter().any(|given| key(given) == key(&name));
            let is_ticked =
                move || review.options.with(|options| options.get(index).is_some_and(|(_, is_ticked)| *is_ticked));
            view! {
                <li>
                    <label class="check">
                        <kbd aria-hidden="true" class:absent={index >= 9}>{index + 1}</kbd>
                        <input type="checkbox" prop:checked=is_ticked on:change=move |_| review.toggle(index) />
                        <span class="subject" lang="pt-BR">{name.clone()}</span>
                        <span class="badge" hidden=!is_given>{pick("no arquivo", "in the file")}</span>
                        <small>{probability.map(confidence)}</small>
                    </label>
                    {probability.map(|_| why_button(review.explained, name))}
                </li>
            }
        };
        Some(names.get().into_iter().enumerate().map(option).collect_view())
    };
    view! { <ul class="options" aria-label=say("Temas sugeridos, com a confiança do modelo", "Suggested subjects, with the model's confidence")>{list}</ul> }.into_any()
}

fn add_subject(review: Review, input: NodeRef<Input>) -> AnyView {
    let typed = RwSignal::new(String::new());
    let matches = Memo::new(move |_| {
        // These two separate subjects in a file.
        let name = tidy(&typed.get().replace([';', '|'], ","));
        let wanted = fold(&name);
        let mut known = review.desk.peek(|batch| batch.facts.subjects.clone());
        review.desk.peek(|batch| {
            let reviewed = batch.decisions.iter().flatten().filter(|decision| decision.state.was_looked_at());
            reviewed
                .flat_map(|decision| &decision.subjects)
                .for_each(|created| known.extend((!known.contains(created)).then(|| created.clone())));
        });
        known.retain(|subject| !wanted.is_empty() && wanted.split(' ').all(|word| fold(subject).contains(word)));
        known.sort_unstable_by_key(|subject| (fold(subject).find(&wanted).unwrap_or(usize::MAX), subject.len()));
        known.truncate(MATCHES);
        (known, name)
    });
    let add = move |name: String| {
        typed.set(String::new());
        review.add(name);
    };
    let press = move |event: KeyboardEvent| match event.key().as_str() {
        "Enter" => {
            let (known, typed) = matches.get_untracked();
            known.into_iter().chain([typed]).take(1).filter(|name| !name.is_empty()).for_each(add);
        }
        "Escape" => {
            typed.set(String::new());
            review.focus();
        }
        _ => {}
    };
    let offers = move || {
        let (known, name) = matches.get();
        let is_new = !name.is_empty() && known.iter().all(|subject| key(subject) != key(&name));
        let new = is_new.then(|| (format!("{} “{name}”", pick("Criar o tema", "Create the subject")), name));
        let offer = |(label, name): (String, String)| view! { <button type="button" on:click=move |_| add(name.clone())>{label}</button> };
        known.into_iter().map(|subject| (subject.clone(), subject)).chain(new).map(offer).collect_view()
    };
    view! {
        <input type="text" class="add" name="tema" node_ref=input autocomplete="off" spellcheck="false" bind:value=typed on:keydown=press
            placeholder=say("Acrescentar outro tema…", "Add another subject…") aria-label=say("Acrescentar outro tema; Enter pega o primeiro", "Add another subject; Enter takes the first") />
        <div class="examples offers" aria-live="polite">{offers}</div>
    }
    .into_any()
}

fn other_columns(review: Review, row: &Row) -> AnyView {
    let text_column = review.desk.peek(|batch| batch.facts.text_column.clone());
    let shown = |(name, value): (String, Value)| {
        let text = value.as_str().map_or_else(
            || if value.is_null() { String::new() } else { value.to_string() },
            |text| text.chars().take(1000).collect(),
        );
        (name != text_column && !text.trim().is_empty() && text != row.query.summary).then_some((name, text))
    };
    let cells: Vec<(String, String)> =
        parse::<Original>(row.original.get()).unwrap_or_default().cells.into_iter().filter_map(shown).collect();
    let is_link = |text: &str| text.starts_with("https://") || text.starts_with("http://");
    let link = |address: String, label: String| view! { <a href=address target="_blank" rel="noopener noreferrer">{label}</a> };
    let full_text = ["teor", "link", "url"]
        .iter()
        .find_map(|part| cells.iter().find(|(name, text)| key(name).contains(part) && is_link(text)));
    let full_text = full_text.map(|(_, address)| view! { <p>{link(address.clone(), pick("Abrir o inteiro teor ↗", "Open the full text ↗").into())}</p> });
    let cell = |(name, text): &(String, String)| view! { <dt>{name.clone()}</dt><dd>{if is_link(text) { link(text.clone(), text.clone()).into_any() } else { text.clone().into_any() }}</dd> };
    view! {
        {full_text}
        <details class="details" hidden=cells.is_empty() open={cells.len() <= 6}>
            <summary>{pick("Outras colunas", "Other columns")}</summary>
            <dl>{cells.iter().map(cell).collect_view()}</dl>
        </details>
    }
    .into_any()
}

/// At the desk the store answers only from what is saved.
fn precedents(row: &Row) -> AnyView {
    let bill = Record { summary: row.query.summary.clone(), keywords: row.query.keywords.clone(), ..Record::default() };
    let found = fetched(move || {
        let bill = bill.clone();
        async move {
            let library = library().await?;
            Ok((library.bills(&library.precedents(&bill, PRECEDENTS).await?).await?, library.catalogue.source))
        }
    });
    let list = move || {
        let (bills, source) = found.get()?.unwrap_or_default();
        let example = (source == Source::Examples).then(|| pick(" (exemplo)", " (example)"));
        let item = |bill: &Record| view! { <li><p><strong>{bill.name()}{example}</strong>" "<span lang="pt-BR">{bill.summary.chars().take(300).collect::<String>()}</span></p>{subject_tags(&bill.subjects, false)}</li> };
        let advice = bills.is_empty().then(|| view! {
            <p class="note">{pick("Nenhum entre as proposições ", "None among the bills ")}<a href=format!("./{}", route::DATA)>{pick("salvas neste aparelho", "saved on this device")}</a>"."</p>
        });
        Some(view! { <ul class="bills precedents">{bills.iter().map(item).collect_view()}</ul>{advice} })
    };
    view! { <h2>{pick("Precedentes com tema oficial", "Precedents with official subjects")}</h2>{list} }.into_any()
}

fn go_to(review: Review) -> AnyView {
    let (typed, rows) = (RwSignal::new(String::new()), review.desk.peek(|batch| batch.facts.rows));
    let submit = move |event: leptos::ev::SubmitEvent| {
        event.prevent_default();
        typed.get_untracked().parse::<usize>().into_iter().for_each(|number| review.go_to(number.clamp(1, rows) - 1));
    };
    view! {
        <form class="go-to" on:submit=submit>
            <label>{say("Ir ao item", "Go to item")}<input type="number" name="item" min="1" max=rows required bind:value=typed /></label>
            <button type="submit">{say("Ir", "Go")}</button>
        </form>
    }
    .into_any()
}
