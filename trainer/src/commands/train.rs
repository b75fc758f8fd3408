use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::LabelledColumns;
use super::trainer::{Choices, Extras, Materials, RunOptions, describe};
use crate::bills;
use crate::device::Compute;
use crate::encoder::Folder;
use crate::files::{self, AtomicFile};
use crate::inference::load_model;
use crate::training::{Job, Pipeline, Recipe, Store, continuing};

/// Train a model on labelled texts, with settings that suit them or through the stages of a recipe
#[derive(Args)]
#[command(after_help = "Examples:
  temario train cases.xlsx --text texto --label assunto --output cases.temario
  temario train cases.xlsx --unlabelled archive.xlsx --hierarchy areas.xlsx --output cases.temario
  temario train bills.jsonl.gz --unlabelled more.jsonl.gz --recipe recipes/camara.toml --output camara.temario
  temario train reviewed.xlsx --from shipped --output better.temario
  temario train cases.xlsx --encoder ./bertimbau --output cases.temario

Prepare here, and train on a machine with no network:
  temario train bills.jsonl.gz --prepare --output bills.job
  temario train bills.job --output mine.temario

After Ctrl-C or a crash, the same command resumes.")]
pub struct Train {
    /// Tables of bills with subjects (CSV, JSON, JSON Lines or workbooks), or folders of them, or one prepared job
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The model file to write
    #[arg(long, short, value_name = "MODEL")]
    output: PathBuf,
    #[command(flatten)]
    extras: Extras,
    /// Continue from this model file, or from `shipped`. A result that scores below it is refused
    #[arg(long, value_name = "MODEL", conflicts_with_all = ["unlabelled", "hierarchy", "paraphrase", "encoder", "layers", "vocabulary", "export_encoder", "prepare"])]
    from: Option<PathBuf>,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    columns: LabelledColumns,
    /// Also write the trained encoder, unquantized, as a Hugging Face folder
    #[arg(long, value_name = "DIR", conflicts_with = "prepare")]
    export_encoder: Option<PathBuf>,
    /// Write a job (the trimmed encoder and the bills) to the output instead of training
    #[arg(long)]
    prepare: bool,
    #[command(flatten)]
    options: RunOptions,
}

impl Train {
    pub fn run(self) -> Result<()> {
        let recipe = self.choices.recipe_over(if self.from.is_some() { continuing::SETTINGS } else { "" })?;
        let read = [&self.inputs, &self.extras.files(), &recipe.sources, &recipe.files()].map(Vec::clone).concat();
        files::refuse_to_overwrite(&self.output, read.iter().chain(&self.from))?;
        if let Some(folder) = &self.export_encoder {
            Folder::check_destination(folder, &recipe.encoder.name)?;
        }
        // Opened first, so that a bad path or a second run on it fails before the hours of training.
        let output = AtomicFile::create(&self.output)?;
        let (compute, store) = (Compute::new(self.options.device)?, self.options.store(&self.output)?);
        let bytes = match &self.from {
            Some(base) => self.train_on_from(base, recipe, &compute, &store)?,
            None if self.prepare => self.job(&compute)?.to_bytes(),
            None => self.train(&self.job(&compute)?, &compute, &store)?,
        };
        output.commit_bytes(&bytes)?;
        eprintln!("Wrote {} ({:.1} MB)", self.output.display(), bytes.len() as f64 / 1e6);
        store.clear()
    }

    fn job(&self, compute: &Compute) -> Result<Job> {
        if let [path] = self.inputs.as_slice()
            && is_job(path)
        {
            ensure!(
                self.choices == Choices::default() && self.extras == Extras::default(),
                "a prepared job already holds its recipe, encoder and texts; prepare it again to change them"
            );
            return Job::from_bytes(&files::read(path)?).inspect(describe).with_context(|| path.display().to_string());
        }
        let columns = self.columns.columns();
        let labelled = (&self.inputs[..], bills::read_labelled(&self.inputs, &columns)?);
        // A job is carried to a faster machine.
        let materials =
            Materials::gather(labelled, columns, &self.extras, &self.choices, self.prepare || compute.is_gpu())?;
        materials.data().job(materials.recipe.clone())
    }

    fn train_on_from(&self, base: &Path, recipe: Recipe, compute: &Compute, store: &Store) -> Result<Vec<u8>> {
        let base = load_model(Some(base).filter(|path| path.exists() || *path != Path::new("shipped")))?;
        let mut labelled = bills::read_labelled(&self.inputs, &self.columns.columns())?;
        bills::leave_out_slips(&mut labelled);
        bills::leave_out(&mut labelled, &recipe.model.without_subjects)?;
        let job = continuing::prepare(&base, recipe, &labelled)?;
        describe(&job);
        Ok(Pipeline::new(&job, compute, store)?.train_on_from(&base)?.to_bytes())
    }

    fn train(&self, job: &Job, compute: &Compute, store: &Store) -> Result<Vec<u8>> {
        let mut pipeline = Pipeline::new(job, compute, store)?;
        let model = pipeline.train()?;
        for (name, score) in &model.header.card.validation_scores {
            eprintln!("  validation, {name} {:.2}", 100.0 * score);
        }
        if let Some(held_out) = &pipeline.held_out {
            eprintln!("Scores, with their 95% confidence intervals:");
            held_out.named().for_each(|(name, interval)| eprintln!("  {name:24}{interval}"));
        }
        job.plan.advise(&model.header.card);
        if let Some(path) = &self.export_encoder {
            pipeline.encoder().write(path)?;
        }
        Ok(model.to_bytes())
    }
}

fn is_job(path: &Path) -> bool {
    let mut head = [0; 8];
    // Peeking into a pipe would eat the start of its table.
    path.is_file() && File::open(path).and_then(|mut file| file.read_exact(&mut head)).is_ok() && Job::starts(&head)
}
