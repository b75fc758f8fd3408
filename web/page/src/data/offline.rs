//! Keeps what the visitor wants offline in step with the deploy.

use std::collections::BTreeSet;

use futures::future::{AbortHandle, abortable};
use futures::{StreamExt, TryStreamExt, stream};
use gloo::events::EventListener;
use gloo::utils::window;
use js_sys::Uint8Array;
use leptos::prelude::*;
use leptos::task::spawn_local;
use serde::{Deserialize, Serialize};
use temario_search::format::{FileId, hash_in};
use web_sys::RequestCache;

use super::store::{self, Store};
use super::{has_bills, library, retry};
use crate::engines::worker::Failure;
use crate::engines::{Engine, program};
use crate::{IS_DESK, site};

const INDEX: &str = "";
/// It lies among the files it chose, so the browser clears both together.
const CHOICE: &str = "offline-choice.json";
const DOWNLOADS_AT_ONCE: usize = 6;

/// Having one at all keeps the page and the classifier.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Choice {
    /// Later years too, as they come.
    pub everything: bool,
    pub years: BTreeSet<u16>,
    pub is_paused: bool,
    /// Those who only classify are spared the desk's download.
    pub has_desk: bool,
}

/// A stored `Choice`, under its format's version.
#[derive(Serialize, Deserialize)]
enum Stored {
    V1(Choice),
}

impl Choice {
    pub fn includes(&self, year: u16) -> bool {
        self.everything || self.years.contains(&year)
    }
}

#[derive(Clone, PartialEq)]
pub enum Progress {
    Unknown,
    Saving { done: usize, total: usize },
    Saved,
    Stopped(Failure),
    Removed,
}

#[derive(Clone, Copy)]
pub struct Offline {
    pub choice: RwSignal<Option<Choice>>,
    pub progress: RwSignal<Progress>,
    /// A run ends when another begins.
    run: StoredValue<Option<AbortHandle>>,
}

impl Offline {
    pub fn start() -> Self {
        let offline = Self {
            choice: RwSignal::new(None),
            progress: RwSignal::new(Progress::Unknown),
            run: StoredValue::new(None),
        };
        let workers = window().navigator().service_worker();
        if !workers.is_undefined() {
            let registered = wasm_bindgen_futures::JsFuture::from(workers.register("service-worker.js"));
            spawn_local(async move { _ = registered.await });
        }
        EventListener::new(&window(), "appinstalled", move |_| spawn_local(offline.resume(true))).forget();
        let go_on = move |_: &_| {
            Store.is_offline().then(retry);
            spawn_local(offline.resume(false));
        };
        EventListener::new(&window(), "online", go_on).forget();
        spawn_local(offline.resume(is_installed()));
        offline
    }

    /// Called with the site's model once an engine has checked it. The page works offline when this returns.
    pub async fn keep_classifier(self, model: Option<Uint8Array>) {
        let pieces = site::files("model");
        let length = (site::model_bytes() as u32).div_ceil(pieces.len() as u32);
        for (index, name) in (0..).zip(&pieces) {
            if let Some(model) = &model
                && !Store.has(name).await
            {
                _ = Store.put(name, &model.subarray(index * length, (index + 1) * length)).await;
            }
        }
        // A failure comes up again below, and is shown.
        _ = save_app(IS_DESK).await;
        spawn_local(self.resume(true));
    }

    pub fn save(self, choice: Choice) {
        ask_to_persist();
        let earlier = self.choice.get_untracked();
        self.follow(Choice { is_paused: false, has_desk: true, ..choice }, earlier);
    }

    pub fn pause(self) {
        self.follow(Choice { is_paused: true, ..self.choice.get_untracked().unwrap_or_default() }, None);
    }

    pub fn remove(self) {
        self.begin(async move {
            Store.remove_all().await?;
            self.choice.set(None);
            Ok(Progress::Removed)
        });
    }

    fn begin(self, work: impl Future<Output = Result<Progress, Failure>> + 'static) {
        let (work, handle) = abortable(work);
        self.run.update_value(|run| run.replace(handle).iter().for_each(AbortHandle::abort));
        spawn_local(async move {
            if let Ok(outcome) = work.await {
                self.progress.set(outcome.unwrap_or_else(Progress::Stopped));
            }
        });
    }

    async fn resume(self, wants_app: bool) {
        let stored = Store.saved(CHOICE).await.and_then(|json| serde_json::from_slice(&json).ok());
        match stored
            .map(|Stored::V1(choice)| choice)
            .or(self.choice.get_untracked())
            .or(wants_app.then(Choice::default))
        {
            Some(choice) => {
                self.follow(Choice { has_desk: choice.has_desk || IS_DESK || is_installed(), ..choice }, None)
            }
            // Only what searches left behind, which costs nothing to lose.
            None => _ = remove_other_deploys().await,
        }
    }

