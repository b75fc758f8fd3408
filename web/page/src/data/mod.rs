//! The site's bills: fetching their files, keeping them, and asking questions of them.

pub mod offline;
pub mod store;

use std::cell::Cell;
use std::rc::Rc;
use std::sync::LazyLock;

use futures::future::{FutureExt, LocalBoxFuture};
use futures::lock::Mutex;
use leptos::prelude::*;
use leptos::task::spawn_local;
use temario_search::Error;
use temario_search::format::catalogue::{Catalogue, Source};
use temario_search::record::Date;

use crate::site;
use store::Store;

pub type Library = temario_search::read::Library<Store>;

/// What every view may say of the data.
#[derive(Clone, Copy, PartialEq)]
pub struct Facts {
    pub source: Source,
    pub date: Option<Date>,
    pub bills: usize,
}

static FACTS: LazyLock<ArcRwSignal<Option<Facts>>> = LazyLock::new(Default::default);
static RETRY: LazyLock<ArcTrigger> = LazyLock::new(ArcTrigger::new);

pub fn has_bills() -> bool {
    !site::setting("catalogue").is_empty()
}

pub fn facts() -> Option<Facts> {
    FACTS.get()
}

pub async fn library() -> Result<&'static Library, Error> {
    thread_local!(static OPENED: Rc<Mutex<Option<&'static Library>>> = Rc::default());
    let opened = OPENED.with(Rc::clone);
    let mut opened = opened.lock().await;
    if let Some(library) = *opened {
        return Ok(library);
    }
    let catalogue = Catalogue::from_bytes(&Store.get(&site::setting("catalogue")).await?)?;
    FACTS.set(Some(Facts { source: catalogue.source, date: catalogue.date, bills: catalogue.bills() }));
    Ok(*opened.insert(Box::leak(Box::new(Library::new(catalogue, Store)))))
}

/// If the host cannot be reached, answers from the files that are saved.
pub async fn ask<T>(question: impl AsyncFn(&'static Library) -> Result<T, Error>) -> Result<T, Error> {
    let library = library().await?;
    Store.hope_for_network();
    match question(library).await {
        Err(Error::Unreachable(_)) => {
            Store.do_without_network().await;
            question(library).await
        }
        answer => answer,
    }
}

/// `None` until the first answer.
pub type Fetched<T> = RwSignal<Option<Result<T, Error>>>;

/// The outcome of the latest `work`, which starts again when a signal it reads changes, or on `retry`.
pub fn fetched<T: Send + Sync + 'static, F: Future<Output = Result<T, Error>> + 'static>(
    work: impl Fn() -> F + 'static,
) -> Fetched<T> {
    // Boxed, so that the download holds one copy of the code below for each `T` and not for each caller.
    fetched_boxed(Box::new(move || work().boxed_local()))
}

fn fetched_boxed<T: Send + Sync + 'static>(
    work: Box<dyn Fn() -> LocalBoxFuture<'static, Result<T, Error>>>,
) -> Fetched<T> {
    let (outcome, latest) = (RwSignal::new(None), Rc::new(Cell::new(0)));
    Effect::new(move || {
        RETRY.track();
        latest.update(|run| run + 1);
        let (work, run, latest) = (work(), latest.get(), latest.clone());
        spawn_local(async move {
            let result = work.await;
            if latest.get() == run {
                outcome.try_set(Some(result));
            }
        });
    });
    outcome
}

pub fn retry() {
    Store.expect_network();
    RETRY.notify();
}
