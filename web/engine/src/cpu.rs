use temario_shared::classifier::Engine;

/// The engine, and what to call its device.
pub async fn start() -> crate::Result<(Engine, String)> {
    let instructions = if cfg!(feature = "relaxed-simd") { "relaxed SIMD" } else { "SIMD" };
    Ok((Engine::Cpu, format!("int8, WebAssembly {instructions}")))
}
