//! What `temario site` wrote into index.html, and what the address asks for.

use gloo::utils::{body, window};

/// One of the body's `data-` attributes.
pub fn setting(name: &str) -> String {
    body().get_attribute(&format!("data-{name}")).unwrap_or_default()
}

pub fn query_parameter(name: &str) -> Option<String> {
    web_sys::UrlSearchParams::new_with_str(&window().location().search().ok()?).ok()?.get(name)
}

/// A setting that lists files.
pub fn files(name: &str) -> Vec<String> {
    setting(name).split_whitespace().map(String::from).collect()
}

/// The address of the site's folder.
pub fn root() -> String {
    let page = window().location().href().unwrap_or_default();
    web_sys::Url::new_with_base("./", &page).map(|url| url.href()).unwrap_or_default()
}

pub fn model_bytes() -> u64 {
    setting("model-bytes").parse().unwrap_or(0)
}
