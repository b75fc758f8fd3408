//! The exact GELU. burn's own takes the gradient of the tanh approximation.

use std::f32::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use crate::buffer::{Backward, Buffer, group};
use crate::cubecl::{self, prelude::*};

/// The standard normal density at zero.
const PEAK: f32 = FRAC_1_SQRT_2 * FRAC_2_SQRT_PI / 2.0;

pub fn gelu([input]: [Buffer; 1]) -> (Buffer, impl Backward<1>) {
    (run(&input, None), move |gradient: Buffer| [run(&input, Some(&gradient))])
}

fn run(input: &Buffer, gradient: Option<&Buffer>) -> Buffer {
    let output = input.blank_alike();
    gelu_kernel::launch(
        input.client(),
        input.groups_for(input.size() / input.lanes()),
        group(),
        input.lanes(),
        input.argument(),
        gradient.unwrap_or(input).argument(),
        output.argument(),
        gradient.is_some(),
    );
    output
}

#[cube(launch)]
fn gelu_kernel<N: Size>(
    input: &[Vector<f32, N>],
    gradient: &[Vector<f32, N>],
    output: &mut [Vector<f32, N>],
    #[comptime] is_backward: bool,
) {
    if ABSOLUTE_POS < output.len() {
        let value = input[ABSOLUTE_POS];
        let half = Vector::<f32, N>::new(0.5f32);
        let share = (value * Vector::new(FRAC_1_SQRT_2)).erf() * half + half;
        if is_backward {
            let density = (value * value * Vector::new(-0.5f32)).exp() * Vector::new(PEAK);
            output[ABSOLUTE_POS] = gradient[ABSOLUTE_POS] * (share + value * density);
        } else {
            output[ABSOLUTE_POS] = value * share;
        }
    }
}
