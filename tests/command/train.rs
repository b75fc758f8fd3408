use std::process::{Child, Stdio};
use std::time::{Duration, Instant};

use serde_json::json;
use temario_shared::model::Model;

use crate::support::{Scratch, invented_bills, lines, succeeds};

const TRAIN: &str = "train bills.jsonl --recipe tiny.toml --device cpu";

#[test]
fn a_multi_label_model_learns_and_ignores_case_and_accents() {
    let scratch = Scratch::for_training(400);
    let log = scratch.run(&format!("{TRAIN} --epochs 6 --output model")).stderr;
    assert!(log.contains("multi-label") && log.contains("Device: CPU") && !scratch.path("model.checkpoint").exists());
    scratch.write("new.jsonl", lines(&invented_bills(100, 2)));
    let scores = scratch.run("evaluate new.jsonl --model model --json").json();
    assert!(scores["exact_match"].as_f64().unwrap() > 0.95, "{scores}");
    assert!(scores["seen_in_training"].is_null());
    assert!(scratch.run("evaluate new.jsonl --model model").stdout.contains("Finanças, Tributos"));

    scratch.write("two.csv", "ementa\nDispõe sobre saúde e vacina\nDISPOE SOBRE SAUDE E VACINA\n");
    let rows = scratch.run("classify two.csv --model model").rows();
    assert_eq!(rows[0]["probabilidades"], rows[1]["probabilidades"]);
}

#[test]
fn one_subject_a_row_gives_a_softmax_and_spellings_of_a_subject_merge() {
    let scratch = Scratch::for_training(0);
    let rows = (0..120).map(|n| {
        ["vacina;Saúde", "hospital;Saúde", "vacina;SAUDE ", "escola;Educação"][n % 4].replace(';', &format!(" {n};"))
    });
    scratch.write("cases.csv", format!("Texto;Assunto\n{}\nponte;Raro\n", rows.collect::<Vec<_>>().join("\n")));
    scratch
        .run("train cases.csv --text texto --label assunto --recipe tiny.toml --device cpu --epochs 6 --output model");
    let row = &scratch.run("classify hospital --model model").rows()[0];
    let probabilities = row["probabilidades"].as_object().unwrap();
    assert_eq!((&row["temas_estimados"], probabilities.len()), (&json!(["Saúde"]), 3));
    assert!((probabilities.values().map(|p| p.as_f64().unwrap()).sum::<f64>() - 1.0).abs() < 1e-4);
}

#[test]
fn the_seed_decides_the_model_and_a_prepared_job_gives_the_same() {
    let scratch = Scratch::for_training(60);
    scratch.run(&format!("{TRAIN} --output direct"));
    scratch.run(&format!("{TRAIN} --seed 2 --output reseeded"));
    scratch.run(&format!("{TRAIN} --prepare --output job"));
    succeeds(scratch.command("train job --device cpu --output carried").env("RAYON_NUM_THREADS", "3"));
    let weights = |name| Model::from_bytes(&scratch.read(name)).unwrap().weights;
    assert!(scratch.read("direct") == scratch.read("carried") && weights("direct") != weights("reseeded"));
    scratch.fails("train job --epochs 9 --output other", "already holds its recipe");
}

/// Starts a long run and returns once it has written a checkpoint unlike the one before.
fn start_and_await_checkpoint(scratch: &Scratch, arguments: &str) -> Child {
    let checkpoint = || std::fs::read(scratch.path("model.checkpoint")).ok();
    let before = checkpoint();
    let mut child =
        scratch.command(&format!("{arguments} --checkpoint-every 0")).stderr(Stdio::piped()).spawn().unwrap();
    let started = Instant::now();
    while checkpoint() == before {
        assert!(child.try_wait().unwrap().is_none() && started.elapsed() < Duration::from_secs(120));
        std::thread::sleep(Duration::from_millis(20));
    }
    child
}

