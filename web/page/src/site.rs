//! What `temario site` wrote into index.html, and what the address asks for.

use gloo::utils::{body, window};

/// One of the body's `data-` attributes.
pub fn setting(name: &str) -> String {
    body().get_attribute(&format!("data-{name}")).unwrap_or_default()
}

pub fn query_parameter(name: &str) -> Option<String> {
    web_sys::UrlSearchParams::new_with_str(&window().location().search().ok()?).ok()?.get(name)
}
