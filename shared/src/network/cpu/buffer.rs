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

    fn contiguous(tensor: FlexTensor) -> Self {
        Self(tensor.to_contiguous())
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

impl From<Tensor<2>> for Buffer {
    fn from(tensor: Tensor<2>) -> Self {
        Self::contiguous(tensor.try_into_primitive::<Flex>().expect("a CPU tensor outside autodiff"))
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
        return autodiff::apply(inputs, kernel);
    }
    kernel(inputs.map(Buffer::from)).0.into()
}

pub fn is_tracked(_tensor: &Tensor<2>) -> bool {
    #[cfg(feature = "train")]
    return _tensor.is_autodiff();
    #[cfg(not(feature = "train"))]
    false
}

#[cfg(feature = "train")]
mod autodiff {
    use std::sync::Arc;

    use burn::tensor::Tensor;
    use burn_autodiff::Autodiff;
    use burn_autodiff::checkpoint::{base::Checkpointer, strategy::NoCheckpointing};
    use burn_autodiff::grads::Gradients;
    use burn_autodiff::ops::{self, Ops, OpsKind};
    use burn_flex::Flex;

    use super::{Backward, Buffer};

    struct Node<const N: usize>(Arc<dyn Backward<N>>);

    impl<const N: usize> std::fmt::Debug for Node<N> {
        fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
            formatter.write_str("CPU kernel")
        }
    }

    impl<const N: usize> ops::Backward<Flex, N> for Node<N> {
        type State = ();

        fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
            let output_gradient = Buffer::contiguous(gradients.consume::<Flex>(&ops.node));
            for (parent, gradient) in ops.parents.into_iter().zip((self.0)(output_gradient)) {
                if let Some(parent) = parent {
                    gradients.register::<Flex>(parent.id, gradient.0);
                }
            }
        }
    }

    pub fn apply<const N: usize, B: Backward<N>>(
        inputs: [Tensor<2>; N],
        kernel: impl FnOnce([Buffer; N]) -> (Buffer, B),
    ) -> Tensor<2> {
        let inputs = inputs.map(|input| input.autodiff().try_into_primitive::<Autodiff<Flex>>().expect("a CPU tensor"));
        let parents = inputs.each_ref().map(|input| input.node());
        let (output, backward) = kernel(inputs.map(|input| Buffer::contiguous(input.into_primitive())));
        let node = ops::Backward::<Flex, N>::prepare::<NoCheckpointing>(Node(Arc::new(backward)), parents);
        Tensor::from_primitive::<Autodiff<Flex>>(match node.compute_bound().stateful() {
            OpsKind::Tracked(node) => node.finish((), output.0),
            OpsKind::UnTracked(node) => node.finish(output.0),
        })
    }
}
