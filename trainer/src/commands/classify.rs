use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::sync_channel;

use anyhow::{Context, Result, ensure};
use clap::Args;
use flate2::Compression;
use flate2::write::GzEncoder;
use rayon::prelude::*;
use serde::ser::{SerializeMap, Serializer};
use serde_json::json;
use temario_shared::classifier::Answer;
use temario_shared::decision::rank;
use temario_shared::gate::Silence;
use temario_shared::model::Header;
use temario_shared::table::{self, Columns, Row, Rows};

use super::{EngineOptions, ModelOption};
use crate::bills;
use crate::files::{self, AtomicFile, TABLE_EXTENSIONS, has_extension};
use crate::inference::Runner;

/// Rows held at once, which keeps memory flat however long the table is.
const ROWS_PER_CHUNK: usize = 1024;
const SUBJECTS_FIELD: &str = "temas_estimados";
const PROBABILITIES_FIELD: &str = "probabilidades";
const SILENCE_FIELD: &str = "sem_tema";

/// Estimate the subjects of a table of bills, or of one text
#[derive(Args)]
#[command(after_help = "Examples:
  temario classify \"Institui a vacinação obrigatória nas escolas\" --type PL --year 2023
  temario classify proposicoes-2023.csv --output subjects.jsonl
  zcat bills.jsonl.gz | temario classify - --model mine.temario

The output is JSON Lines: each input row, in order, plus `temas_estimados` and `probabilidades`.
A row that gets no subject has `sem_tema` too, with the reason.
The model reads `ementa` and, where a row has them, `siglaTipo`, `ano` and `keywords`.")]
pub struct Classify {
    /// A table, - for standard input, or a summary in quotes. Several tables, or a folder, are joined first
    #[arg(required = true, value_name = "INPUT|TEXT")]
    inputs: Vec<PathBuf>,
    /// The JSON Lines file to write, gzipped if it ends in .gz [default: standard output]
    #[arg(long, short, value_name = "OUT")]
    output: Option<PathBuf>,
    #[command(flatten)]
    model: ModelOption,
    /// The table's column of summaries
    #[arg(long, value_name = "COLUMN", default_value = "ementa")]
    text: String,
    #[command(flatten)]
    details: Details,
    #[command(flatten)]
    engine: EngineOptions,
}

#[derive(Args, Default, PartialEq)]
struct Details {
    /// With a text: the bill's type, such as PL
    #[arg(long = "type", value_name = "TYPE")]
    kind: Option<String>,
    /// With a text: the bill's year
    #[arg(long, value_parser = clap::value_parser!(u16).range(1800..=2200))]
    year: Option<u16>,
    /// With a text: the bill's keywords
    #[arg(long)]
    keywords: Option<String>,
}

impl Classify {
    pub fn run(self) -> Result<()> {
        let table = self.open()?;
        let runner = self.engine.start(&self.model.load()?)?;
        match self.output.as_deref().filter(|path| *path != Path::new("-")) {
            Some(path) => self.write_file(table, &runner, path),
            None if self.summary().is_some() && io::stdout().is_terminal() => table.show(&runner),
            None => table.classify(&runner, &mut io::stdout().lock()),
        }
    }

    fn open(&self) -> Result<Table> {
        let columns = Columns::new(&self.text, "temas");
        if let Some(summary) = self.summary() {
            ensure!(self.inputs.len() == 1, "there is no file {summary}; if this is a text, put it in quotes");
            return Ok(Table { rows: self.single_row(summary, &columns)?, columns, source: "the text".into() });
        }
        ensure!(
            self.details == Details::default(),
            "--type, --year and --keywords go with a text; a table gives them in its columns"
        );
        let source = self.inputs[0].display().to_string();
        if bills::is_one_table(&self.inputs) {
            let rows = bills::open_table(&self.inputs[0], &columns, "Classifying").context(source.clone())?;
            return Ok(Table { rows, columns, source });
        }
        Ok(Table {
            rows: bills::joined_rows(&self.inputs, &columns, "Classifying")?,
            columns: Columns::default(),
            source,
        })
    }

    /// The argument as a summary, unless it is a file or looks like the mistyped name of one.
    fn summary(&self) -> Option<&str> {
        let (input, text) = (&self.inputs[0], self.inputs[0].to_str()?);
        let is_path = text.contains(['/', '\\']) && !text.contains(char::is_whitespace);
        let is_table = has_extension(input, &TABLE_EXTENSIONS) || has_extension(input, &["txt", "zip"]);
        (!(text == "-" || is_path || is_table || input.exists())).then_some(text)
    }

