//! Makes a file of a search's bills on the device, from the same files that the page reads.

use gloo::timers::callback::Timeout;
use gloo::utils::document;
use js_sys::{Array, Uint8Array};
use leptos::prelude::*;
use leptos::task::spawn_local;
use temario_search::export;
use temario_search::query::{Order, Search};
use wasm_bindgen::{JsCast, JsValue};
use web_sys::{Blob, BlobPropertyBag, HtmlAnchorElement, Url};

use crate::data::ask;
use crate::engines::worker::{Failure, describe};
use crate::language::{pick, whole};

const BILLS_PER_CHUNK: usize = 2000;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Csv,
    JsonLines,
}

#[derive(Clone)]
enum Progress {
    Idle,
    Working { done: usize, total: usize },
    Failed(Failure),
}

pub fn download_button(
    search: Signal<Search>,
    format: Format,
    label: impl Fn() -> &'static str + Send + 'static,
) -> AnyView {
    let (progress, run) = (RwSignal::new(Progress::Idle), StoredValue::new(0));
    let is_working = move || matches!(progress.get(), Progress::Working { .. });
    let start_or_cancel = move |_| {
        run.update_value(|run| *run += 1);
        if is_working() {
            return progress.set(Progress::Idle);
        }
        let (own_run, search) = (run.get_value(), search.get_untracked());
        let report = move |new| run.try_get_value() == Some(own_run) && progress.try_set(new).is_none();
        report(Progress::Working { done: 0, total: 0 });
        spawn_local(async move {
            let outcome = write(&search, format, |done, total| report(Progress::Working { done, total })).await;
            report(outcome.map_or_else(Progress::Failed, |()| Progress::Idle));
        });
    };
    let remark = move || match progress.get() {
        Progress::Idle => String::new(),
        Progress::Working { done, total } => format!("{} {} {}…", whole(done), pick("de", "of"), whole(total)),
        Progress::Failed(failure) => {
            format!("{} ({failure})", pick("Não foi possível baixar.", "The download failed."))
        }
    };
    view! {
        <button type="button" on:click=start_or_cancel>{move || if is_working() { pick("Cancelar", "Cancel") } else { label() }}</button>
        <span class="note" role="status" aria-busy=move || is_working().to_string()>{remark}</span>
    }
    .into_any()
}

/// Stops, saving nothing, once `goes_on` says no.
async fn write(search: &Search, format: Format, goes_on: impl Fn(usize, usize) -> bool) -> Result<(), Failure> {
    let results = ask(async |library| library.search(search).await).await.map_err(|error| error.to_string())?;
    let mut places = results.first(usize::MAX);
    // By relevance, every chunk would read every block again.
    if places.len() > BILLS_PER_CHUNK && search.order == Order::Relevance {
        places.sort_unstable_by(|a, b| b.cmp(a));
    }
    let parts = Array::new();
    // A blob leaves this tab's memory, so the whole data set fits on a phone.
    let add = |bytes: Vec<u8>| {
        Blob::new_with_u8_array_sequence(&Array::of1(&Uint8Array::from(&bytes[..]))).map(|blob| parts.push(&blob))
    };
    add(if format == Format::Csv { export::csv_header() } else { Vec::new() }).map_err(describe)?;
    for (index, chunk) in places.chunks(BILLS_PER_CHUNK).enumerate() {
        let read = ask(async |library| Ok((library.bills_with_statuses(chunk).await?, library.catalogue.source)));
        let (bills, source) = read.await.map_err(|error| error.to_string())?;
        if !goes_on(index * BILLS_PER_CHUNK + chunk.len(), places.len()) {
            return Ok(());
        }
        add(if format == Format::Csv { export::csv(&bills, source) } else { export::json_lines(&bills, source) })
            .map_err(describe)?;
    }
    let (extension, media_type) =
        if format == Format::Csv { ("csv", "text/csv") } else { ("jsonl", "application/jsonl") };
    save(&parts, &format!("proposicoes{}.{extension}", if results.is_partial { "-parcial" } else { "" }), media_type)
        .map_err(describe)
}

pub fn save(parts: &Array, name: &str, media_type: &str) -> Result<(), JsValue> {
    let options = BlobPropertyBag::new();
    options.set_type(media_type);
    let url = Url::create_object_url_with_blob(&Blob::new_with_blob_sequence_and_options(parts, &options)?)?;
    let link: HtmlAnchorElement = document().create_element("a")?.unchecked_into();
    link.set_href(&url);
    link.set_download(name);
    link.click();
    Timeout::new(60_000, move || _ = Url::revoke_object_url(&url)).forget();
    Ok(())
}
