//! Tests on the Chamber's bills and on downloaded encoders. `./dev test` runs them where the data is.

use std::path::PathBuf;

use crate::references::matches_transformers;
use crate::support::{Run, Scratch, probability_gap, succeeds};

fn data(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("TEMARIO_DATA").expect("TEMARIO_DATA names the data folder")).join(name)
}

fn run(arguments: &str, file: &str) -> Run {
    succeeds(Scratch::new().command(arguments).arg(data(file)))
}

fn stays_near_the_reference(file: &str) {
    let [fast, reference] = ["classify", "classify --reference"].map(|arguments| run(arguments, file).rows());
    let gap = probability_gap(&fast, &reference);
    println!("{} rows within {gap}", fast.len());
    assert!(fast.len() > 1000 && gap > 0.0 && gap <= 0.03, "{gap}");
}

#[test]
#[ignore = "downloads 0.5 GB"]
fn minilm_matches_transformers() {
    matches_transformers("minilm");
}

#[test]
#[ignore = "downloads 0.7 GB"]
fn multilingual_bert_matches_transformers() {
    matches_transformers("mbert");
}

#[test]
#[ignore = "needs the real data"]
fn the_shipped_model_reaches_its_floor_on_unseen_test_bills() {
    let mut command = Scratch::new().command("evaluate --json --years 1991-2022 --reads type-year");
    command.args(["--ignore", "Ciências Exatas e da Terra", "--ignore", "Ciências Sociais e Humanas"]);
    let run = succeeds(command.current_dir(data("camara")).arg("test.jsonl.gz"));
    let scores = run.json();
    assert_eq!(scores["subjects"].as_array().unwrap().len(), 30);
    assert!(
        scores["f1_weighted"].as_f64().unwrap() >= 0.74 && scores["f1_macro"].as_f64().unwrap() >= 0.66,
        "{scores}"
    );
    assert!(scores["seen_in_training"] == 0 && !run.stderr.contains("overlaps"));
}

#[test]
#[ignore = "needs the real data"]
fn evaluating_on_training_bills_gets_a_warning() {
    let run = run("evaluate --json --years 1950", "camara/train.jsonl.gz");
    assert_eq!(run.json()["seen_in_training"], run.json()["bills"]);
    assert!(run.stderr.contains("overlaps the model's training bills"));
}

#[test]
#[ignore = "needs the real data"]
fn the_command_stays_near_the_reference_on_the_chambers_own_file() {
    stays_near_the_reference("official/csv/proposicoes-2023.csv");
}

mod release_check {
    use super::*;

    #[test]
    #[ignore = "downloads 1.1 GB"]
    fn xlm_roberta_matches_transformers() {
        matches_transformers("xlm-roberta");
    }

    #[test]
    #[ignore = "needs the real data, and minutes"]
    fn the_command_stays_near_the_reference_on_every_test_bill() {
        stays_near_the_reference("camara/test.jsonl.gz");
    }

    /// Streams `rows` of the unlabelled bills through `classify`. Returns its peak memory in kB.
    #[cfg(target_os = "linux")]
    fn peak_memory(rows: usize) -> usize {
        use std::io::{BufRead, BufReader, Write};
        use std::process::Stdio;

        let bills = flate2::read::MultiGzDecoder::new(std::fs::File::open(data("camara/unlabelled.jsonl.gz")).unwrap());
        // The same 50,000 over and over, so that ten times the rows is ten times the work.
        let bills: Vec<String> = BufReader::new(bills).lines().step_by(5).take(50_000).map(Result::unwrap).collect();
        let (scratch, started) = (Scratch::new(), std::time::Instant::now());
        let mut child = scratch.command("classify -").stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        std::thread::spawn(move || bills.iter().cycle().take(rows).try_for_each(|bill| writeln!(input, "{bill}")));
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        // The last lines are left unread for a moment, which keeps the process there to be measured.
        let early = lines.by_ref().take(rows - 200).count();
        let status = std::fs::read_to_string(format!("/proc/{}/status", child.id())).unwrap();
        assert!(early + lines.count() == rows && child.wait().unwrap().success());
        let peak = status.split("VmHWM:").nth(1).unwrap().split_whitespace().next().unwrap().parse().unwrap();
        println!("{rows} rows: {:.1?}, peak {peak} kB", started.elapsed());
        peak
    }

    #[test]
    #[cfg(target_os = "linux")]
    #[ignore = "needs the real data, and minutes"]
    fn memory_is_flat_from_fifty_thousand_rows_to_five_hundred_thousand() {
        assert!(peak_memory(500_000) < peak_memory(50_000) * 5 / 4);
    }
}