    fn single_row(&self, summary: &str, columns: &Columns) -> Result<Rows<'static>> {
        ensure!(summary.chars().any(char::is_alphanumeric), "the text is empty: it has no words to classify");
        let Details { kind, year, keywords } = &self.details;
        let mut row = json!({&self.text: summary, "siglaTipo": kind, "ano": year, "keywords": keywords});
        row.as_object_mut().expect("it was just made").retain(|_, value| !value.is_null());
        Ok(table::read(io::Cursor::new(row.to_string()), columns)?)
    }

    fn write_file(&self, table: Table, runner: &Runner, path: &Path) -> Result<()> {
        files::refuse_to_overwrite(path, self.inputs.iter().chain(&self.model.model))?;
        ensure!(
            !has_extension(path, &["csv", "tsv", "xlsx", "xls", "ods"]),
            "the output is JSON Lines; name it {}",
            path.with_extension("jsonl").display()
        );
        let mut file = AtomicFile::create(path)?;
        if has_extension(path, &["gz"]) {
            let mut compressed = GzEncoder::new(&mut file, Compression::default());
            table.classify(runner, &mut compressed)?;
            compressed.finish()?;
        } else {
            table.classify(runner, &mut file)?;
        }
        file.commit()?;
        eprintln!("Wrote {}", path.display());
        Ok(())
    }
}

struct Table {
    rows: Rows<'static>,
    columns: Columns,
    /// What errors call it.
    source: String,
}

impl Table {
    fn classify(self, runner: &Runner, output: &mut dyn Write) -> Result<()> {
        let Self { mut rows, columns, source } = self;
        let (sender, chunks) = sync_channel(1);
        std::thread::spawn(move || {
            let mut next_chunk = || rows.by_ref().take(ROWS_PER_CHUNK).collect::<Result<Vec<Row>, _>>();
            std::iter::repeat_with(&mut next_chunk)
                .take_while(|chunk| !matches!(chunk.as_deref(), Ok([])))
                .try_for_each(|chunk| sender.send(chunk))
        });
        let (mut total, mut silences) =
            (0, [Silence::NoText, Silence::Procedural, Silence::NotABill].map(|reason| (reason, 0)));
        for rows in chunks {
            let rows = rows.with_context(|| source.clone())?;
            let bills: Vec<_> =
                rows.iter().map(|row| row.bill(&columns)).collect::<Result<_, _>>().with_context(|| source.clone())?;
            let answers = runner.classify(&bills)?;
            let header = &runner.classifier.header;
            let lines: Vec<_> = (&rows, &answers)
                .into_par_iter()
                .map(|(row, answer)| line(row, answer, header))
                .collect::<Result<_, _>>()?;
            output.write_all(&lines.concat())?;
            total += rows.len();
            for (reason, count) in &mut silences {
                *count += answers.iter().filter(|answer| answer.silence == Some(*reason)).count();
            }
        }
        for (reason, count) in silences.into_iter().filter(|(_, count)| *count > 0) {
            eprintln!("{count} of {total} rows got no subject: {}", explain(reason));
        }
        Ok(output.flush()?)
    }

    /// One text's best subjects, for a person to read.
    fn show(mut self, runner: &Runner) -> Result<()> {
        let bill = self.rows.next().context("there is one row")??.bill(&self.columns)?;
        let (header, answer) = (&runner.classifier.header, runner.classify(&[bill])?.remove(0));
        let (Answer { probabilities: answer, silence }, mut output) = (answer, io::stdout().lock());
        let chosen = header.decision.choose(&answer);
        if let Some(reason) = silence {
            writeln!(output, "No subject identified: {}", explain(reason))?;
        }
        for subject in rank(&answer).into_iter().take(chosen.len().max(5)) {
            let mark = if chosen.contains(&subject) { "  (estimated subject)" } else { "" };
            writeln!(output, "{:5.1}%  {}{mark}", 100.0 * answer[subject], header.subjects[subject])?;
        }
        Ok(())
    }
}

fn explain(reason: Silence) -> &'static str {
    match reason {
        Silence::NoText => "there is no summary",
        Silence::Procedural => "the text seems to be only about procedure",
        Silence::NotABill => "the text does not read like a bill's summary",
    }
}

/// The row as it came, with any earlier estimate replaced.
fn line(row: &Row, Answer { probabilities, silence }: &Answer, header: &Header) -> serde_json::Result<Vec<u8>> {
    struct Ranked<'a>(&'a [f32], &'a [String]);

    impl serde::Serialize for Ranked<'_> {
        fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
            let rounded = |subject: usize| (self.0[subject] * 1e6).round() / 1e6;
            serializer.collect_map(rank(self.0).into_iter().map(|subject| (&self.1[subject], rounded(subject))))
        }
    }

    let mut line = Vec::with_capacity(2048);
    let mut serializer = serde_json::Serializer::new(&mut line);
    let mut object = serializer.serialize_map(None)?;
    for (name, value) in row
        .cells
        .iter()
        .filter(|(name, _)| ![SUBJECTS_FIELD, PROBABILITIES_FIELD, SILENCE_FIELD].contains(&name.as_str()))
    {
        object.serialize_entry(name, value)?;
    }
    let chosen: Vec<_> =
        header.decision.choose(probabilities).into_iter().map(|subject| &header.subjects[subject]).collect();
    object.serialize_entry(SUBJECTS_FIELD, &chosen)?;
    object.serialize_entry(PROBABILITIES_FIELD, &Ranked(probabilities, &header.subjects))?;
    if let Some(reason) = silence {
        object.serialize_entry(SILENCE_FIELD, reason)?;
    }
    object.end()?;
    line.push(b'\n');
    Ok(line)
}
