//! The linear layer on floats.

use rten_gemm::{BiasVector, GemmExecutor, GemmInputA, GemmInputB, GemmUninitOptions};
use rten_tensor::prelude::*;
use rten_tensor::{Matrix, NdTensorView};

use super::buffer::{Backward, Buffer};
use super::simd::{add, column_sums};

/// A way to multiply two matrices and add a bias to each row.
pub type Product = fn(Matrix, Matrix, Option<&[f32]>) -> Buffer;

/// The product in bfloat16, on a CPU where that is faster than f32.
pub fn bf16_product() -> Option<Product> {
    #[cfg(target_arch = "x86_64")]
    if super::bf16::is_fast() {
        return Some(super::bf16::product);
    }
    None
}

/// Unless the weight `learns`, its gradient is never read, and is not computed.
pub fn linear([input, weight, bias]: [Buffer; 3], product: Product, learns: bool) -> (Buffer, impl Backward<3>) {
    let output = product(view(&input), view(&weight).transposed(), Some(bias.values()));
    let backward = move |gradient: Buffer| {
        let (values, outputs) = (gradient.values(), gradient.columns());
        // Two products at once give each core a whole one, with no waiting between blocks.
        let (input_gradient, weight_gradient) = rayon::join(
            || product(view(&gradient), view(&weight), None),
            || if learns { product(view(&gradient).transposed(), view(&input), None) } else { weight.clone() },
        );
        let bias_gradient = column_sums(
            gradient.rows(),
            outputs,
            #[inline(always)]
            |row, sums| add(sums, &values[row * outputs..]),
        );
        [input_gradient, weight_gradient, Buffer::new(bias_gradient, outputs)]
    };
    (output, backward)
}

fn view(buffer: &Buffer) -> Matrix<'_> {
    NdTensorView::from_data([buffer.rows(), buffer.columns()], buffer.values())
}

pub fn f32_product(left: Matrix, right: Matrix, bias: Option<&[f32]>) -> Buffer {
    let size = left.size(0) * right.size(1);
    let mut values = Vec::with_capacity(size);
    let options = GemmUninitOptions { bias: bias.map(BiasVector::Row), ..Default::default() };
    let output = &mut values.spare_capacity_mut()[..size];
    GemmExecutor::<f32>::new()
        .gemm_uninit(output, GemmInputA::Unpacked(left), GemmInputB::Unpacked(right), options)
        .expect("the shapes agree");
    // SAFETY: `gemm_uninit` wrote all `size` values.
    unsafe { values.set_len(size) };
    Buffer::new(values, right.size(1))
}
