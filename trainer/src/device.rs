//! Choosing what to compute on.

use std::fmt;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use burn::tensor::wgpu::WgpuBackend;
use burn::tensor::{DType, Device, DeviceKind, FloatDType};
use cubecl_runtime::config::cache::CacheConfig;
use cubecl_runtime::config::{CubeClRuntimeConfig, RuntimeConfig};
use serde::{Deserialize, Serialize};
use temario_gpu::GpuBatch;
use temario_shared::classifier::{Engine, Gpu};
use temario_shared::network::{Matrix, Ops, Packed, matrix};
use temario_shared::quantization::QuantizedMatrix;
use wgpu::{AdapterInfo, Backend, Backends, DeviceType};

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub enum DeviceChoice {
    /// A real GPU if there is one, else all CPU cores
    Auto,
    /// A GPU, even one emulated in software
    Gpu,
    /// All CPU cores
    Cpu,
}

/// The precision of matrix products in training. Weights and all else stay in f32.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    /// f16 where the GPU has it, bf16 where the CPU gains by it
    Auto,
    F32,
    F16,
}

#[derive(Clone)]
pub struct Compute {
    pub device: Device,
    adapter: Option<AdapterInfo>,
    products: FloatDType,
}

impl Compute {
    pub fn cpu() -> Self {
        Self { device: Device::flex(), adapter: None, products: FloatDType::F32 }
    }

    pub fn new(choice: DeviceChoice) -> Result<Self> {
        let adapter = match choice {
            DeviceChoice::Cpu => None,
            DeviceChoice::Auto => best_adapter().filter(|adapter| adapter.device_type != DeviceType::Cpu),
            DeviceChoice::Gpu => {
                Some(best_adapter().context("no GPU found through Vulkan, Metal or DX12; use --device cpu")?)
            }
        };
        let Some(adapter) = adapter else { return Ok(Self::cpu()) };
        keep_tuning_in_user_cache();
        let kind = match adapter.device_type {
            DeviceType::DiscreteGpu => DeviceKind::DiscreteGpu(0),
            DeviceType::IntegratedGpu => DeviceKind::IntegratedGpu(0),
            DeviceType::VirtualGpu => DeviceKind::VirtualGpu(0),
            DeviceType::Cpu => DeviceKind::Cpu,
            DeviceType::Other => DeviceKind::DefaultDevice,
        };
        let api = match adapter.backend {
            Backend::Metal => WgpuBackend::Metal,
            Backend::Dx12 => WgpuBackend::Dx12,
            _ => WgpuBackend::Vulkan,
        };
        let started = Device::wgpu_options().device_kind(kind).graphics_api(api).init_with_setup();
        let (device, setup) = started.with_context(|| format!("cannot start {}; use --device cpu", adapter.name))?;
        Ok(Self { device, adapter: Some(setup.adapter.get_info()), products: FloatDType::F32 })
    }

    pub fn with_precision(mut self, precision: Precision) -> Result<Self> {
        let has_f16 = self.is_gpu() && self.device.supports_dtype(DType::F16);
        ensure!(has_f16 || precision != Precision::F16, "{self} cannot compute in f16");
        self.products = match precision {
            Precision::Auto | Precision::F16 if has_f16 => FloatDType::F16,
            Precision::Auto if !self.is_gpu() && Packed::has_bf16() => FloatDType::BF16,
            _ => FloatDType::F32,
        };
        Ok(self)
    }

    pub fn is_gpu(&self) -> bool {
        self.adapter.is_some()
    }

    /// bf16 has the range of f32; f16 does not.
    pub fn needs_loss_scale(&self) -> bool {
        self.products == FloatDType::F16
    }

    pub fn batch(&self, sequences: &[Vec<u32>]) -> Box<dyn Ops> {
        if self.is_gpu() {
            Box::new(GpuBatch::new(sequences, self.products))
        } else if self.products == FloatDType::BF16 {
            Box::new(Packed::new(sequences).in_bf16())
        } else {
            Box::new(Packed::new(sequences))
        }
    }

    pub fn engine(&self) -> Engine {
        if self.is_gpu() { Engine::Gpu(Arc::new(self.clone())) } else { Engine::Cpu }
    }
}

impl Gpu for Compute {
    fn device(&self) -> &Device {
        &self.device
    }

    fn matrix(&self, weight: &QuantizedMatrix) -> Matrix {
        Matrix::Float(matrix(weight.dequantize(), [weight.rows(), weight.columns], &self.device))
    }

    fn batches(&self, sequences: &[Vec<u32>]) -> Vec<Vec<usize>> {
        /// BERT-base's largest tensor then stays within the 128 MiB that Vulkan promises.
        const MOST_TOKENS: usize = 8192;
        let (mut batches, mut tokens) = (Vec::new(), MOST_TOKENS);
        for (index, sequence) in sequences.iter().enumerate() {
            tokens += sequence.len();
            match batches.last_mut().filter(|_| tokens <= MOST_TOKENS) {
                Some(batch) => Vec::push(batch, index),
                None => {
                    batches.push(vec![index]);
                    tokens = sequence.len();
                }
            }
        }
        batches
    }

    fn ops(&self, texts: Vec<Vec<u32>>) -> Box<dyn Ops> {
        self.batch(&texts)
    }
}

impl fmt::Display for Compute {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let precision = DType::from(self.products).name();
        let Some(adapter) = &self.adapter else {
            return write!(formatter, "CPU, {} threads, {precision}", rayon::current_num_threads());
        };
        let kind = if adapter.device_type == DeviceType::Cpu { "software GPU (slow)" } else { "GPU" };
        write!(formatter, "{kind} {} through {:?}, {precision}", adapter.name, adapter.backend)
    }
}

fn best_adapter() -> Option<AdapterInfo> {
    let backends = Backends::VULKAN | Backends::METAL | Backends::DX12;
    let descriptor = wgpu::InstanceDescriptor { backends, ..wgpu::InstanceDescriptor::new_without_display_handle() };
    let adapters = pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(backends));
    adapters.iter().map(wgpu::Adapter::get_info).min_by_key(preference)
}

fn preference(adapter: &AdapterInfo) -> (u8, u8) {
    let kind = match adapter.device_type {
        DeviceType::DiscreteGpu => 0,
        DeviceType::IntegratedGpu => 1,
        DeviceType::VirtualGpu => 2,
        DeviceType::Other => 3,
        DeviceType::Cpu => 4,
    };
    // On a Mac, Vulkan is only a layer over Metal.
    let api = match adapter.backend {
        Backend::Metal => 0,
        Backend::Vulkan => 1,
        _ => 2,
    };
    (kind, api)
}

/// By default tuning goes to `target/` of whatever Cargo project the user stands in, and kernels are not kept.
fn keep_tuning_in_user_cache() {
    static CONFIGURED: std::sync::Once = std::sync::Once::new();
    CONFIGURED.call_once(|| {
        let mut config = CubeClRuntimeConfig::default().override_from_env();
        config.environment.path = CacheConfig::Global;
        config.compilation.cache = true;
        CubeClRuntimeConfig::set(config);
    });
}