#[test]
fn a_killed_or_interrupted_run_resumes_to_the_same_bytes() {
    let scratch = Scratch::for_training(200);
    scratch.write("more.jsonl", lines(&invented_bills(200, 2)));
    scratch.recipe("all.toml", "training.dropout = 0.1\nadaptation = {}\nuda = {}\ndistillation.epochs = 20\n");
    let train =
        "train bills.jsonl --unlabelled more.jsonl --recipe all.toml --device cpu --epochs 2 --output model".to_owned();
    scratch.run(&train.replace("model", "unbroken"));

    // Killed again and again, until it is in its last and longest stage.
    let finished_stages = || {
        std::fs::read_dir(scratch.path("model.stages"))
            .into_iter()
            .flatten()
            .flatten()
            .filter(|entry| entry.path().extension().unwrap() == "stage")
            .count()
    };
    for pause in [0, 70, 150].into_iter().cycle().take_while(|_| finished_stages() < 4) {
        let mut child = start_and_await_checkpoint(&scratch, &train);
        std::thread::sleep(Duration::from_millis(pause));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    #[cfg(unix)]
    {
        let child = start_and_await_checkpoint(&scratch, &train);
        scratch.fails(&train, "another run is writing it");
        succeeds(std::process::Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]));
        let stopped = child.wait_with_output().unwrap();
        assert!(stopped.status.code() == Some(130) && String::from_utf8_lossy(&stopped.stderr).contains("to resume"));
    }
    assert!(!scratch.path("model").exists());
    scratch.fails(&format!("{train} --seed 5"), "other data, another recipe");

    let checkpoint = scratch.read("model.checkpoint");
    let restarted = scratch.run(&format!("{train} --restart --set distillation.epochs=1 --stages model.stages")).stderr;
    assert!(!restarted.contains("Fine-tuning, epoch") && !restarted.contains("Resuming"), "{restarted}");
    scratch.write("model.checkpoint", checkpoint);

    assert!(scratch.run(&train).stderr.contains("Resuming after step"));
    assert!(scratch.read("model") == scratch.read("unbroken") && !scratch.path("model.stages").exists());
}

#[test]
fn a_run_that_diverges_saves_no_model() {
    let scratch = Scratch::for_training(200);
    let recipe = String::from_utf8(scratch.read("tiny.toml")).unwrap().replace("3e-3", "1.0\nweight_decay = 1000.0");
    scratch.write("tiny.toml", recipe);
    scratch.fails(&format!("{TRAIN} --output model"), "no longer");
    assert!(!scratch.path("model").exists());
}

#[test]
fn mistakes_are_named_before_any_training() {
    let scratch = Scratch::for_training(20);
    scratch.write("empty.jsonl", "");
    scratch.write("unlabelled.csv", "id,ementa\n1,Cria escola\n");
    scratch.write("one.csv", "ementa,temas\nCria escola,Educação\nCria aluno,Educação\n");
    scratch.write("typo.toml", "[training]\nepoch = 2\n");
    scratch.write("loop.toml", "extends = \"loop.toml\"");
    scratch.recipe("child.toml", "");
    let cases = [
        ("empty.jsonl --output model", "empty.jsonl: the input is empty"),
        ("unlabelled.csv --output model", "missing column `temas`; the columns found are: id, ementa"),
        ("one.csv --output model", "at least two subjects"),
        ("bills.jsonl --output bills.jsonl", "is also an input"),
        ("bills.jsonl --output model --recipe typo.toml", "unknown field `epoch`"),
        ("bills.jsonl --output model --set uda.epoch=2", "unknown field `epoch`"),
        ("bills.jsonl --output model --set uda.ratio=2", "UDA has no unlabelled texts"),
        ("bills.jsonl --output model --set training.balance=up", "unknown variant `up`"),
        ("bills.jsonl --output model --recipe loop.toml", "extends itself"),
        ("bills.jsonl --output model --export-encoder .", "holds other files"),
        ("bills.jsonl --output one.csv --set uda.texts.files=['one.csv']", "is also an input"),
        ("bills.jsonl --output tiny.toml --recipe child.toml", "is also an input"),
        ("bills.jsonl --output same --export-encoder same", "cannot write same"),
        ("bills.jsonl --output model --seed 18446744073709551615", "seed must be"),
        ("bills.jsonl --output model --epochs 0", "epochs must be at least 1"),
        ("bills.jsonl --output model --recipe tiny.toml --layers 3", "the encoder has 2"),
        ("bills.jsonl --output model --encoder ./nowhere", "neither a folder nor a Hugging Face name"),
    ];
    for (arguments, cause) in cases {
        scratch.fails(&format!("train {arguments}"), cause);
    }
    assert!(!scratch.path("model").exists() && !scratch.path("model.partial").exists());
}

#[test]
fn bench_times_both_kinds_of_work_and_checks_the_answers() {
    let report = Scratch::new().run("bench --device cpu --shape 1x24 --seconds 0 --json").json();
    let figure = |name: &str| report[name].as_f64().unwrap();
    assert!(figure("training_samples_per_second") > 0.0 && figure("classified_per_second") > 0.0);
    assert!(report["shape"] == "1x24" && (1e-9..=0.03).contains(&figure("probability_difference")));
}
