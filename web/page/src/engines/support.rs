//! What this browser can run.

use js_sys::{Function, Promise, Reflect, Uint8Array, WebAssembly};
use wasm_bindgen::{JsCast, JsValue};
use wasm_bindgen_futures::JsFuture;

pub fn has_relaxed_simd() -> bool {
    #[rustfmt::skip]
    const MODULE: [u8; 31] = [
        0, b'a', b's', b'm', 1, 0, 0, 0,
        1, 6, 1, 0x60, 1, 0x7b, 1, 0x7b, // one type: v128 to v128
        3, 2, 1, 0, // one function of that type
        10, 9, 1, 7, 0, 0x20, 0, 0xfd, 0x81, 0x02, 0x0b, // its body: i32x4.relaxed_trunc_f32x4_s of its argument
    ];
    WebAssembly::validate(&Uint8Array::from(&MODULE[..])).unwrap_or(false)
}

pub struct Adapter {
    pub name: String,
    /// Emulated on the CPU, and so slower than the CPU engine.
    pub is_software: bool,
}

/// web-sys offers WebGPU only behind an unstable flag, so this goes through reflection.
pub async fn webgpu_adapter() -> Option<Adapter> {
    let get = |object: &JsValue, name: &str| Reflect::get(object, &name.into()).ok().filter(JsValue::is_truthy);
    let gpu = get(&gloo::utils::window().navigator(), "gpu")?;
    let request: Promise =
        get(&gpu, "requestAdapter")?.dyn_into::<Function>().ok()?.call0(&gpu).ok()?.dyn_into().ok()?;
    let adapter = JsFuture::from(request).await.ok().filter(JsValue::is_truthy)?;
    let info = get(&adapter, "info").unwrap_or_default();
    let words = ["vendor", "architecture", "description"].into_iter().filter_map(|name| get(&info, name)?.as_string());
    let name = words.collect::<Vec<_>>().join(" ");
    // The flag moved from the adapter to its info, and browsers have one or the other.
    let is_fallback = [&info, &adapter].into_iter().any(|object| get(object, "isFallbackAdapter").is_some());
    Some(Adapter { is_software: is_fallback || name.contains("swiftshader"), name })
}
