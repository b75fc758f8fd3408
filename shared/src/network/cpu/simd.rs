//! Running ordinary loops with the widest vectors this CPU has.

use rayon::prelude::*;
use rten_simd::{Isa, SimdOp};

/// Compiles `work` once for each instruction set and runs the best. The closure, and whatever
/// it calls in its loops, must be `#[inline(always)]`.
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    struct Work<F>(F);

    impl<T, F: FnOnce() -> T> SimdOp for Work<F> {
        type Output = T;

        #[inline(always)]
        fn eval<I: Isa>(self, _: I) -> T {
            (self.0)()
        }
    }

    Work(work).dispatch()
}

/// Rows given to a thread at once. It is fixed, so sums do not depend on the number of cores,
/// and one text of ordinary length stays on one thread.
pub const ROWS_PER_TASK: usize = 128;

/// Sums, over all rows, the `columns` values that `add_row` adds for each.
pub fn column_sums(rows: usize, columns: usize, add_row: impl Fn(usize, &mut [f32]) + Sync) -> Vec<f32> {
    let partial_sums = (0..rows).into_par_iter().step_by(ROWS_PER_TASK).map(|first| {
        let mut sums = vec![0.0; columns];
        vectorized(
            #[inline(always)]
            || (first..rows.min(first + ROWS_PER_TASK)).for_each(|row| add_row(row, &mut sums)),
        );
        sums
    });
    let mut total = vec![0.0; columns];
    partial_sums.collect::<Vec<_>>().iter().for_each(|sums| add(&mut total, sums));
    total
}

#[inline(always)]
pub fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

/// Sixteen running sums, because the compiler may not reorder a single one into vectors.
#[inline(always)]
pub fn dot(a: &[f32], b: &[f32]) -> f32 {
    let ((a_blocks, a_rest), (b_blocks, b_rest)) = (a.as_chunks::<16>(), b.as_chunks::<16>());
    let mut sums = [0.0; 16];
    for (a, b) in a_blocks.iter().zip(b_blocks) {
        for lane in 0..16 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    sums.iter().sum::<f32>() + a_rest.iter().zip(b_rest).map(|(a, b)| a * b).sum::<f32>()
}
