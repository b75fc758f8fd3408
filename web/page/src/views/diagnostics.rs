//! Checks and times both engines on this device, for a bug report.

use gloo::utils::window;
use leptos::prelude::*;
use leptos::task::spawn_local;
use wasm_bindgen_futures::JsFuture;

use super::classifier::ModelStatus;
use super::set_title;
use crate::engines::support::webgpu_adapter;
use crate::engines::timing::milliseconds_for;
use crate::engines::worker::Failure;
use crate::engines::{Engine, Engines};
use crate::language::{pick, say};
use crate::site;

const BATCH: usize = 32;
/// An engine slower than this for one text would keep the visitor minutes for a batch.
const SLOWEST_FOR_BATCH_MS: f64 = 250.0;

#[component]
pub fn Diagnostics(engines: Engines) -> impl IntoView {
    set_title(|| pick("Diagnóstico", "Diagnostics").into());
    engines.need();
    let (report, is_running, copied) = (RwSignal::new(String::new()), RwSignal::new(false), RwSignal::new(None));
    let run = move |_| {
        is_running.set(true);
        copied.set(None);
        report.set(String::new());
        spawn_local(async move {
            // The visitor may have left this view by now.
            diagnose(engines, |line| _ = report.try_update(|report| *report += &format!("{line}\n"))).await;
            is_running.try_set(false);
        });
    };
    let copy = move |_| {
        spawn_local(async move {
            // Browsers offer the clipboard only on secure addresses.
            let write = || JsFuture::from(window().navigator().clipboard().write_text(&report.get_untracked()));
            copied.try_set(Some(window().is_secure_context() && write().await.is_ok()));
        });
    };
    let outcome = move || {
        copied.get().map(|done| {
            if done {
                pick("Copiado.", "Copied.")
            } else {
                pick("Selecione o texto para copiá-lo.", "Select the text to copy it.")
            }
        })
    };
    view! {
        <article>
            <h1>{say("Diagnóstico", "Diagnostics")}</h1>
            <p class="lead">
                {say(
                    "Confere e cronometra os dois motores neste aparelho. O resultado serve para relatar um problema e não contém nada que você tenha escrito.",
                    "Checks and times both engines on this device. The result is for a bug report, and holds nothing you typed.",
                )}
            </p>
            <ModelStatus engines />
            <div class="actions">
                <button type="button" class="primary" disabled=move || is_running.get() || engines.loaded().is_none() on:click=run>
                    {move || if is_running.get() { pick("Medindo…", "Measuring…") } else { pick("Medir", "Measure") }}
                </button>
                <button type="button" hidden=move || is_running.get() || report.with(String::is_empty) on:click=copy>{say("Copiar resultado", "Copy result")}</button>
                <span role="status">{outcome}</span>
            </div>
            <pre class="card" lang="en" hidden=move || report.with(String::is_empty)>{report}</pre>
        </article>
    }
}

async fn diagnose(engines: Engines, print: impl Fn(String)) {
    let navigator = window().navigator();
    let adapter = webgpu_adapter().await;
    print(format!("Temário {}, {}", env!("CARGO_PKG_VERSION"), site::setting("model")));
    print(format!("Browser: {}", navigator.user_agent().unwrap_or_default()));
    print(format!("Cores: {}", navigator.hardware_concurrency()));
    print(format!("WebGPU in this visit: {:?}", engines.gpu.get_untracked()));
    for engine in [Engine::Cpu, Engine::WebGpu] {
        print(format!("\n{}", engine.name()));
        match (engine, &adapter) {
            (Engine::WebGpu, None) => return print("  no adapter".into()),
            (Engine::WebGpu, Some(adapter)) => {
                print(format!("  adapter: {}{}", adapter.name, if adapter.is_software { " (software)" } else { "" }))
            }
            (Engine::Cpu, _) => {}
        }
        if let Err(failure) = examine(engines, engine, &print).await {
            print(format!("  FAILED: {failure}"));
        }
    }
}

async fn examine(engines: Engines, engine: Engine, print: &impl Fn(String)) -> Result<(), Failure> {
    let worker = engines.spare_worker(engine).await?;
    if !worker.loaded.device.is_empty() {
        print(format!("  device: {}", worker.loaded.device));
    }
    let health = worker.check().await?;
    print(format!("  known answers: within {:.5} of the reference", health.largest_difference));
    print(format!("  memory: {:.0} MB", health.memory_bytes as f64 / 1e6));
    let single = milliseconds_for(&worker, 1).await?;
    print(format!("  one text: {single:.1} ms"));
    if single > SLOWEST_FOR_BATCH_MS {
        print(format!("  {BATCH} texts: not timed, too slow"));
    } else {
        print(format!("  {BATCH} texts: {:.1} ms", milliseconds_for(&worker, BATCH).await?));
    }
    Ok(())
}