    /// The years that only `earlier` chose are dropped.
    fn follow(self, choice: Choice, earlier: Option<Choice>) {
        self.choice.set(Some(choice.clone()));
        // That was true of the choice before.
        if self.progress.get_untracked() == Progress::Saved {
            self.progress.set(Progress::Unknown);
        }
        self.begin(async move {
            let json = serde_json::to_vec(&Stored::V1(choice.clone())).expect("it is plain data");
            Store.put(CHOICE, &json[..].into()).await?;
            if choice.is_paused {
                return Ok(Progress::Stopped(String::new()));
            }
            self.save_choice(&choice, earlier).await.map(|()| Progress::Saved)
        });
    }

    async fn save_choice(self, choice: &Choice, earlier: Option<Choice>) -> Result<(), Failure> {
        let (wanted, saved) = (files_of(|year| choice.includes(year)).await?, Store.names().await?);
        let missing: Vec<&String> = wanted.difference(&saved).collect();
        let (mut done, total) = (wanted.len() - missing.len(), wanted.len());
        self.progress.set(Progress::Saving { done, total });
        save_app(choice.has_desk).await?;
        let mut downloads = stream::iter(missing).map(|name| save(name)).buffer_unordered(DOWNLOADS_AT_ONCE);
        while downloads.try_next().await?.is_some() {
            done += 1;
            self.progress.set(Progress::Saving { done, total });
        }
        if let Some(earlier) = earlier {
            remove(files_of(|year| earlier.includes(year)).await?.difference(&wanted)).await?;
        }
        // From here on an offline visit opens this deploy, and no longer the one before.
        let is_saved = Store.saved(INDEX).await.is_some_and(|index| is_this_deploy(&index));
        match save_index().await {
            Ok(()) => remove_other_deploys().await,
            Err(failure) => is_saved.then_some(()).ok_or(failure),
        }
    }
}

/// Against eviction when the disk fills. Safari grants it only to an installed page.
pub fn ask_to_persist() {
    let storage = window().navigator().storage();
    _ = (!storage.is_undefined()).then(|| storage.persist());
}

fn is_installed() -> bool {
    window().match_media("(display-mode: standalone)").ok().flatten().is_some_and(|query| query.matches())
}

async fn save(name: &str) -> Result<(), Failure> {
    let bytes = store::download_checked(name).await.map_err(|error| error.to_string())?;
    Store.put(name, &bytes[..].into()).await
}

async fn remove(names: impl Iterator<Item = &String>) -> Result<(), Failure> {
    stream::iter(names).map(|name| Store.remove(name)).buffer_unordered(DOWNLOADS_AT_ONCE).try_collect().await
}

async fn save_app(with_desk: bool) -> Result<(), Failure> {
    let overview =
        if has_bills() { library().await.ok().map(|library| library.catalogue.overview.path()) } else { None };
    let desk = ["desk", "tables"].into_iter().filter(|_| with_desk).flat_map(site::files).collect();
    let names =
        [desk, site::files("shell"), site::files("model"), program(Engine::Cpu), overview.into_iter().collect()]
            .concat();
    let save_missing = async |name: &String| if Store.has(name).await { Ok(()) } else { save(name).await };
    stream::iter(&names).map(save_missing).buffer_unordered(DOWNLOADS_AT_ONCE).try_collect::<()>().await?;
    if Store.has(INDEX).await { Ok(()) } else { save_index().await }
}

async fn save_index() -> Result<(), Failure> {
    let index = store::download(INDEX, RequestCache::NoCache).await.map_err(|error| error.to_string())?;
    if !is_this_deploy(&index) {
        return Err("the site has been updated; reload the page".into());
    }
    Store.put(INDEX, &index[..].into()).await
}

fn own_files() -> Vec<String> {
    ["shell", "model", "cpu", "cpu-relaxed", "webgpu", "desk", "tables"].map(site::files).concat()
}

fn is_this_deploy(index: &[u8]) -> bool {
    let index = String::from_utf8_lossy(index);
    own_files().iter().all(|name| index.contains(name))
}

async fn files_of(is_wanted: impl Fn(u16) -> bool) -> Result<BTreeSet<String>, Failure> {
    if !has_bills() {
        return Ok(BTreeSet::new());
    }
    let catalogue = &library().await.map_err(|error| error.to_string())?.catalogue;
    let mut names = BTreeSet::new();
    names.extend(catalogue.files_for(is_wanted).0.into_iter().chain([catalogue.overview]).map(FileId::path));
    Ok(names)
}

async fn remove_other_deploys() -> Result<(), Failure> {
    let saved = Store.names().await?;
    let mut own = files_of(|_| true).await?;
    own.extend(own_files());
    remove(saved.difference(&own).filter(|name| hash_in(name).is_some())).await
}
