use std::collections::HashMap;
use std::io::{self, Write};
use std::ops::RangeInclusive;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use serde::Serialize;
use temario_shared::bill::{Bill, Fields};
use temario_shared::model::Model;
use temario_shared::text::fold;

use super::{EngineOptions, LabelledColumns, ModelOption};
use crate::files::{self, LabelledBill};
use crate::metrics::{self, Outcome, Scores};

/// Score a model against bills whose subjects are known
#[derive(Args)]
#[command(after_help = "Examples:
  temario evaluate test.jsonl.gz
  temario evaluate test.jsonl.gz --years 1991-2022 --reads type-year --json
  temario evaluate cases.csv --text texto --label assunto --model cases.temario")]
pub struct Evaluate {
    /// Tables of bills with subjects (JSON Lines, JSON or CSV, gzipped or not)
    #[arg(required = true, value_name = "INPUT")]
    inputs: Vec<PathBuf>,
    #[command(flatten)]
    model: ModelOption,
    /// Print JSON, with scores from 0 to 1, instead of a table of percentages
    #[arg(long)]
    json: bool,
    /// What the model may read of each bill
    #[arg(long, value_enum, default_value = "all")]
    reads: Reads,
    /// Score only bills of these years: 2019, 1991-2022, 2023- or -1990
    #[arg(long, value_parser = parse_years, allow_hyphen_values = true)]
    years: Option<RangeInclusive<u16>>,
    /// Leave a subject out of the scores (repeatable)
    #[arg(long, value_name = "SUBJECT")]
    ignore: Vec<String>,
    #[command(flatten)]
    columns: LabelledColumns,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(Clone, Copy, ValueEnum)]
enum Reads {
    /// The summary alone
    Summary,
    /// The summary, type and year
    TypeYear,
    /// Keywords too
    All,
}

impl Reads {
    fn fields(self) -> Fields {
        match self {
            Self::Summary => Fields::NONE,
            Self::TypeYear => Fields::TYPE_AND_YEAR,
            Self::All => Fields::ALL,
        }
    }
}

fn parse_years(text: &str) -> Result<RangeInclusive<u16>> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let year = |text: &str, open| if text.is_empty() { Ok(open) } else { text.parse().context("not a year") };
    Ok(year(first, u16::MIN)?..=year(last, u16::MAX)?)
}

#[derive(Serialize)]
struct Report {
    /// Null for a model that does not remember its training texts.
    seen_in_training: Option<usize>,
    #[serde(flatten)]
    scores: Scores,
}

impl Evaluate {
    pub fn run(self) -> Result<()> {
        let model = self.model.load()?;
        let mut bills = files::read_labelled(&self.inputs, &self.columns.columns())?;
        if let Some(years) = &self.years {
            bills.retain(|labelled| labelled.bill.year.is_some_and(|year| years.contains(&year)));
            ensure!(!bills.is_empty(), "no bill is of the years asked for");
        }
        let (subjects, truths) = match_subjects(&model, &bills)?;
        let ignored: Vec<String> = self.ignore.iter().map(|name| fold(name)).collect();
        for (name, folded) in self.ignore.iter().zip(&ignored) {
            ensure!(
                subjects.iter().any(|subject| fold(subject) == *folded),
                "there is no subject \"{name}\" to ignore"
            );
        }

        let outcome = |(truth, probabilities): (_, Vec<f32>)| Outcome {
            truth,
            chosen: model.header.decision.choose(&probabilities),
            probabilities,
        };
        let outcomes: Vec<Outcome> = truths.into_iter().zip(self.answers(&model, &bills)?).map(outcome).collect();
        let scored = subjects.iter().enumerate().filter(|(_, name)| !ignored.contains(&fold(name)));
        let report = Report { seen_in_training: count_seen(&model, &bills), scores: metrics::score(&outcomes, scored) };
        let mut output = io::stdout().lock();
        if self.json {
            writeln!(output, "{}", serde_json::to_string_pretty(&report)?)?;
        } else {
            write_table(&mut output, &report.scores)?;
        }
        if let Some(seen @ 1..) = report.seen_in_training {
            eprintln!(
                "warning: the input overlaps the model's training bills ({seen} of {} summaries), so these scores are too high",
                bills.len()
            );
        }
        Ok(())
    }

