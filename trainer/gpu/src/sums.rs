//! Sums down columns.

use crate::buffer::{Buffer, group};
use crate::cubecl::{self, prelude::*};

/// Up to this many rows are added in one pass. More take two, so that enough threads have work.
const FEW_ROWS: usize = 64;

/// `[1, columns]`: the sums of `values`, each times its counterpart in `factors`.
pub fn column_sums(values: &Buffer, factors: Option<&Buffer>) -> Buffer {
    let rows = values.rows();
    if rows <= FEW_ROWS {
        return add_rows(values, factors, rows);
    }
    let partial = add_rows(values, factors, rows.isqrt());
    add_rows(&partial, None, partial.rows())
}

/// One row for each `chunk` of rows.
fn add_rows(values: &Buffer, factors: Option<&Buffer>, chunk: usize) -> Buffer {
    let sums = values.blank(values.rows().div_ceil(chunk), values.columns());
    add_rows_kernel::launch(
        values.client(),
        values.groups_for(sums.size() / values.lanes()),
        group(),
        values.lanes(),
        values.argument(),
        factors.unwrap_or(values).argument(),
        sums.argument(),
        values.columns() / values.lanes(),
        values.rows(),
        chunk,
        factors.is_some(),
    );
    sums
}

#[cube(launch)]
fn add_rows_kernel<N: Size>(
    values: &[Vector<f32, N>],
    factors: &[Vector<f32, N>],
    sums: &mut [Vector<f32, N>],
    columns: usize,
    rows: usize,
    chunk: usize,
    #[comptime] has_factors: bool,
) {
    if ABSOLUTE_POS < sums.len() {
        let first = ABSOLUTE_POS / columns * chunk;
        let column = ABSOLUTE_POS % columns;
        let mut sum = Vector::<f32, N>::new(0f32);
        for row in first..usize::min(first + chunk, rows) {
            let index = row * columns + column;
            if has_factors {
                sum += values[index] * factors[index];
            } else {
                sum += values[index];
            }
        }
        sums[ABSOLUTE_POS] = sum;
    }
}
