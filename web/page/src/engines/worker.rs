//! One engine's worker, as async calls.

use js_sys::Uint8Array;
use temario_protocol::{Answer, Loaded, Query, Reply, Request, WordScore};
use wasm_bindgen::{JsCast, JsValue};

use super::line::Line;

/// Long enough for a software GPU, or a slow download of the worker.
const PATIENCE_MS: u32 = 300_000;

/// A message in English, for diagnostics.
pub type Failure = String;

pub struct Worker {
    pub loaded: Loaded,
    line: Line,
}

pub struct Health {
    pub largest_difference: f32,
    pub memory_bytes: usize,
}

impl Worker {
    /// Starts the worker while `model` is still arriving.
    pub async fn start(
        script: &str,
        model: impl Future<Output = Result<Uint8Array, Failure>>,
    ) -> Result<Self, Failure> {
        let line = Line::open(script)?;
        let model = model.await?;
        line.exchange(None, PATIENCE_MS, read).await?;
        match line.exchange(Some(&model), PATIENCE_MS, read).await? {
            Reply::Loaded(loaded) => Ok(Self { loaded: *loaded, line }),
            _ => Err(unexpected()),
        }
    }

    pub async fn classify(&self, queries: Vec<Query>, patience_ms: Option<u32>) -> Result<Vec<Answer>, Failure> {
        match self.request(&Request::Classify(queries), patience_ms.unwrap_or(PATIENCE_MS)).await? {
            Reply::Answers(answers) => Ok(answers),
            _ => Err(unexpected()),
        }
    }

    pub async fn explain(&self, query: Query, subject: String) -> Result<Vec<WordScore>, Failure> {
        match self.request(&Request::Explain(query, subject), PATIENCE_MS).await? {
            Reply::Explained(words) => Ok(words),
            _ => Err(unexpected()),
        }
    }

    /// Fails unless the engine reproduces the model's known answers.
    pub async fn check(&self) -> Result<Health, Failure> {
        match self.request(&Request::Check, PATIENCE_MS).await? {
            Reply::Checked { largest_difference, memory_bytes } => Ok(Health { largest_difference, memory_bytes }),
            _ => Err(unexpected()),
        }
    }

    pub async fn warm_up(&self) -> Result<(), Failure> {
        self.request(&Request::WarmUp, PATIENCE_MS).await.map(drop)
    }

    async fn request(&self, request: &Request, patience_ms: u32) -> Result<Reply, Failure> {
        let json = serde_json::to_string(request).expect("a request is plain data");
        self.line.exchange(Some(&json.into()), patience_ms, read).await
    }
}

fn unexpected() -> Failure {
    "the worker gave an unexpected reply".into()
}

pub fn describe(error: JsValue) -> Failure {
    let text =
        |error: &js_sys::Error| String::from(if error.message().length() > 0 { error.message() } else { error.name() });
    error.dyn_ref().map_or_else(|| format!("{error:?}"), text)
}

fn read(message: JsValue) -> Result<Reply, Failure> {
    match serde_json::from_str(&message.as_string().unwrap_or_default()).map_err(|_| unexpected())? {
        Reply::Failed(failure) => Err(failure),
        reply => Ok(reply),
    }
}
