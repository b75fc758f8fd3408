use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::LabelledColumns;
use crate::device::{Compute, DeviceChoice};
use crate::files::{self, AtomicFile};
use crate::training::{self, Checkpoints, FineTuning, Job, Learner, Recipe, Task};

/// Fine-tune a pretrained encoder on labelled bills and write a quantized model
#[derive(Args)]
#[command(after_help = "Examples:
  temario train bills.jsonl.gz --output mine.temario
  temario train bills.jsonl.gz --recipe recipes/camara.toml --output camara.temario
  temario train cases.csv --text texto --label assunto --encoder ./bertimbau --output cases.temario

Prepare here, and train on a machine with no network:
  temario train bills.jsonl.gz --prepare --output bills.job
  temario train bills.job --output mine.temario

After Ctrl-C or a crash, the same command resumes from MODEL.checkpoint.")]
pub struct Train {
    /// Tables of bills with subjects (JSON Lines, JSON or CSV, gzipped or not), or one prepared job
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The model file to write
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    choices: Choices,
    /// Where to train
    #[arg(long, value_enum, default_value = "auto")]
    device: DeviceChoice,
    #[command(flatten)]
    columns: LabelledColumns,
    /// Write a job (the trimmed encoder and tokenized bills) to the output instead of training
    #[arg(long)]
    prepare: bool,
    /// Discard the checkpoint of an earlier run
    #[arg(long)]
    restart: bool,
    /// Time between checkpoints
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    checkpoint_every: u64,
}

/// The recipe, and the settings of it that the command line can replace.
#[derive(Args, Default, PartialEq)]
struct Choices {
    /// A TOML file of training settings
    #[arg(long, value_name = "FILE")]
    recipe: Option<PathBuf>,
    /// A BERT or XLM-RoBERTa checkpoint: a Hugging Face name or a folder [default: multilingual MiniLM]
    #[arg(long, value_name = "NAME|DIR")]
    encoder: Option<String>,
    /// Keep only the encoder's first N layers [default: all]
    #[arg(long, value_name = "N")]
    layers: Option<usize>,
    /// Keep at most N tokens, or all for 0 [default: 16000]
    #[arg(long, value_name = "N")]
    vocabulary: Option<usize>,
    /// Passes over the bills [default: 3]
    #[arg(long, value_name = "N")]
    epochs: Option<usize>,
    /// End after N steps, if the epochs have not ended
    #[arg(long, value_name = "N")]
    max_steps: Option<usize>,
    /// Decides every random choice [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl Choices {
    fn recipe(&self) -> Result<Recipe> {
        let mut recipe = self.recipe.as_deref().map_or_else(|| Ok(Recipe::default()), Recipe::read)?;
        let Recipe { encoder, training, .. } = &mut recipe;
        encoder.name = self.encoder.clone().unwrap_or(encoder.name.clone());
        encoder.layers = self.layers.or(encoder.layers);
        encoder.vocabulary = self.vocabulary.unwrap_or(encoder.vocabulary);
        training.epochs = self.epochs.unwrap_or(training.epochs);
        training.max_steps = self.max_steps.or(training.max_steps);
        training.seed = self.seed.unwrap_or(training.seed);
        recipe.check()?;
        Ok(recipe)
    }
}

impl Train {
    pub fn run(self) -> Result<()> {
        files::refuse_to_overwrite(&self.output, self.inputs.iter().chain(&self.choices.recipe))?;
        // Opened first, so that a bad path or a second run on it fails before the hours of training.
        let output = AtomicFile::create(&self.output)?;
        let job = self.job()?;
        describe(&job);
        if self.prepare { self.write(output, &job.to_bytes()) } else { self.train(&job, output) }
    }

    fn job(&self) -> Result<Job> {
        match self.inputs.as_slice() {
            [path] if is_job(path) => {
                ensure!(
                    self.choices == Choices::default(),
                    "a prepared job already holds its recipe and encoder; prepare it again to change them"
                );
                Job::from_bytes(&files::read(path)?).with_context(|| path.display().to_string())
            }
            paths => training::prepare(self.choices.recipe()?, &files::read_labelled(paths, &self.columns.columns())?),
        }
    }

    fn train(&self, job: &Job, output: AtomicFile) -> Result<()> {
        let recipe = &job.plan.recipe.training;
        let compute = Compute::new(self.device)?.with_precision(recipe.precision)?;
        eprintln!("Device: {compute}");
        let checkpoints = Checkpoints::new(&self.output, job, Duration::from_secs(self.checkpoint_every));
        if self.restart {
            checkpoints.remove()?;
        }
        let learner = Learner::new(&job.plan.network, job.starting_weights(), recipe, &compute);
        let best = training::run(&FineTuning(&job.plan), learner, recipe, &checkpoints, stop_on_signal()?)?;

        eprintln!("Quantizing and scoring");
        let model = training::export(job, &best)?;
        for (name, score) in &model.header.card.validation_scores {
            eprintln!("  validation, {name} {:.2}", 100.0 * score);
        }
        self.write(output, &model.to_bytes())?;
        checkpoints.remove()
    }

    fn write(&self, output: AtomicFile, bytes: &[u8]) -> Result<()> {
        output.commit_bytes(bytes)?;
        eprintln!("Wrote {} ({:.1} MB)", self.output.display(), bytes.len() as f64 / 1e6);
        Ok(())
    }
}

fn is_job(path: &Path) -> bool {
    let mut head = [0; 8];
    // Peeking into a pipe would eat the start of its table.
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok() && Job::starts(&head)
}

fn describe(Job { plan, .. }: &Job) {
    let task = if plan.task == Task::SingleLabel { "single-label" } else { "multi-label" };
    eprintln!(
        "Data: {} bills for training and {} for validation, {} subjects, {task}",
        plan.training.len(),
        plan.validation.len(),
        plan.subjects.len()
    );
    let network = &plan.network;
    let millions = network.parameters().iter().map(|parameter| parameter.size()).sum::<usize>() as f64 / 1e6;
    eprintln!(
        "Encoder: {}, {} layers x {}, {} tokens, {millions:.1}M parameters",
        plan.recipe.encoder.name, network.layers, network.width, network.vocabulary
    );
}

/// The first Ctrl-C or termination asks the loop to save and stop. The second stops at once.
fn stop_on_signal() -> Result<&'static AtomicBool> {
    static STOP: AtomicBool = AtomicBool::new(false);
    ctrlc::set_handler(|| {
        if STOP.swap(true, Ordering::Relaxed) {
            std::process::exit(130);
        }
    })?;
    Ok(&STOP)
}
