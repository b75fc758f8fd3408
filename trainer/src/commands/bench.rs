use std::io::{self, Write};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use rand::RngExt;
use serde::Serialize;
use temario_shared::bill::Bill;
use temario_shared::classifier::{Engine, TOLERANCE, largest_difference};
use temario_shared::model::Model;
use temario_shared::network::{Config, Parameter};
use temario_shared::table::Columns;

use super::ModelOption;
use crate::bills;
use crate::device::{Compute, DeviceChoice, Precision};
use crate::files::AtomicFile;
use crate::inference::Runner;
use crate::training::objectives::{Batch, bucketed};
use crate::training::{Learner, Task, TrainingRecipe, download, random};

const CHECKED_STEPS: usize = 3;
const CHECKED_BILLS: usize = 64;
/// How far a device's losses may be from the CPU's, as a share of them. It allows for f16.
const LOSS_TOLERANCE: f32 = 0.01;

/// Time training and classifying on this machine, and check its GPU against the CPU
#[derive(Args)]
#[command(after_help = "Examples:
  temario bench
  temario bench --device gpu --shape 12x768 --input bills.jsonl.gz --json")]
pub struct Bench {
    /// The device to time
    #[arg(long, value_enum, default_value = "auto")]
    device: DeviceChoice,
    /// The precision of matrix products in training
    #[arg(long, value_enum, default_value = "auto")]
    precision: Precision,
    /// The network to train, as LAYERSxWIDTH; BERT-base is 12x768 [default: the model's]
    #[arg(long, value_parser = parse_shape)]
    shape: Option<(usize, usize)>,
    /// Bills in each training step
    #[arg(long, default_value_t = 32, value_parser = clap::value_parser!(u16).range(1..))]
    batch_size: u16,
    /// A table of bills to work on [default: invented ones of ordinary lengths]
    #[arg(long)]
    input: Option<PathBuf>,
    /// The least time to spend on each measurement
    #[arg(long, default_value_t = 5)]
    seconds: u64,
    #[command(flatten)]
    model: ModelOption,
    /// Print JSON
    #[arg(long)]
    json: bool,
    /// Time nothing: write the network's shape and the batches' token ids, for another program to time
    #[arg(long, value_name = "FILE")]
    export: Option<PathBuf>,
}

fn parse_shape(text: &str) -> Result<(usize, usize)> {
    let (layers, width) = text.split_once('x').context("write it like 12x384")?;
    Ok((layers.parse()?, width.parse()?))
}

#[derive(Serialize)]
struct Report {
    device: String,
    shape: String,
    mean_tokens: f64,
    training_samples_per_second: f64,
    /// Absent on the CPU, which is what a GPU is checked against.
    loss_difference: Option<f32>,
    classified_per_second: f64,
    probability_difference: f32,
}

impl Bench {
    pub fn run(self) -> Result<()> {
        let model = self.model.load()?;
        let reference = Runner::new(&model, Engine::Reference)?;
        let bills = self.bills(&model)?;
        let config = self.config(&model)?;
        let example =
            |(index, bill)| Ok((reference.classifier.reader().sequence(bill)?, vec![index % config.subjects]));
        let examples: Vec<_> = bills.iter().enumerate().map(example).collect::<Result<_>>()?;
        let mean_tokens = examples.iter().map(|(ids, _)| ids.len()).sum::<usize>() as f64 / examples.len() as f64;
        let batches = bucketed(examples, self.batch_size.into(), &mut random(0, "bench", 0));
        if let Some(path) = &self.export {
            let batches: Vec<_> = batches.iter().map(|batch| &batch.sequences).collect();
            let work = serde_json::json!({"network": config, "batches": batches});
            return AtomicFile::create(path)?.commit_bytes(work.to_string().as_bytes());
        }

        let compute = Compute::new(self.device)?.with_precision(self.precision)?;
        eprintln!("Timing training on {compute}");
        let loss_difference = compute.is_gpu().then(|| loss_difference(&config, &batches, &compute)).transpose()?;
        let training_samples_per_second = self.time_training(&config, &batches, &compute)?;
        eprintln!("Timing classification");
        let runner = Runner::new(&model, compute.engine())?;
        let checked = &bills[..bills.len().min(CHECKED_BILLS)];
        let probabilities = |runner: &Runner| {
            runner
                .classify(checked)
                .map(|answers| answers.into_iter().flat_map(|answer| answer.probabilities).collect::<Vec<_>>())
        };
        let report = Report {
            device: compute.to_string(),
            shape: format!("{}x{}", config.layers, config.width),
            mean_tokens,
            training_samples_per_second,
            loss_difference,
            probability_difference: largest_difference(&probabilities(&runner)?, &probabilities(&reference)?),
            classified_per_second: self.rate(|| runner.classify(&bills).map(|answers| answers.len()))?,
        };
        self.print(&report)?;
        if report.probability_difference > TOLERANCE
            || loss_difference.is_some_and(|difference| difference > LOSS_TOLERANCE)
        {
            bail!("this device disagrees with the CPU; use --device cpu, and please report it");
        }
        Ok(())
    }

