//! The bridge between burn's tensors and kernels.

use burn::tensor::{DType, Tensor};
use burn_cubecl::Cube;
use burn_cubecl::kernel::into_contiguous;
use burn_cubecl::ops::numeric::{empty_device_contiguous_dtype, zeros_client};
use burn_cubecl::tensor::CubeTensor;
use temario_shared::network::track;

use crate::cubecl::calculate_cube_count_elemwise;
use crate::cubecl::prelude::*;

/// How many threads a kernel's workgroup has, unless it shares a row among them.
pub const GROUP: u32 = 128;

/// A row-major matrix in a GPU's memory.
#[derive(Clone)]
pub struct Buffer(pub CubeTensor);

impl Buffer {
    pub fn rows(&self) -> usize {
        self.0.meta.shape()[0]
    }

    pub fn columns(&self) -> usize {
        self.0.meta.shape()[1]
    }

    pub fn size(&self) -> usize {
        self.0.meta.num_elements()
    }

    pub fn lanes(&self) -> usize {
        lanes(self.columns())
    }

    pub fn client(&self) -> &Client {
        &self.0.client
    }

    pub fn argument(&self) -> BufferArg {
        self.0.clone().into_buffer_arg()
    }

    /// A new f32 matrix on the same device, whose every value a kernel must write.
    pub fn blank(&self, rows: usize, columns: usize) -> Self {
        let shape = [rows, columns].into();
        Self(empty_device_contiguous_dtype(self.client().clone(), self.0.device.clone(), shape, DType::F32))
    }

    pub fn blank_alike(&self) -> Self {
        self.blank(self.rows(), self.columns())
    }

    pub fn zeros(&self, rows: usize, columns: usize) -> Self {
        zeros_client(self.client().clone(), self.0.device.clone(), [rows, columns].into(), DType::F32).into()
    }

    /// Sends `values` to the same device.
    pub fn indices(&self, values: &[u32]) -> Self {
        let (handle, shape) = (self.client().create_from_slice(bytemuck::cast_slice(values)), [1, values.len()].into());
        Self(CubeTensor::new_contiguous(self.client().clone(), self.0.device.clone(), shape, handle, DType::U32))
    }

    /// The same memory in another shape.
    pub fn reshaped<const D: usize>(&self, shape: [usize; D]) -> CubeTensor {
        let CubeTensor { client, device, handle, dtype, .. } = self.0.clone();
        CubeTensor::new_contiguous(client, device, shape.into(), handle, dtype)
    }

    /// Enough workgroups of [`group`] for this many threads. There may be more.
    pub fn groups_for(&self, threads: usize) -> CubeCount {
        calculate_cube_count_elemwise(self.client(), threads, group())
    }
}

pub fn group() -> CubeDim {
    CubeDim::new_1d(GROUP)
}

/// How many of a row's values a thread takes at once.
pub fn lanes(columns: usize) -> usize {
    if columns.is_multiple_of(4) { 4 } else { 1 }
}

impl From<CubeTensor> for Buffer {
    fn from(tensor: CubeTensor) -> Self {
        Self(into_contiguous(tensor))
    }
}

impl From<Buffer> for CubeTensor {
    fn from(buffer: Buffer) -> Self {
        buffer.0
    }
}

impl From<Tensor<2>> for Buffer {
    fn from(tensor: Tensor<2>) -> Self {
        tensor.try_into_primitive::<Cube>().expect("a GPU tensor outside autodiff").into()
    }
}

impl From<Buffer> for Tensor<2> {
    fn from(buffer: Buffer) -> Self {
        Self::from_primitive::<Cube>(buffer.0)
    }
}

/// Maps the gradient of a kernel's output to the gradients of its `N` inputs.
pub trait Backward<const N: usize>: Fn(Buffer) -> [Buffer; N] + Send + Sync + 'static {}

impl<const N: usize, F: Fn(Buffer) -> [Buffer; N] + Send + Sync + 'static> Backward<N> for F {}

pub fn apply<const N: usize, B: Backward<N>>(
    inputs: [Tensor<2>; N],
    kernel: impl FnOnce([Buffer; N]) -> (Buffer, B),
) -> Tensor<2> {
    if inputs.iter().any(Tensor::is_autodiff) {
        return track::<Cube, _, _, N>(inputs, kernel);
    }
    kernel(inputs.map(Buffer::from)).0.into()
}
