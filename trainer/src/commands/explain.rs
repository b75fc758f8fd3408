use std::io::{self, IsTerminal, Write};
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::{Args, ValueEnum};
use pollster::block_on;
use serde_json::json;
use temario_shared::bill::Bill;
use temario_shared::classifier::{Classifier, Engine};
use temario_shared::decision::rank;
use temario_shared::explain::{Field, Word};
use temario_shared::text::key;

use super::ModelOption;
use super::classify::{Details, reason_for};
use crate::report;

const WORDS_LISTED: usize = 6;

/// Show the words for and against a subject, by integrated gradients
#[derive(Args)]
#[command(after_help = "Examples:
  temario explain \"Institui a vacinação obrigatória nas escolas\"
  temario explain \"Isenta de imposto os painéis solares\" --subject Economia --json
  temario explain \"Isenta de imposto os painéis solares\" --report why.html

A word's score is what it adds to the subject's logit, in the encoder and the n-grams together.")]
pub struct Explain {
    /// A summary, in quotes
    text: String,
    /// The subject to explain (repeatable) [default: those the model chooses]
    #[arg(long)]
    subject: Vec<String>,
    #[arg(long, value_enum, default_value = "gradients")]
    method: Method,
    /// Print a line of JSON for each subject
    #[arg(long)]
    json: bool,
    /// Also write a self-contained page
    #[arg(long, value_name = "FILE.html", visible_aliases = ["html", "output"])]
    report: Option<PathBuf>,
    #[command(flatten)]
    details: Details,
    #[command(flatten)]
    model: ModelOption,
}

#[derive(Clone, Copy, ValueEnum)]
enum Method {
    /// Integrated gradients: the scores add up to the logit's change from a text with no words
    Gradients,
    /// What the logit loses without each word, as in the page
    Occlusion,
}

pub struct Explanation<'a> {
    pub subject: &'a str,
    pub probability: f32,
    pub words: Vec<Word>,
    /// The baseline's and the bill's.
    logits: Option<[f32; 2]>,
}

impl Explain {
    pub fn run(self) -> Result<()> {
        let page = report::create(self.report.as_deref(), &self.model.model)?;
        let bill = self.details.bill(&self.text)?;
        let engine = if matches!(self.method, Method::Gradients) { Engine::Reference } else { Engine::Cpu };
        let classifier = Classifier::new(&self.model.load()?, engine)?;
        let probabilities = classifier.probabilities(&block_on(classifier.evidence(&[&bill]))?[0]);
        let explain = |subject: usize| {
            let (words, logits) = match self.method {
                Method::Occlusion => (block_on(classifier.explain_by_occlusion(&bill, subject))?, None),
                Method::Gradients => classifier
                    .explain_by_gradients(&bill, subject)
                    .map(|found| (found.words, Some([found.baseline_logit, found.logit])))?,
            };
            Ok(Explanation {
                subject: &classifier.header.subjects[subject],
                probability: probabilities[subject],
                words,
                logits,
            })
        };
        let explanations =
            self.subjects(&classifier, &bill, &probabilities)?.into_iter().map(explain).collect::<Result<Vec<_>>>()?;
        if let Some(page) = page {
            page.write(report::explanation(&bill, &explanations))?;
        }
        let mut output = io::stdout().lock();
        let write = if self.json { write_json } else { write_text };
        Ok(explanations.iter().try_for_each(|explanation| write(&mut output, &bill, explanation))?)
    }

    fn subjects(&self, classifier: &Classifier, bill: &Bill, probabilities: &[f32]) -> Result<Vec<usize>> {
        let header = &classifier.header;
        if let Some(silence) = classifier.silence(bill) {
            ensure!(
                !self.subject.is_empty(),
                "the model gives this no subject: {}. Name one with --subject",
                reason_for(silence)
            );
            eprintln!("warning: the model gives this no subject: {}", reason_for(silence));
        }
        if self.subject.is_empty() {
            let chosen = header.decision.choose(probabilities);
            return Ok(if chosen.is_empty() { rank(probabilities)[..1].into() } else { chosen });
        }
        let find = |name: &String| {
            let found = header.subjects.iter().position(|subject| key(subject) == key(name));
            found
                .with_context(|| format!("the model has no subject \"{name}\"; it has: {}", header.subjects.join("; ")))
        };
        self.subject.iter().map(find).collect()
    }
}

fn write_json(output: &mut dyn Write, bill: &Bill, explanation: &Explanation) -> io::Result<()> {
    let word = |word: &Word| {
        let [start, end] = [word.span.start, word.span.end].map(|byte| word.field.of(bill)[..byte].chars().count());
        json!({"word": word.text(bill), "field": word.field, "start": start, "end": end, "score": word.score})
    };
    let Explanation { subject, probability, words, logits } = explanation;
    let [baseline, logit] = [0, 1].map(|end| logits.map(|logits| logits[end]));
    let words: Vec<_> = words.iter().map(word).collect();
    writeln!(
        output,
        "{}",
        json!({"subject": subject, "probability": probability, "logit": logit, "baseline_logit": baseline, "words": words})
    )
}

fn write_text(
    output: &mut dyn Write,
    bill: &Bill,
    Explanation { subject, probability, words, .. }: &Explanation,
) -> io::Result<()> {
    writeln!(output, "{subject}: {:.1}% (estimated)", 100.0 * probability)?;
    let shown = |word: &Word| word.text(bill).replace(char::is_control, "");
    let least = words.iter().fold(f32::MIN_POSITIVE, |largest, word| largest.max(word.score.abs())) / 10.0;
    if io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none() {
        let painted = |word: &Word| match word.score {
            score if score >= least => format!("\x1b[1;32m{}\x1b[0m", shown(word)),
            score if score <= -least => format!("\x1b[4;31m{}\x1b[0m", shown(word)),
            _ => shown(word),
        };
        for field in Field::ALL.into_iter().filter(|field| words.iter().any(|word| word.field == *field)) {
            writeln!(
                output,
                "  {}",
                words.iter().filter(|word| word.field == field).map(painted).collect::<Vec<_>>().join(" ")
            )?;
        }
    }
    for (label, sign) in [("for", 1.0), ("against", -1.0)] {
        let mut side: Vec<&Word> = words.iter().filter(|word| sign * word.score >= least / 2.0).collect();
        side.sort_by(|a, b| b.score.abs().total_cmp(&a.score.abs()));
        let side: Vec<String> =
            side.iter().take(WORDS_LISTED).map(|word| format!("{} {:+.2}", shown(word), word.score)).collect();
        writeln!(output, "  {label:8}{}", if side.is_empty() { "nothing".into() } else { side.join("   ") })?;
    }
    Ok(())
}
