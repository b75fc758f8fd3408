//! Mean and maximum over each text's tokens. A thread takes one column of one text.

use crate::buffer::{Backward, Buffer, group};
use crate::cubecl::{self, prelude::*};

pub fn mean_max([hidden]: [Buffer; 1], bounds: &[u32]) -> (Buffer, impl Backward<1> + use<>) {
    let (texts, rows, width) = (bounds.len() - 1, hidden.rows(), hidden.columns());
    let (bounds, output, winners) =
        (hidden.indices(bounds), hidden.blank(texts, 2 * width), hidden.blank(texts, width));
    let groups = hidden.groups_for(texts * width);
    forward::launch(
        hidden.client(),
        groups,
        group(),
        hidden.argument(),
        bounds.argument(),
        output.argument(),
        winners.argument(),
        width,
    );
    let backward = move |gradient: Buffer| {
        let output = gradient.zeros(rows, width);
        backward::launch(
            gradient.client(),
            gradient.groups_for(texts * width),
            group(),
            gradient.argument(),
            bounds.argument(),
            winners.argument(),
            output.argument(),
            width,
        );
        [output]
    };
    (output, backward)
}

/// `winners` gets the first row that reaches each maximum.
#[cube(launch)]
fn forward(hidden: &[f32], bounds: &[u32], output: &mut [f32], winners: &mut [u32], width: usize) {
    if ABSOLUTE_POS < winners.len() {
        let (text, column) = (ABSOLUTE_POS / width, ABSOLUTE_POS % width);
        let (start, end) = (bounds[text], bounds[text + 1]);
        let mut sum = 0f32;
        let mut maximum = hidden[start as usize * width + column];
        let mut winner = start;
        for row in start..end {
            let value = hidden[row as usize * width + column];
            sum += value;
            if value > maximum {
                maximum = value;
                winner = row;
            }
        }
        output[2 * text * width + column] = sum / f32::cast_from(end - start);
        output[(2 * text + 1) * width + column] = maximum;
        winners[ABSOLUTE_POS] = winner;
    }
}

#[cube(launch)]
fn backward(gradient: &[f32], bounds: &[u32], winners: &[u32], output: &mut [f32], width: usize) {
    if ABSOLUTE_POS < winners.len() {
        let (text, column) = (ABSOLUTE_POS / width, ABSOLUTE_POS % width);
        let (start, end, winner) = (bounds[text], bounds[text + 1], winners[ABSOLUTE_POS]);
        let share = gradient[2 * text * width + column] / f32::cast_from(end - start);
        let prize = gradient[(2 * text + 1) * width + column];
        for row in start..end {
            output[row as usize * width + column] = share + select(row == winner, prize, 0f32);
        }
    }
}
