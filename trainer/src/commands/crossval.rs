use std::io::{self, Write};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Args;
use serde::{Deserialize, Serialize};

use super::LabelledColumns;
use super::trainer::{Choices, Extras, Materials, RunOptions};
use crate::bills;
use crate::device::Compute;
use crate::files::{self, AtomicFile};
use crate::inference::Runner;
use crate::scoring::evaluation::{Evaluation, Reads};
use crate::scoring::folds::{self, Folds, SUBJECT_MEASURES, Spread, Summary};
use crate::scoring::metrics::Scores;
use crate::training::{Data, Pipeline, Recipe, Store, fingerprint};

/// Score a recipe by stratified k-fold cross-validation
#[derive(Args)]
#[command(after_help = "Examples:
  temario crossval bills.jsonl.gz --recipe recipe.toml --folds 5 --output results
  temario crossval bills.jsonl.gz --recipe other.toml --split results/folds.json --output other --fold 3

Finished folds are kept, so the same command resumes, and prints the scores of all that are done.")]
pub struct Crossval {
    /// Tables of bills with subjects (CSV, JSON, JSON Lines or workbooks), or folders of them
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    /// The folder for each fold's scores
    #[arg(long, short, value_name = "DIR")]
    output: PathBuf,
    /// How many folds to make [default: 10, or as saved]
    #[arg(long, value_name = "K", value_parser = clap::value_parser!(u8).range(2..))]
    folds: Option<u8>,
    /// Run only this fold, counting from 1
    #[arg(long, value_name = "N")]
    fold: Option<usize>,
    /// The file of folds to use, or to write if there is none [default: DIR/folds.json]
    #[arg(long, value_name = "FILE")]
    split: Option<PathBuf>,
    /// What the model may read of each bill it is scored on
    #[arg(long, value_enum, default_value = "all")]
    reads: Reads,
    /// Print JSON, with scores from 0 to 1, instead of a table of percentages
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    extras: Extras,
    #[command(flatten)]
    choices: Choices,
    #[command(flatten)]
    columns: LabelledColumns,
    #[command(flatten)]
    options: RunOptions,
}

#[derive(Serialize, Deserialize)]
struct FoldResult {
    /// Of the recipe, the data and the folds.
    run: String,
    scores: Scores,
}

impl Crossval {
    pub fn run(mut self) -> Result<()> {
        // As in the study. A --set of the user's comes later, and wins.
        self.choices.set.insert(0, "training.validation_share = 0.1".into());
        let (recipe, columns) = (self.choices.recipe()?, self.columns.columns());
        ensure!(self.extras.hierarchy.is_none(), "crossval gives no hierarchical scores; `evaluate` and `compare` do");
        let labelled = bills::read_labelled(&self.inputs, &columns)?;
        let split = self.split.clone().unwrap_or_else(|| self.output.join("folds.json"));
        // Before any subject is left out, so that every recipe can use the same folds.
        let folds = Folds::open(&split, &labelled, self.folds.map(usize::from), recipe.training.seed)?;
        ensure!(
            self.fold.is_none_or(|fold| (1..=folds.folds).contains(&fold)),
            "--fold must be from 1 to {}",
            folds.folds
        );
        let compute = Compute::new(self.options.device)?;
        let materials =
            Materials::gather((&self.inputs, labelled), columns, &self.extras, &self.choices, compute.is_gpu())?;
        let Materials { recipe, labelled, unlabelled, paraphrases, .. } = &materials;
        let files = recipe.files().iter().map(|path| files::checksum(path)).collect::<Result<Vec<_>>>()?;
        let run = fingerprint(&(&recipe, files, &labelled, unlabelled, paraphrases, &folds, self.reads));

        let finished = || (1..=folds.folds).map(|fold| self.finished(fold, &run)).collect::<Result<Vec<_>>>();
        let waiting: Vec<usize> =
            (1..).zip(finished()?).filter(|(_, scores)| scores.is_none()).map(|(fold, _)| fold).collect();
        for fold in waiting.into_iter().filter(|&fold| self.fold.is_none_or(|only| only == fold)) {
            eprintln!("Fold {fold} of {}", folds.folds);
            let file = AtomicFile::create(&self.path(fold))?;
            let (test, training): (Vec<_>, Vec<_>) =
                labelled.iter().cloned().partition(|labelled| folds.of(&labelled.bill.summary) == Some(fold));
            ensure!(!test.is_empty() && !training.is_empty(), "fold {fold} has none of these bills, or all of them");
            let data = Data { labelled: &training, unseen: &test, ..materials.data() };
            let store = self.options.store(&self.path(fold))?;
            let scores = self.score(&data, recipe.clone(), &compute, &store)?;
            eprintln!(
                "Fold {fold}: weighted F1 {:.2}, macro F1 {:.2}",
                100.0 * scores.f1_weighted,
                100.0 * scores.f1_macro
            );
            folds::save(file, &FoldResult { run: run.clone(), scores })?;
            store.clear()?;
        }
        let summary = Summary::new(folds.folds, &finished()?.into_iter().flatten().collect::<Vec<_>>());
        let mut output = io::stdout().lock();
        if self.json {
            return Ok(writeln!(output, "{}", serde_json::to_string_pretty(&summary)?)?);
        }
        Ok(write_table(&mut output, &summary)?)
    }

    fn path(&self, fold: usize) -> PathBuf {
        self.output.join(format!("fold-{fold}.json"))
    }

    fn finished(&self, fold: usize, run: &str) -> Result<Option<Scores>> {
        let saved: Option<FoldResult> = folds::load(&self.path(fold))?;
        ensure!(
            saved.as_ref().is_none_or(|saved| saved.run == run),
            "{} holds scores of other data, other folds or another recipe; choose another output, with --split to keep the folds",
            self.output.display()
        );
        Ok(saved.map(|saved| saved.scores))
    }

    fn score(&self, data: &Data, recipe: Recipe, compute: &Compute, store: &Store) -> Result<Scores> {
        let model = Pipeline::new(&data.job(recipe)?, compute, store)?.train()?;
        let evaluation = Evaluation::new(&Runner::new(&model, compute.engine())?, data.unseen, self.reads, &[])?;
        Ok(evaluation.score(&evaluation.outcomes))
    }
}

fn write_table(output: &mut impl Write, summary: &Summary) -> io::Result<()> {
    let cell = |spread: Option<&Spread>| match spread {
        Some(Spread { mean, deviation: Some(deviation) }) => format!("{:6.2} ±{:6.2}", 100.0 * mean, 100.0 * deviation),
        Some(Spread { mean, .. }) => format!("{:.2}", 100.0 * mean),
        None => "-".into(),
    };
    let width = summary.subjects.keys().map(|name| name.chars().count()).fold(7, usize::max);
    let row =
        |name: &str, cells: [String; 5]| format!("{name:width$}{}", cells.map(|cell| format!("{cell:>16}")).concat());
    writeln!(output, "{}", row("Subject", ["precision", "recall", "F1", "ROC AUC", "PR AUC"].map(String::from)))?;
    for (name, spreads) in &summary.subjects {
        writeln!(output, "{}", row(name, SUBJECT_MEASURES.map(|(measure, _)| cell(spreads.get(measure)))))?;
    }
    writeln!(output, "\nMean and standard deviation over {} of {} folds", summary.finished, summary.folds)?;
    Scores::TOTALS
        .iter()
        .try_for_each(|(key, name, _)| writeln!(output, "{name:18}{:>16}", cell(summary.overall.get(key))))
}
