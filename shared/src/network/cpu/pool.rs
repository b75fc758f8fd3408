//! Mean and maximum over each text's tokens.

use super::Spans;
use super::buffer::{Backward, Buffer};
use super::simd::add;

pub fn mean_max([hidden]: [Buffer; 1], spans: Spans) -> (Buffer, impl Backward<1>) {
    let width = hidden.columns();
    let mut output = vec![0.0; spans.len() * 2 * width];
    for (span, output) in spans.iter().zip(output.chunks_mut(2 * width)) {
        let (means, maxima) = output.split_at_mut(width);
        maxima.fill(f32::MIN);
        for row in hidden.values()[span.start * width..span.end * width].chunks(width) {
            add(means, row);
            maxima.iter_mut().zip(row).for_each(|(max, &value)| *max = if value > *max { value } else { *max });
        }
        means.iter_mut().for_each(|mean| *mean /= span.len() as f32);
    }
    let output = Buffer::new(output, 2 * width);

    let pooled = output.clone();
    let backward = move |gradient: Buffer| {
        let states = hidden.values();
        let mut hidden_gradient = Vec::with_capacity(states.len());
        let texts = gradient.values().chunks(2 * width).zip(pooled.values().chunks(2 * width));
        for (span, (gradient, pooled)) in spans.iter().zip(texts) {
            let shares: Vec<f32> = gradient[..width].iter().map(|mean| mean / span.len() as f32).collect();
            // The first token to reach a maximum takes its gradient.
            let mut unclaimed = gradient[width..].to_vec();
            for row in states[span.start * width..span.end * width].chunks(width) {
                let columns = row.iter().zip(&pooled[width..]).zip(shares.iter().zip(&mut unclaimed));
                hidden_gradient.extend(columns.map(|((value, max), (share, unclaimed))| {
                    let claimed = if value == max { *unclaimed } else { 0.0 };
                    *unclaimed -= claimed;
                    share + claimed
                }));
            }
        }
        [Buffer::new(hidden_gradient, width)]
    };
    (output, backward)
}
