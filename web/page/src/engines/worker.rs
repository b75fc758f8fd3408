//! One engine's worker, as async calls.

use std::cell::RefCell;

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, unbounded};
use futures::future::{Either, select};
use futures::lock::Mutex;
use gloo::events::EventListener;
use gloo::timers::callback::Timeout;
use js_sys::Uint8Array;
use temario_protocol::{Answer, Loaded, Query, Reply, Request};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{ErrorEvent, MessageEvent, WorkerOptions, WorkerType};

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
        line.exchange(None, PATIENCE_MS).await?;
        match line.exchange(Some(&model), PATIENCE_MS).await? {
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
        self.line.exchange(Some(&json.into()), patience_ms).await
    }
}

fn unexpected() -> Failure {
    "the worker gave an unexpected reply".into()
}

pub fn describe(error: JsValue) -> Failure {
    error.dyn_ref::<js_sys::Error>().map_or_else(|| format!("{error:?}"), |error| error.message().into())
}

/// The connection to a worker. Its first failure is final.
struct Line {
    worker: web_sys::Worker,
    replies: Mutex<UnboundedReceiver<Reply>>,
    failure: RefCell<Option<Failure>>,
    _listeners: [EventListener; 2],
}

impl Line {
    fn open(script: &str) -> Result<Self, Failure> {
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        let worker = web_sys::Worker::new_with_options(script, &options).map_err(describe)?;
        let (sender, replies) = unbounded();
        let forward = |name, reply_of: fn(&web_sys::Event) -> Reply| {
            let sender = sender.clone();
            EventListener::new(&worker, name, move |event| drop(sender.unbounded_send(reply_of(event))))
        };
        let on_message = forward("message", |event| {
            let json = event.unchecked_ref::<MessageEvent>().data().as_string().unwrap_or_default();
            serde_json::from_str(&json).unwrap_or_else(|_| Reply::Failed(unexpected()))
        });
        let on_error = forward("error", |event| {
            Reply::Failed(
                event.dyn_ref().map_or_else(|| "the engine could not be downloaded".into(), ErrorEvent::message),
            )
        });
        Ok(Self {
            worker,
            replies: Mutex::new(replies),
            failure: RefCell::default(),
            _listeners: [on_message, on_error],
        })
    }

    /// Sends `message`, if any, and waits for the next reply.
    async fn exchange(&self, message: Option<&JsValue>, patience_ms: u32) -> Result<Reply, Failure> {
        let mut replies = self.replies.lock().await;
        if let Some(failure) = self.failure.borrow().clone() {
            return Err(failure);
        }
        if let Some(message) = message {
            self.worker.post_message(message).map_err(describe)?;
        }
        let (ring, alarm) = futures::channel::oneshot::channel::<()>();
        let _timer = Timeout::new(patience_ms, move || drop(ring));
        let failure = match select(replies.next(), alarm).await {
            Either::Left((Some(Reply::Failed(failure)), _)) => failure,
            Either::Left((Some(reply), _)) => return Ok(reply),
            _ => "the engine stopped answering".into(),
        };
        self.worker.terminate();
        self.failure.replace(Some(failure.clone()));
        Err(failure)
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.worker.terminate();
    }
}
