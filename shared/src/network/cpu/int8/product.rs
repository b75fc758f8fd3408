//! The integer product on native CPUs.

use rten_gemm::{GemmExecutor, GemmInputA, GemmInputB, PackedBMatrix, QuantParams};
use rten_tensor::NdTensorView;

pub struct Weights {
    gemm: GemmExecutor<u8, i8, i32>,
    packed: PackedBMatrix<i8>,
}

impl Weights {
    /// `integers` is `[outputs, inputs]`.
    pub fn new(integers: &[i8], inputs: usize) -> Self {
        let gemm = GemmExecutor::new();
        let packed = gemm.prepack_b(NdTensorView::from_data([integers.len() / inputs, inputs], integers).transposed());
        Self { gemm, packed }
    }

    /// Each row of `bytes`, less its zero point, times the weights: `[tokens, outputs]`.
    pub fn multiply(&self, bytes: &[u8], zero_points: &[u8]) -> Vec<i32> {
        let size = zero_points.len() * self.packed.cols();
        let mut sums = Vec::with_capacity(size);
        let rows = NdTensorView::from_data([zero_points.len(), self.packed.rows()], bytes);
        // Left to itself, the product would pack these again for each thread's share of the outputs.
        let rows =
            self.gemm.prepack_a_quantized(rows, QuantParams { zero_point: zero_points }).expect("a zero point a row");
        let output = &mut sums.spare_capacity_mut()[..size];
        let (left, right) = (GemmInputA::Packed(&rows), GemmInputB::Packed(&self.packed));
        self.gemm.gemm_uninit(output, left, right, Default::default()).expect("the shapes agree");
        // SAFETY: `gemm_uninit` wrote all `size` values.
        unsafe { sums.set_len(size) };
        sums
    }
}
