use std::path::PathBuf;

use anyhow::Result;
use clap::Args;
use temario_shared::table::Columns;

use super::trainer::{Choices, RunOptions, describe};
use crate::bills;
use crate::device::Compute;
use crate::encoder::Folder;
use crate::training::{Pipeline, prepare_adaptation};

/// Adapt an encoder to unlabelled texts by masked-LM, and write it as a Hugging Face folder
#[derive(Args)]
#[command(after_help = "Examples:
  temario adapt unlabelled.jsonl.gz --layers 4 --output adapted
  temario train bills.jsonl.gz --encoder adapted --output mine.temario

After Ctrl-C or a crash, the same command resumes.")]
pub struct Adapt {
    /// Tables of texts (CSV, JSON, JSON Lines or workbooks), or folders of them
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The folder to write
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// The column of texts
    #[arg(long, value_name = "COLUMN")]
    text: Option<String>,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    options: RunOptions,
}

impl Adapt {
    pub fn run(self) -> Result<()> {
        let (mut recipe, columns) = (self.choices.recipe()?, Columns::new(self.text.as_deref(), None));
        let stage = recipe.adaptation.get_or_insert_default();
        stage.schedule.epochs = self.choices.epochs.or(stage.schedule.epochs);
        stage.texts.files.clear();
        Folder::check_destination(&self.output, &recipe.encoder.name)?;
        let store = self.options.store(&self.output)?;
        let job = prepare_adaptation(recipe, &bills::read_bills(&self.inputs, &columns)?, &columns)?;
        describe(&job);
        let mut pipeline = Pipeline::new(&job, &Compute::new(self.options.device)?, &store)?;
        pipeline.adapt()?;
        pipeline.encoder().write(&self.output)?;
        store.clear()
    }
}
