use rand::RngExt;
use serde_json::Value;
use temario::training::stratify::stratify;
use temario::training::{Recipe, random};

use crate::support::{Scratch, invented_bills, lines, repository};

#[test]
fn folds_share_out_every_subject_evenly_and_keep_equal_summaries_together() {
    for seed in 0..20 {
        let mut random = random(seed, "test", 0);
        let (bills, folds) = (random.random_range(500..1500), random.random_range(2..=10));
        let subjects =
            |_| (0..8).filter(|&subject| random.random_bool(0.4 / f64::from(1 << subject).powf(0.7))).collect();
        let labels: Vec<Vec<usize>> = (0..bills).map(subjects).collect();
        // One bill in twenty repeats the one before, spelled otherwise.
        let summaries: Vec<_> =
            (0..bills).map(|n| if n % 20 == 1 { format!("ACAO, {}!", n - 1) } else { format!("ação {n}") }).collect();
        let parts =
            stratify(summaries.iter().map(String::as_str), &labels, &vec![1.0 / folds as f64; folds], &mut random);
        assert!((1..bills).step_by(20).all(|n| parts[n] == parts[n - 1]));
        let spread = |has: &dyn Fn(usize) -> bool| {
            let counts = || (0..folds).map(|fold| (0..bills).filter(|&n| parts[n] == fold && has(n)).count());
            counts().max().unwrap() - counts().min().unwrap()
        };
        assert!(
            (0..8).all(|subject| spread(&|n| labels[n].contains(&subject)) <= 3) && spread(&|_| true) <= 3,
            "seed {seed}"
        );
    }
}

#[test]
fn folds_run_one_at_a_time_give_the_mean_and_deviation_of_their_scores() {
    let scratch = Scratch::for_training(120);
    let crossval =
        "crossval bills.jsonl --recipe tiny.toml --device cpu --set ngrams.weights=0 --epochs 1 --json --output";
    let first = scratch.run(&format!("{crossval} one --folds 3 --fold 2"));
    assert!(first.json()["finished"] == 1 && first.json()["overall"]["f1_macro"]["deviation"].is_null());
    assert!(first.stderr.contains("for training and 8 for validation"), "{}", first.stderr);
    let rest = scratch.run(&format!("{crossval} one"));
    assert!(rest.stderr.contains("Fold 1 of 3") && !rest.stderr.contains("Fold 2 of 3"));

    let scores = [1, 2, 3].map(|fold| {
        serde_json::from_slice::<Value>(&scratch.read(&format!("one/fold-{fold}.json"))).unwrap()["scores"].take()
    });
    assert_eq!(scores.iter().map(|scores| scores["bills"].as_u64().unwrap()).sum::<u64>(), 120);
    for (spread, measure) in [("/overall/f1_macro", "/f1_macro"), ("/subjects/Educação/f1", "/subjects/0/f1")] {
        let [a, b, c] = scores.each_ref().map(|scores| scores.pointer(measure).unwrap().as_f64().unwrap());
        let deviation = (((a - b).powi(2) + (b - c).powi(2) + (a - c).powi(2)) / 6.0).sqrt();
        let found = |name| rest.json().pointer(spread).unwrap()[name].as_f64().unwrap();
        assert!(
            deviation > 0.0
                && (found("mean") - (a + b + c) / 3.0).abs() < 1e-9
                && (found("deviation") - deviation).abs() < 1e-9
        );
    }
    assert_eq!(scratch.run(&format!("{crossval} two --split one/folds.json")).json(), rest.json());
    assert!(scratch.run(&format!("{} one", crossval.replace(" --json", ""))).stdout.contains("over 3 of 3 folds"));

    scratch.fails(&format!("{crossval} one --seed 2"), "another recipe");
    scratch.fails(&format!("{crossval} one --folds 4"), "has 3 folds");
    scratch.fails(&format!("{crossval} one --fold 4"), "from 1 to 3");
    scratch.write("bills.jsonl", lines(&invented_bills(120, 2)));
    scratch.fails(&format!("{crossval} three --split one/folds.json"), "made from other data");
}

#[test]
fn no_stage_sees_the_summaries_of_the_fold_it_is_scored_on() {
    let scratch = Scratch::for_training(60);
    let run = "crossval bills.jsonl --unlabelled bills.jsonl --recipe tiny.toml --device cpu --folds 2 --set uda.epochs=1 --output out";
    scratch.fails(run, "UDA has no unlabelled texts");
    scratch.run(
        "train bills.jsonl --recipe tiny.toml --device cpu --set model.remember_training_texts=true --output teacher",
    );
    scratch.fails(&run.replace("uda.epochs=1", "distillation.teachers=['teacher']"), "learned bills of the fold");
}

#[test]
fn scores_are_not_reused_once_a_file_that_the_recipe_names_has_changed() {
    let scratch = Scratch::for_training(30);
    let run = "crossval bills.jsonl --recipe tiny.toml --device cpu --folds 2 --set uda.texts.files=['more.jsonl'] --output out";
    scratch.write("more.jsonl", lines(&invented_bills(20, 2)));
    scratch.run(run);
    scratch.write("more.jsonl", lines(&invented_bills(20, 3)));
    scratch.fails(run, "other data");
}

#[test]
fn the_studys_recipes_cover_its_grid_with_our_additions_off() {
    let scratch = Scratch::for_training(0);
    for encoder in ["bertimbau", "bertikal"] {
        for (tokens, subjects) in [(75, 32), (75, 30), (512, 32), (512, 30)] {
            let path = repository(&format!("recipes/paper/{encoder}-{tokens}-tokens-{subjects}-subjects.toml"));
            let recipe = Recipe::read(Some(&path), &[]).unwrap();
            recipe.check().unwrap();
            assert!(recipe.reading.max_tokens == tokens && recipe.model.without_subjects.len() == 32 - subjects);
            assert!(!recipe.reading.fold && recipe.ngrams.weights == 0 && recipe.gate.is_none());
        }
    }
    let mut bills = invented_bills(40, 1);
    bills[0]["temas"] = serde_json::json!(["CIENCIAS EXATAS E DA TERRA"]);
    scratch.write("bills.jsonl", lines(&bills));
    let mut train = scratch.command("train bills.jsonl --device cpu --output model --recipe");
    train
        .arg(repository("recipes/paper/bertikal-75-tokens-30-subjects.toml"))
        .arg("--encoder")
        .arg(crate::support::reference("tiny-bert"));
    assert!(crate::support::succeeds(&mut train).stderr.contains("3 subjects"));
    for row in scratch.run("classify bills.jsonl --model model").rows() {
        let passing =
            row["probabilidades"].as_object().unwrap().values().filter(|probability| probability.as_f64() >= Some(0.5));
        assert_eq!(row["temas_estimados"].as_array().unwrap().len(), passing.count());
    }
}
