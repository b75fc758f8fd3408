//! Rows of a table. burn's own gradient adds them one after another, on as many threads as a row has values.

use crate::buffer::{Backward, Buffer, group};
use crate::cubecl::{self, prelude::*};

pub fn look_up([table]: [Buffer; 1], rows: Vec<u32>) -> (Buffer, impl Backward<1>) {
    let output = gather(&table, &Vec::from_iter(0..=rows.len() as u32), &rows);
    let table_rows = table.rows();
    let backward = move |gradient: Buffer| {
        let mut uses = Vec::from_iter(0..rows.len() as u32);
        uses.sort_by_key(|&index| rows[index as usize]);
        let mut bounds = vec![0; table_rows + 1];
        rows.iter().for_each(|&row| bounds[row as usize + 1] += 1);
        (1..bounds.len()).for_each(|row| bounds[row] += bounds[row - 1]);
        [gather(&gradient, &bounds, &uses)]
    };
    (output, backward)
}

/// Row `i` is the sum of the source's rows `rows[bounds[i]..bounds[i + 1]]`.
fn gather(source: &Buffer, bounds: &[u32], rows: &[u32]) -> Buffer {
    let output = source.blank(bounds.len() - 1, source.columns());
    gather_kernel::launch(
        source.client(),
        source.groups_for(output.size() / source.lanes()),
        group(),
        source.lanes(),
        source.argument(),
        source.indices(&[bounds, rows].concat()).argument(),
        output.argument(),
        source.columns() / source.lanes(),
        bounds.len(),
    );
    output
}

#[cube(launch)]
fn gather_kernel<N: Size>(
    source: &[Vector<f32, N>],
    indices: &[u32],
    output: &mut [Vector<f32, N>],
    columns: usize,
    rows_start: usize,
) {
    if ABSOLUTE_POS < output.len() {
        let (row, column) = (ABSOLUTE_POS / columns, ABSOLUTE_POS % columns);
        let mut sum = Vector::<f32, N>::new(0f32);
        for index in indices[row] as usize..indices[row + 1] as usize {
            sum += source[indices[rows_start + index] as usize * columns + column];
        }
        output[ABSOLUTE_POS] = sum;
    }
}
