//! The exact (erf) GELU.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use rayon::prelude::*;
use rten_simd::ops::{BitOps, NumOps};
use rten_simd::{Isa, SimdUnaryOp};
use rten_vecmath::{Erf, Exp, Gelu};

use super::buffer::{Backward, Buffer};
use super::simd::ROWS_PER_TASK;

pub fn gelu([input]: [Buffer; 1]) -> (Buffer, impl Backward<1>) {
    let (size, task) = (input.values().len(), ROWS_PER_TASK * input.columns());
    let mut output = Vec::with_capacity(size);
    let tasks = input.values().par_chunks(task).zip(output.spare_capacity_mut()[..size].par_chunks_mut(task));
    tasks.for_each(|(input, output)| {
        Gelu {}.map(input, output);
    });
    // SAFETY: the tasks cover all `size` values, and `map` writes every value it is given.
    unsafe { output.set_len(size) };
    let output = Buffer::new(output, input.columns());

    let backward = move |mut gradient: Buffer| {
        let columns = input.columns();
        let rows = gradient.values_mut().par_chunks_mut(columns).zip(input.values().par_chunks(columns));
        rows.for_each_init(
            || Vec::with_capacity(columns),
            |scratch, (gradient, input)| {
                let slopes = Slope.map(input, &mut scratch.spare_capacity_mut()[..columns]);
                gradient.iter_mut().zip(slopes).for_each(|(gradient, slope)| *gradient *= *slope);
            },
        );
        [gradient]
    };
    (output, backward)
}

/// The derivative Φ(x) + x φ(x), with Φ and φ the normal distribution and density.
struct Slope;

impl SimdUnaryOp<f32> for Slope {
    #[inline(always)]
    fn eval<I: Isa>(&self, isa: I, x: I::F32) -> I::F32 {
        let ops = isa.f32();
        let half = ops.splat(0.5);
        let distribution = ops.mul_add(Erf::apply(isa, ops.mul(x, ops.splat(FRAC_1_SQRT_2))), half, half);
        // The floor keeps the bell out of subnormal numbers, which many CPUs multiply slowly.
        let exponent = ops.max(ops.mul(ops.mul(x, x), ops.splat(-0.5)), ops.splat(-30.0));
        let density = ops.mul(Exp::apply(isa, exponent), ops.splat(0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2));
        ops.mul_add(x, density, distribution)
    }
}
