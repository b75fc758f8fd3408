//! The bridge between burn's tensors and kernels that work on slices.

use burn::tensor::{Tensor, TensorData};
use burn_flex::{Flex, FlexTensor};

/// A row-major f32 matrix that shares its memory with the tensor it came from.
#[derive(Clone)]
pub struct Buffer(FlexTensor);

impl Buffer {
    pub fn new(values: Vec<f32>, columns: usize) -> Self {
        let shape = [values.len() / columns, columns];
        Self(FlexTensor::from_data(TensorData::new(values, shape)))
    }

    pub fn rows(&self) -> usize {
        self.0.layout().shape()[0]
    }

    pub fn columns(&self) -> usize {
        self.0.layout().shape()[1]
    }

    pub fn values(&self) -> &[f32] {
        self.0.as_slice().expect("a buffer is contiguous f32")
    }

    /// Copies first if another tensor shares the memory.
    pub fn values_mut(&mut self) -> &mut [f32] {
        let (start, end) = self.0.layout().contiguous_offsets().expect("a buffer is contiguous");
        &mut self.0.storage_mut()[start..end]
    }
}

impl From<FlexTensor> for Buffer {
    fn from(tensor: FlexTensor) -> Self {
        Self(tensor.to_contiguous())
    }
}

impl From<Buffer> for FlexTensor {
    fn from(buffer: Buffer) -> Self {
        buffer.0
    }
}

impl From<Tensor<2>> for Buffer {
    fn from(tensor: Tensor<2>) -> Self {
        tensor.try_into_primitive::<Flex>().expect("a CPU tensor outside autodiff").into()
    }
}

impl From<Buffer> for Tensor<2> {
    fn from(buffer: Buffer) -> Self {
        Self::from_primitive::<Flex>(buffer.0)
    }
}

/// Maps the gradient of a kernel's output to the gradients of its `N` inputs.
pub trait Backward<const N: usize>: Fn(Buffer) -> [Buffer; N] + Send + Sync + 'static {}

impl<const N: usize, F: Fn(Buffer) -> [Buffer; N] + Send + Sync + 'static> Backward<N> for F {}

/// Runs a kernel and, under autodiff, records its backward pass as one node of the graph.
pub fn apply<const N: usize, B: Backward<N>>(
    inputs: [Tensor<2>; N],
    kernel: impl FnOnce([Buffer; N]) -> (Buffer, B),
) -> Tensor<2> {
    #[cfg(feature = "train")]
    if inputs.iter().any(Tensor::is_autodiff) {
        return crate::network::track::<Flex, _, _, N>(inputs, kernel);
    }
    kernel(inputs.map(Buffer::from)).0.into()
}

pub fn is_tracked(_tensor: &Tensor<2>) -> bool {
    #[cfg(feature = "train")]
    return _tensor.is_autodiff();
    #[cfg(not(feature = "train"))]
    false
}
