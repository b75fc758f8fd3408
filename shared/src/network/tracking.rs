//! Makes a kernel, with its own backward pass, one node of burn's autodiff graph.

use burn::backend::tensor::FloatTensor;
use burn::backend::{Backend, DispatchKindConversion, DispatchTensor};
use burn::tensor::Tensor;
use burn_autodiff::Autodiff;
use burn_autodiff::checkpoint::{base::Checkpointer, strategy::NoCheckpointing};
use burn_autodiff::grads::Gradients;
use burn_autodiff::ops::{self, Ops, OpsKind};

type Backward<B, const N: usize> = dyn Fn(FloatTensor<B>) -> [FloatTensor<B>; N] + Send + Sync;

struct Node<B: Backend, const N: usize>(Box<Backward<B, N>>);

impl<B: Backend, const N: usize> std::fmt::Debug for Node<B, N> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("kernel")
    }
}

impl<B: Backend, const N: usize> ops::Backward<B, N> for Node<B, N> {
    type State = ();

    fn backward(self, ops: Ops<(), N>, gradients: &mut Gradients, _: &mut Checkpointer) {
        let output_gradient = gradients.consume::<B>(&ops.node);
        for (parent, gradient) in ops.parents.into_iter().zip((self.0)(output_gradient)) {
            if let Some(parent) = parent {
                gradients.register::<B>(parent.id, gradient);
            }
        }
    }
}

/// `kernel` works on `T`, its own view of a tensor of the backend `B`. It returns its output, and what maps that
/// output's gradient to the inputs'.
pub fn track<B: Backend, T, F, const N: usize>(
    inputs: [Tensor<2>; N],
    kernel: impl FnOnce([T; N]) -> (T, F),
) -> Tensor<2>
where
    T: From<FloatTensor<B>> + Into<FloatTensor<B>>,
    F: Fn(T) -> [T; N] + Send + Sync + 'static,
    DispatchTensor: DispatchKindConversion<Autodiff<B>>,
{
    let inputs = inputs.map(|input| input.autodiff().try_into_primitive::<Autodiff<B>>().expect("the kernel's device"));
    let parents = inputs.each_ref().map(|input| input.node());
    let (output, backward) = kernel(inputs.map(|input| input.into_primitive().into()));
    let node = Node::<B, N>(Box::new(move |gradient| backward(gradient.into()).map(Into::into)));
    let node = ops::Backward::<B, N>::prepare::<NoCheckpointing>(node, parents);
    Tensor::from_primitive::<Autodiff<B>>(match node.compute_bound().stateful() {
        OpsKind::Tracked(node) => node.finish((), output.into()),
        OpsKind::UnTracked(node) => node.finish(output.into()),
    })
}
