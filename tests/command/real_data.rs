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
    let [fast, reference] = ["classify", "classify --reference"]
        .map(|arguments| run(arguments, "official/csv/proposicoes-2023.csv").rows());
    let gap = probability_gap(&fast, &reference);
    assert!(fast.len() > 1000 && gap > 0.0 && gap <= 0.03, "{gap}");
}

mod full_size {
    #[test]
    #[ignore = "downloads 1.1 GB"]
    fn xlm_roberta_matches_transformers() {
        super::matches_transformers("xlm-roberta");
    }
}