    fn bills(&self, model: &Model) -> Result<Vec<Bill>> {
        let Some(path) = &self.input else {
            let words: Vec<&str> = model.header.probes.iter().flat_map(|probe| probe.bill.summary.split(' ')).collect();
            let invented =
                |n: usize| words.iter().cycle().skip(n).take(14 + n * 7 % 40).copied().collect::<Vec<_>>().join(" ");
            return Ok((0..256).map(invented).map(Bill::from_summary).collect());
        };
        let bills = bills::read_bills(std::slice::from_ref(path), &Columns::default())?;
        ensure!(!bills.is_empty(), "no row of {} has a summary", path.display());
        Ok(bills)
    }

    fn config(&self, model: &Model) -> Result<Config> {
        let own = model.header.network.clone();
        let config = self.shape.map_or(own.clone(), |(layers, width)| {
            let heads = if width.is_multiple_of(12) { 12 } else { (width / 64).max(1) };
            Config { layers, width, heads, intermediate: width.saturating_mul(4), ..own }
        });
        ensure!(config.is_sound(), "that shape is not supported");
        Ok(config)
    }

    fn time_training(&self, config: &Config, batches: &[Batch], compute: &Compute) -> Result<f64> {
        let mut learner = learner(config, compute);
        // A GPU compiles and tunes for each shape once, and that is not what is timed.
        losses(&mut learner, batches.iter().take(if compute.is_gpu() { usize::MAX } else { 1 }))?;
        self.rate(|| {
            losses(&mut learner, batches.iter()).map(|_| batches.iter().map(|batch| batch.sequences.len()).sum())
        })
    }

    /// Items a second, over whole rounds of `work`.
    fn rate(&self, mut work: impl FnMut() -> Result<usize>) -> Result<f64> {
        let (started, mut items) = (Instant::now(), 0);
        while items == 0 || started.elapsed() < Duration::from_secs(self.seconds) {
            items += work()?;
        }
        Ok(items as f64 / started.elapsed().as_secs_f64())
    }

    fn print(&self, report: &Report) -> Result<()> {
        let mut output = io::stdout().lock();
        if self.json {
            return Ok(writeln!(output, "{}", serde_json::to_string_pretty(report)?)?);
        }
        writeln!(output, "Device       {}", report.device)?;
        writeln!(
            output,
            "Training     {:.0} samples/s at {}, {:.0} tokens each",
            report.training_samples_per_second, report.shape, report.mean_tokens
        )?;
        if let Some(difference) = report.loss_difference {
            writeln!(output, "             losses within {:.4}% of the CPU's", 100.0 * difference)?;
        }
        writeln!(output, "Classifying  {:.0} bills/s", report.classified_per_second)?;
        Ok(writeln!(
            output,
            "             probabilities within {:.4} of the f32 reference",
            report.probability_difference
        )?)
    }
}

/// Speed does not depend on the weights, so random ones spare a download.
fn learner(config: &Config, compute: &Compute) -> Learner {
    let mut random = random(0, "bench weights", 0);
    let values = |parameter: &Parameter| {
        let centre = f32::from(parameter.name.ends_with("LayerNorm.weight"));
        (0..parameter.size()).map(|_| centre + random.random_range(-0.035..0.035)).collect()
    };
    Learner::new(config, config.parameters().iter().map(values).collect(), &TrainingRecipe::default(), compute)
}

fn losses<'a>(learner: &mut Learner, batches: impl Iterator<Item = &'a Batch>) -> Result<Vec<f32>> {
    let losses = batches.map(|batch| learner.step(1e-4, |model| batch.loss(model, Task::MultiLabel, None)));
    download(&burn::Tensor::cat(losses.collect(), 0))
}

fn loss_difference(config: &Config, batches: &[Batch], compute: &Compute) -> Result<f32> {
    let run = |compute| losses(&mut learner(config, compute), batches.iter().cycle().take(CHECKED_STEPS));
    let cpu = Compute::cpu();
    let (expected, found) = (run(&cpu)?, run(compute)?);
    Ok(largest_difference(&found, &expected) / expected[CHECKED_STEPS - 1])
}