    fn answers(&self, model: &Model, bills: &[LabelledBill]) -> Result<Vec<Vec<f32>>> {
        let visible: Vec<Bill> = bills.iter().map(|labelled| labelled.bill.showing(self.reads.fields())).collect();
        self.engine.start(model)?.classify_many("Classifying", &visible)
    }
}

fn count_seen(Model { training_texts, .. }: &Model, bills: &[LabelledBill]) -> Option<usize> {
    let seen = bills.iter().filter(|labelled| training_texts.contains(&labelled.bill.summary));
    (!training_texts.0.is_empty()).then(|| seen.count())
}

/// The model's subjects followed by any only the bills have, and each bill's among them.
fn match_subjects(model: &Model, bills: &[LabelledBill]) -> Result<(Vec<String>, Vec<Vec<usize>>)> {
    let mut subjects = model.header.subjects.clone();
    let mut indices: HashMap<String, usize> =
        subjects.iter().enumerate().map(|(index, name)| (fold(name), index)).collect();
    let mut index_of = |name: &String| {
        *indices.entry(fold(name)).or_insert_with(|| {
            subjects.push(name.clone());
            subjects.len() - 1
        })
    };
    let truths: Vec<Vec<usize>> = bills.iter().map(|bill| bill.subjects.iter().map(&mut index_of).collect()).collect();
    let known = model.header.subjects.len();
    let examples = subjects[known..].iter().take(3).map(|name| format!("\"{name}\"")).collect::<Vec<_>>().join(", ");
    ensure!(
        truths.iter().flatten().any(|&index| index < known),
        "the model has none of the input's subjects, such as {examples}"
    );
    if subjects.len() > known {
        eprintln!(
            "warning: the model lacks {} of the input's subjects, such as {examples}; they count as missed",
            subjects.len() - known
        );
    }
    Ok((subjects, truths))
}

fn write_table(output: &mut impl Write, scores: &Scores) -> io::Result<()> {
    let percent = |value: Option<f64>| value.map_or("-".into(), |value| format!("{:.2}", 100.0 * value));
    let width = scores.subjects.iter().map(|subject| subject.subject.chars().count()).fold(7, usize::max);
    let row =
        |name: &str, cells: [String; 6]| format!("{name:width$}{}", cells.map(|cell| format!("{cell:>11}")).concat());
    writeln!(
        output,
        "{}",
        row("Subject", ["bills", "precision", "recall", "F1", "ROC AUC", "PR AUC"].map(String::from))
    )?;
    for subject in &scores.subjects {
        let [precision, recall, f1] = [subject.precision, subject.recall, subject.f1].map(Some).map(percent);
        let cells =
            [subject.support.to_string(), precision, recall, f1, percent(subject.roc_auc), percent(subject.pr_auc)];
        writeln!(output, "{}", row(&subject.subject, cells))?;
    }
    writeln!(output, "\n{} bills, {} subjects", scores.bills, scores.subjects.len())?;
    let totals = [
        ("F1 weighted", Some(scores.f1_weighted)),
        ("F1 macro", Some(scores.f1_macro)),
        ("F1 micro", Some(scores.f1_micro)),
        ("Precision macro", Some(scores.precision_macro)),
        ("Recall macro", Some(scores.recall_macro)),
        ("Exact match", Some(scores.exact_match)),
        ("ROC AUC macro", scores.roc_auc),
        ("PR AUC macro", scores.pr_auc),
    ];
    totals.into_iter().try_for_each(|(name, value)| writeln!(output, "{name:16}{:>7}", percent(value)))
}
