//! The connection to a worker, one message and its reply at a time. Its first failure is final.

use std::cell::RefCell;
use std::time::Duration;

use futures::StreamExt;
use futures::channel::mpsc::{UnboundedReceiver, unbounded};
use futures::future::{Either, select};
use futures::lock::Mutex;
use gloo::events::EventListener;
use gloo::timers::future::sleep;
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{ErrorEvent, MessageEvent, WorkerOptions, WorkerType};

use super::worker::{Failure, describe};

pub struct Line {
    worker: web_sys::Worker,
    replies: Mutex<UnboundedReceiver<Result<JsValue, Failure>>>,
    failure: RefCell<Option<Failure>>,
    _listeners: [EventListener; 2],
}

impl Line {
    pub fn open(script: &str) -> Result<Self, Failure> {
        let options = WorkerOptions::new();
        options.set_type(WorkerType::Module);
        let worker = web_sys::Worker::new_with_options(script, &options).map_err(describe)?;
        let (sender, replies) = unbounded();
        let forward = |name, reply_of: fn(&web_sys::Event) -> Result<JsValue, Failure>| {
            let sender = sender.clone();
            EventListener::new(&worker, name, move |event| drop(sender.unbounded_send(reply_of(event))))
        };
        let on_message = forward("message", |event| Ok(event.unchecked_ref::<MessageEvent>().data()));
        let on_error = forward("error", |event| {
            Err(event.dyn_ref().map_or_else(|| "the engine could not be downloaded".into(), ErrorEvent::message))
        });
        Ok(Self {
            worker,
            replies: Mutex::new(replies),
            failure: RefCell::default(),
            _listeners: [on_message, on_error],
        })
    }

    /// Sends `message`, if any, and waits for the next reply, which `read` may find to be a failure.
    pub async fn exchange<T>(
        &self,
        message: Option<&JsValue>,
        patience_ms: u32,
        read: fn(JsValue) -> Result<T, Failure>,
    ) -> Result<T, Failure> {
        let mut replies = self.replies.lock().await;
        if let Some(failure) = self.failure.borrow().clone() {
            return Err(failure);
        }
        if let Some(message) = message {
            self.worker.post_message(message).map_err(describe)?;
        }
        let reply = match select(replies.next(), sleep(Duration::from_millis(patience_ms.into()))).await {
            Either::Left((Some(reply), _)) => reply.and_then(read),
            _ => Err("the engine stopped answering".into()),
        };
        reply.inspect_err(|failure| {
            self.worker.terminate();
            self.failure.replace(Some(failure.clone()));
        })
    }

    pub fn has_failed(&self) -> bool {
        self.failure.borrow().is_some()
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.worker.terminate();
    }
}
