//! A worker that holds the model and answers the page. It is built once for each engine.
#![cfg(target_arch = "wasm32")]

#[cfg_attr(feature = "webgpu", path = "webgpu.rs")]
#[cfg_attr(not(feature = "webgpu"), path = "cpu.rs")]
mod device;

use std::cell::OnceCell;
use std::error::Error;
use std::rc::Rc;

use js_sys::Uint8Array;
use temario_protocol::{Answer, Loaded, Query, Reply, Request, Silence, Suggestion, WordScore};
use temario_shared::bill::Bill;
use temario_shared::classifier::{self, Classifier};
use temario_shared::decision::rank;
use temario_shared::explain::{Field, Word};
use temario_shared::gate;
use temario_shared::model::{Header, Model};
use temario_shared::network::padded_length;
use wasm_bindgen::prelude::*;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

#[wasm_bindgen]
extern "C" {
    type MessageEvent;

    #[wasm_bindgen(method, getter)]
    fn data(event: &MessageEvent) -> JsValue;

    #[wasm_bindgen(js_name = addEventListener)]
    fn listen(event: &str, listener: &JsValue);

    #[wasm_bindgen(js_name = postMessage)]
    fn post_message(json: &str);
}

fn reply(reply: &Reply) {
    post_message(&serde_json::to_string(reply).expect("a reply is plain data"));
}

#[wasm_bindgen(start)]
fn start() {
    // After a panic the pending request would never be answered.
    std::panic::set_hook(Box::new(|panic| reply(&Reply::Failed(panic.to_string()))));
    let classifier = Rc::new(OnceCell::new());
    let listener = Closure::<dyn Fn(MessageEvent)>::new(move |event: MessageEvent| {
        let classifier = classifier.clone();
        wasm_bindgen_futures::spawn_local(async move {
            reply(&handle(event.data(), &classifier).await.unwrap_or_else(|error| Reply::Failed(error.to_string())));
        });
    });
    listen("message", &listener.into_js_value());
    reply(&Reply::Started);
}

async fn handle(message: JsValue, classifier: &OnceCell<Classifier>) -> Result<Reply> {
    let Some(request) = message.as_string() else {
        let model = Model::from_bytes(&Uint8Array::new(&message).to_vec())?;
        let (engine, device) = device::start().await?;
        classifier.set(Classifier::new(&model, engine)?).map_err(|_| "a model is already loaded")?;
        return Ok(Reply::Loaded(describe(model, device).into()));
    };
    let classifier = classifier.get().ok_or("no model is loaded")?;
    Ok(match serde_json::from_str(&request)? {
        Request::Classify(queries) => Reply::Answers(classify(classifier, queries).await?),
        Request::Explain(query, subject) => Reply::Explained(explain(classifier, query, &subject).await?),
        Request::Check => Reply::Checked {
            largest_difference: classifier.check_probes().await?,
            memory_bytes: std::arch::wasm32::memory_size::<0>() << 16,
        },
        Request::WarmUp => warm_up(classifier).await.map(|()| Reply::Warm)?,
    })
}

fn bill(Query { summary, kind, year, keywords }: Query) -> Bill {
    Bill { summary, kind, year, keywords }
}

/// A subject that the model lacks has no words for or against it.
async fn explain(classifier: &Classifier, query: Query, subject: &str) -> Result<Vec<WordScore>> {
    let Some(subject) = classifier.header.subjects.iter().position(|own| own == subject) else { return Ok(Vec::new()) };
    let scored = |Word { field, span, score }| WordScore { is_keyword: field == Field::Keywords, span, score };
    Ok(classifier.explain_by_occlusion(&bill(query), subject).await?.into_iter().map(scored).collect())
}

async fn classify(classifier: &Classifier, queries: Vec<Query>) -> Result<Vec<Answer>> {
    let bills: Vec<Bill> = queries.into_iter().map(bill).collect();
    let Header { subjects, decision, .. } = &classifier.header;
    let answer = |classifier::Answer { probabilities, silence }| {
        let chosen = decision.choose(&probabilities);
        let suggestion = |index: usize| Suggestion {
            subject: subjects[index].clone(),
            probability: probabilities[index],
            chosen: chosen.contains(&index),
        };
        let silence = silence.map(|silence| match silence {
            gate::Silence::NoText => Silence::NoText,
            gate::Silence::Procedural => Silence::Procedural,
            gate::Silence::NotABill => Silence::NotABill,
        });
        Answer { suggestions: rank(&probabilities).into_iter().map(suggestion).collect(), silence }
    };
    Ok(classifier.classify(&bills).await?.into_iter().map(answer).collect())
}

async fn warm_up(classifier: &Classifier) -> Result<()> {
    let reading = &classifier.header.reading;
    let mut lengths: Vec<usize> = (1..=reading.max_tokens).collect();
    lengths.dedup_by_key(|length| padded_length(*length));
    let sequences: Vec<_> = lengths.into_iter().map(|length| vec![reading.start_token; length]).collect();
    Ok(classifier.encoder_logits(&sequences).await.map(drop)?)
}

fn describe(Model { header, gate, .. }: Model, device: String) -> Loaded {
    let Header { subjects, reading, card, .. } = header;
    Loaded {
        device,
        name: card.name,
        encoder: card.encoder,
        credit: card.credit,
        subjects,
        training_examples: card.training_examples,
        validation_scores: card.validation_scores,
        subject_scores: card.subject_scores,
        precision_by_level: card.precision_by_level,
        notes_pt: card.notes.pt,
        notes_en: card.notes.en,
        has_gate: !gate.is_open(),
        reads_type: reading.fields.kind,
        reads_year: reading.fields.year,
        reads_keywords: reading.fields.keywords,
    }
}
