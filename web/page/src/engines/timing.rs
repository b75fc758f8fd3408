//! Timing an engine on this device.

use temario_protocol::Query;

use super::worker::{Failure, Worker};
use crate::measure::performance;

const SAMPLE: &str = "Obriga as empresas de transporte coletivo a informar, em cada ponto de parada, os horários \
                      e o preço da passagem, e fixa multa para o descumprimento.";
const MOST_ROUNDS: usize = 9;
const ENOUGH_MS: f64 = 1000.0;

/// The median time for `texts` ordinary summaries at once, after a round to warm up.
pub async fn milliseconds_for(worker: &Worker, texts: usize) -> Result<f64, Failure> {
    let queries = vec![Query { summary: SAMPLE.into(), ..Query::default() }; texts];
    worker.classify(queries.clone(), None).await?;
    let mut times = Vec::new();
    while times.len() < MOST_ROUNDS && times.iter().sum::<f64>() < ENOUGH_MS {
        let started = performance().now();
        worker.classify(queries.clone(), None).await?;
        times.push(performance().now() - started);
    }
    times.sort_unstable_by(f64::total_cmp);
    Ok(times[times.len() / 2])
}
