//! What the page does, and the model's card.

use leptos::prelude::*;
use temario_protocol::Loaded;

use super::status::ModelStatus;
use crate::engines::Engines;
use crate::language::{decimal, say, whole};

#[component]
pub fn About(engines: Engines) -> impl IntoView {
    view! {
        <article>
            <h1>{say("Sobre o Temário", "About Temário")}</h1>
            <p class="lead">
                {say(
                    "Uma proposição sem tema é difícil de achar. O Temário lê a ementa e estima os temas, com um modelo que aprendeu de proposições já classificadas.",
                    "A bill with no subject is hard to find. Temário reads its summary and estimates its subjects, with a model that learned from bills already classified.",
                )}
            </p>
            <h2>{say("Seu texto fica com você", "Your text stays with you")}</h2>
            <p>
                {say(
                    "O modelo é baixado e roda no seu navegador. O que você escreve não é enviado, não entra no endereço da página e não é guardado. Não há cookies nem rastreamento.",
                    "The model is downloaded and runs in your browser. What you type is not sent, put in the page's address or stored. There are no cookies and no tracking.",
                )}
            </p>
            <h2>{say("O modelo erra", "The model makes mistakes")}</h2>
            <p>
                {say(
                    "Ele sempre aponta ao menos um tema, mesmo para um texto que não tenha nenhum, lê só o começo de textos longos e acerta menos em temas raros. Use o resultado como ponto de partida.",
                    "It always names at least one subject, even for a text that has none, reads only the start of long texts, and does worse on rare subjects. Take its answer as a starting point.",
                )}
            </p>
            <h2>{say("Ficha do modelo", "Model card")}</h2>
            <ModelStatus engines />
            {move || engines.loaded().map(card)}
        </article>
    }
}

fn card(model: Loaded) -> impl IntoView {
    let scores = [
        ("summary", say("Acerto só com a ementa", "Score from the summary alone")),
        ("with type and year", say("Com tipo e ano", "With type and year")),
        ("with keywords too", say("Com palavras-chave também", "With keywords too")),
    ];
    let score = |(key, label)| {
        let score = *model.validation_scores.get(&format!("{key}: weighted F1"))?;
        Some(view! { <dt>{label}</dt><dd>{move || decimal(100.0 * score, 1)}</dd> })
    };
    let scores = scores.map(score);
    view! {
        <dl class="card">
            {(!model.name.is_empty()).then(|| view! { <dt>{say("Nome", "Name")}</dt><dd>{model.name}</dd> })}
            <dt>{say("Modelo de base", "Base encoder")}</dt><dd>{model.encoder}</dd>
            <dt>{say("Exemplos de treino", "Training examples")}</dt><dd>{move || whole(model.training_examples)}</dd>
            {scores}
        </dl>
        <p class="note" hidden=model.validation_scores.is_empty()>
            {say(
                "O acerto é o F1 ponderado, de 0 a 100, em exemplos separados para validação.",
                "The score is weighted F1, from 0 to 100, on examples held out for validation.",
            )}
        </p>
        <h2>{say("Temas", "Subjects")}</h2>
        <ul class="tags" lang="pt-BR">{model.subjects.into_iter().map(|subject| view! { <li>{subject}</li> }).collect_view()}</ul>
    }
}
