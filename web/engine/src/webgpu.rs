use std::sync::Arc;

use burn::tensor::Device;
use burn_std::config::{BurnConfig, RuntimeConfig};
use temario_protocol::Reply;
use temario_shared::classifier::{Engine, Gpu};
use temario_shared::network::{DeviceMatrix, Matrix, Ops, Padded, padded_length};
use temario_shared::quantization::QuantizedMatrix;

use crate::reply;

/// The engine, and what to call its device.
pub async fn start() -> crate::Result<(Engine, String)> {
    // With several blocks, burn's search for fusions can wait on one that never closes, and then runs the rest of the
    // pass unfused.
    BurnConfig::try_set(serde_json::from_value(serde_json::json!({"fusion": {"beam_search": {"max_blocks": 1}}}))?);
    // One submission carries a whole forward pass.
    let (device, setup) = Device::wgpu_options().tasks_max(256).init_with_setup_async().await?;
    // After either of these WebGPU goes on returning buffers, full of zeros.
    setup
        .device
        .set_device_lost_callback(|_, message| reply(&Reply::Failed(format!("the GPU device was lost: {message}"))));
    setup
        .device
        .on_uncaptured_error(Arc::new(|error| reply(&Reply::Failed(format!("the GPU reported an error: {error}")))));
    Ok((Engine::Gpu(Arc::new(WebGpu(device))), setup.adapter.get_info().name))
}

/// Quantized weights, and padded batches of few shapes.
struct WebGpu(Device);

/// A batch is a lone text or this many. BERT-base's largest tensor then stays within the 128 MiB that WebGPU promises.
fn batch_size(tokens: usize) -> usize {
    if padded_length(tokens) <= 256 { 32 } else { 8 }
}

impl Gpu for WebGpu {
    fn device(&self) -> &Device {
        &self.0
    }

    fn matrix(&self, weight: &QuantizedMatrix) -> Matrix {
        Matrix::DeviceInt8(DeviceMatrix::new(weight, &self.0))
    }

    fn batches(&self, sequences: &[Vec<u32>]) -> Vec<Vec<usize>> {
        let mut order: Vec<usize> = (0..sequences.len()).collect();
        let length = |index: &usize| padded_length(sequences[*index].len());
        order.sort_by_key(length);
        let buckets = order.chunk_by(|a, b| length(a) == length(b));
        buckets.flat_map(|bucket| bucket.chunks(batch_size(length(&bucket[0])))).map(<[usize]>::to_vec).collect()
    }

    fn ops(&self, mut texts: Vec<Vec<u32>>) -> Box<dyn Ops> {
        if texts.len() > 1 {
            texts.resize(batch_size(texts[0].len()), vec![0]);
        }
        Box::new(Padded::new(&texts, &self.0))
    }
}
