//! How the model's download is going, and which engine is answering.

use leptos::prelude::*;

use crate::engines::{Engine, Engines, GpuState, ModelState};
use crate::language::{decimal, megabytes, pick, say};
use crate::site;

#[component]
pub fn ModelStatus(engines: Engines) -> impl IntoView {
    move || {
        match engines.model.get() {
        ModelState::Ready(_) => ().into_any(),
        ModelState::NotNeeded => {
            let size = megabytes(site::model_bytes());
            let text = pick(format!("Ao começar a escrever, você baixa o modelo ({size}), uma só vez."), format!("The model ({size}) is downloaded once, when you start typing."));
            view! { <p class="empty">{text}</p> }.into_any()
        }
        ModelState::Downloading { received, size } => {
            let [received_mb, size_mb] = [received, size].map(|bytes| decimal(f64::from(bytes) / 1e6, 1));
            let text = pick(format!("Baixando o modelo: {received_mb} de {size_mb} MB"), format!("Downloading the model: {received_mb} of {size_mb} MB"));
            view! {
                <label class="download">{text}<progress max=size.max(1) value=received /></label>
                <p class="note">{say("Você já pode escrever.", "You can start typing.")}</p>
            }
            .into_any()
        }
        ModelState::Failed(failure) => view! {
            <div class="problem" role="alert">
                <p>{say("Não foi possível carregar o modelo. Confira a conexão e tente de novo.", "The model could not be loaded. Check your connection and try again.")}</p>
                <p class="note" lang="en">{failure}</p>
                <button type="button" class="primary" on:click=move |_| engines.retry()>{say("Tentar de novo", "Try again")}</button>
            </div>
        }
        .into_any(),
    }
    }
}

#[component]
pub fn EngineName(engines: Engines) -> impl IntoView {
    let text = move || {
        let Some(engine) = engines.in_use() else {
            return pick("Preparando a placa de vídeo…", "Preparing the graphics card…").into();
        };
        let remark = match engines.gpu.get() {
            GpuState::Failed(_) => pick(" (a placa de vídeo falhou)", " (the graphics card failed)"),
            GpuState::Slower => {
                pick(" (aqui, mais rápida que a placa de vídeo)", " (faster here than the graphics card)")
            }
            _ => "",
        };
        format!(
            "{} {}{remark}",
            pick("Calculado no seu aparelho. Motor:", "Computed on your device. Engine:"),
            engine.name()
        )
    };
    let id = move || engines.in_use().map(|engine| if engine == Engine::Cpu { "cpu" } else { "webgpu" });
    view! { <p class="engine" data-engine=id hidden=move || engines.loaded().is_none()>{text}</p> }
}
