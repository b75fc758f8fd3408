//! Temário's page. It searches the bills itself; the model runs in workers.
#![cfg(target_arch = "wasm32")]

mod data;
mod engines;
mod language;
mod measure;
mod route;
mod site;
mod views;

use wasm_bindgen::prelude::*;

#[wasm_bindgen(start)]
fn start() {
    console_error_panic_hook::set_once();
    if let Some(placeholder) = gloo::utils::document().get_element_by_id("starting") {
        placeholder.remove();
    }
    leptos::mount::mount_to_body(views::App);
}
