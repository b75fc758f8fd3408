use std::sync::Arc;

use burn::tensor::Device;
use temario_protocol::Reply;
use temario_shared::classifier::Engine;
use temario_shared::network::configure_fusion;

use crate::reply;

/// The engine, and what to call its device.
pub async fn start() -> crate::Result<(Engine, String)> {
    configure_fusion();
    // One submission carries a whole forward pass.
    let (device, setup) = Device::wgpu_options().tasks_max(256).init_with_setup_async().await?;
    // After either of these WebGPU goes on returning buffers, full of zeros.
    setup
        .device
        .set_device_lost_callback(|_, message| reply(&Reply::Failed(format!("the GPU device was lost: {message}"))));
    setup
        .device
        .on_uncaptured_error(Arc::new(|error| reply(&Reply::Failed(format!("the GPU reported an error: {error}")))));
    Ok((Engine::Gpu(device), setup.adapter.get_info().name))
}
