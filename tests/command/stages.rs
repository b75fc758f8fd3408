//! Each stage on a small task made for it, where training without it must do worse.

use std::process::Command;

use rand::RngExt;
use rand::seq::{IndexedRandom, SliceRandom};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use temario::device::Compute;
use temario::encoder::Encoder;
use temario::training::objectives::{Batch, Blank};
use temario::training::{Learner, TrainingRecipe, download, random};
use temario_shared::model::Model;
use temario_shared::network::Pooling;

use crate::references::{encodes_like, weights};
use crate::support::{Scratch, invented_bills, lines, parse, reference, repository, succeeds};

/// Whole words of the tiny encoders. Labelled bills use only the first of each subject's.
const TOPICS: [(&str, [&str; 3]); 3] = [
    ("Educação", ["escola", "aluno", "ensino"]),
    ("Saúde", ["vacina", "hospital", "saúde"]),
    ("Tributos", ["imposto", "renda", "tributo"]),
];
const NO_NGRAMS: &str = "ngrams.weights = 0\n";

fn rows(count: usize, purpose: &str, mut row: impl FnMut(usize, &mut ChaCha8Rng) -> Value) -> String {
    let mut random = random(1, purpose, 0);
    lines(&(0..count).map(|index| row(index, &mut random)).collect::<Vec<_>>())
}

/// Letters that say nothing, and keep summaries different.
fn filler(random: &mut ChaCha8Rng) -> String {
    (0..3).map(|_| format!("{} ", random.random_range('a'..='z'))).collect()
}

/// Only the unlabelled texts show that a subject's other words go with the one in its labelled bills.
/// `unlabelled` picks a text's words from among its subject's.
fn synonym_task(unlabelled: fn(&mut ChaCha8Rng) -> Vec<usize>) -> Scratch {
    let scratch = Scratch::for_training(0);
    let bill = |index: usize, places: Vec<usize>, random: &mut ChaCha8Rng| {
        let (subject, own) = TOPICS[index % 3];
        let mut words: Vec<&str> = places.into_iter().map(|place| own[place]).collect();
        words.shuffle(random);
        json!({"ementa": format!("{}{}", filler(random), words.join(" ")), "temas": [subject]})
    };
    scratch.write("bills.jsonl", rows(30, "labelled", |index, random| bill(index, vec![0, 0], random)));
    scratch.write("more.jsonl", rows(900, "unlabelled", |index, random| bill(index, unlabelled(random), random)));
    scratch.write("test.jsonl", rows(150, "test", |index, random| bill(index, vec![1 + index % 2; 2], random)));
    scratch
}

/// Trains `model` with these settings, and returns its log and its scores on `test.jsonl`.
fn train(scratch: &Scratch, settings: &str, options: &str) -> (String, Value) {
    scratch.recipe("run.toml", settings);
    let log =
        scratch.run(format!("train bills.jsonl --recipe run.toml --device cpu --output model {options}").trim()).stderr;
    (log, scratch.run("evaluate test.jsonl --model model --json").json())
}

#[track_caller]
fn wins(with: &Value, without: &Value, measure: &str, least: f64) {
    let [with, without] = [with, without].map(|scores| scores.pointer(measure).unwrap().as_f64().unwrap());
    println!("{measure}: {with:.2} against {without:.2}");
    assert!(with >= least && with > without + 0.15, "{measure}: {with} against {without}");
}

fn figure_after(log: &str, line_start: &str, name: &str) -> f64 {
    let line = log.lines().rfind(|line| line.starts_with(line_start)).unwrap();
    line.split(name).nth(1).unwrap().trim().parse().unwrap()
}

#[test]
fn adaptation_carries_a_subject_to_words_that_only_unlabelled_texts_have() {
    let scratch = synonym_task(|random| (0..8).map(|_| random.random_range(0..3)).collect());
    let plain = format!("{NO_NGRAMS}training = {{ epochs = 10, validation_share = 0.0 }}\n");
    let adapted = format!("{plain}adaptation = {{ epochs = 30, learning_rate = 1e-2, batch_size = 32 }}");
    let (log, with) = train(&scratch, &adapted, "--unlabelled more.jsonl");
    wins(&with, &train(&scratch, &plain, "").1, "/exact_match", 0.9);
    assert!(
        figure_after(&log, "Adaptation", "perplexity") < figure_after(&log, "Before adaptation", "perplexity") / 4.0,
        "{log}"
    );
}

/// Against the same steps with no consistency loss.
#[track_caller]
fn uda_wins(scratch: &Scratch, task: &str, augmenter: &str) {
    let settings = |weight| {
        format!(
            "{NO_NGRAMS}model.task = '{task}'\ntraining = {{ epochs = 10, validation_share = 0.0 }}\n\
             uda = {{ epochs = 40, ratio = 2, strength = 0.6, confidence = 0.7, augmenter = '{augmenter}', weight = {weight:.1} }}"
        )
    };
    let [with, without] = [1.0, 0.0].map(|weight| train(scratch, &settings(weight), "--unlabelled more.jsonl").1);
    wins(&with, &without, "/exact_match", 0.9);
}

#[test]
fn uda_does_the_same_for_single_and_for_several_labels() {
    let scratch = synonym_task(|random| vec![0, 0, 0, random.random_range(1..3)]);
    uda_wins(&scratch, "single-label", "deletion");
    uda_wins(&scratch, "multi-label", "deletion");
}

#[test]
fn uda_with_tf_idf_replacement_unlearns_a_common_word_that_went_with_a_subject_by_chance() {
    let scratch = Scratch::for_training(0);
    let bill = |index: usize, verbs: &[usize], random: &mut ChaCha8Rng| {
        let (subject, own) = TOPICS[index % 3];
        let mut words: Vec<&str> =
            verbs.iter().map(|verb| ["cria", "altera", "dispõe"][(index + verb) % 3]).chain([own[0]]).collect();
        words.shuffle(random);
        json!({"ementa": words.join(" "), "temas": [subject]})
    };
    scratch.write("bills.jsonl", rows(30, "labelled", |index, random| bill(index, &[0, 0, 1, 2], random)));
    scratch.write("more.jsonl", rows(900, "unlabelled", |index, random| bill(index, &[0, 0, 1, 2], random)));
    scratch.write("test.jsonl", rows(150, "test", |index, random| bill(index, &[1 + index % 2; 8], random)));
    uda_wins(&scratch, "single-label", "tf-idf");
}

#[test]
fn a_student_learns_from_teachers_what_its_own_labels_lack() {
    let scratch = synonym_task(|random| vec![random.random_range(0..3)]);
    let single = |index: usize, random: &mut ChaCha8Rng| {
        let (subject, own) = TOPICS[index % 3];
        json!({"ementa": format!("{}{}", filler(random), own.choose(random).unwrap()), "temas": [subject.to_uppercase()]})
    };
    scratch.write("rich.jsonl", rows(300, "rich", single));
    scratch.run("train rich.jsonl --recipe tiny.toml --device cpu --output teacher");
    let settings = |teachers| {
        format!(
            "{NO_NGRAMS}training.validation_share = 0.0\ndistillation = {{ epochs = 4, temperature = 2.0, teachers = {teachers} }}"
        )
    };
    let [with, without] = ["['teacher', 'teacher', 'self']", "['self']"]
        .map(|teachers| train(&scratch, &settings(teachers), "--unlabelled more.jsonl").1);
    wins(&with, &without, "/exact_match", 0.9);

    scratch.write("bills.jsonl", lines(&invented_bills(30, 1)));
    scratch.recipe("run.toml", &settings("['teacher']"));
    scratch.fails(
        "train bills.jsonl --recipe run.toml --output model",
        "a teacher lacks the subject \"Finanças, Tributos\"",
    );
}

#[test]
fn a_teacher_given_as_a_recipe_passes_on_what_keywords_told_it() {
    let scratch = Scratch::for_training(0);
    let bill = |index: usize, summary_word: usize, has_keywords: bool, random: &mut ChaCha8Rng| {
        let (subject, own) = TOPICS[index % 3];
        json!({"ementa": format!("{}{}", filler(random), own[summary_word]), "keywords": has_keywords.then_some(own[0]), "temas": [subject]})
    };
    scratch.write("bills.jsonl", rows(90, "labelled", |index, random| bill(index, 0, true, random)));
    scratch.write("own.jsonl", rows(600, "unlabelled", |index, random| bill(index, 1 + index % 2, true, random)));
    scratch.write("test.jsonl", rows(150, "test", |index, random| bill(index, 1 + index % 2, false, random)));
    scratch.recipe("teacher.toml", "");
    let student = format!("{NO_NGRAMS}encoder.layers = 1\ntraining.validation_share = 0.0\n");
    let distilled =
        format!("{student}distillation = {{ epochs = 4, teachers = ['teacher.toml'], texts.files = ['own.jsonl'] }}");
    wins(&train(&scratch, &distilled, "").1, &train(&scratch, &student, "--epochs 30").1, "/exact_match", 0.9);
}

#[test]
fn a_job_carries_its_teacher_untrained_and_gives_the_same_student() {
    let scratch = Scratch::for_training(60);
    scratch.recipe("teacher.toml", "");
    scratch.recipe("student.toml", "encoder.layers = 1\ndistillation.teachers = ['teacher.toml']");
    let train = "train bills.jsonl --recipe student.toml --device cpu";
    scratch.run(&format!("{train} --output direct"));
    assert!(!scratch.run(&format!("{train} --prepare --output job")).stderr.contains("Fine-tuning"));
    std::fs::remove_file(scratch.path("teacher.toml")).unwrap();
    assert!(scratch.run("train job --device cpu --output carried").stderr.contains("Training the teacher"));
    assert!(scratch.read("direct") == scratch.read("carried"));
}

#[test]
fn sampling_or_weighting_finds_a_rare_subject_that_shares_its_word_with_a_common_one() {
    let scratch = Scratch::for_training(0);
    let bill = |index: usize, random: &mut ChaCha8Rng| {
        let (word, subject) = match index % 40 {
            0 => ("ponte", "Rara".into()),
            1 | 2 => ("ponte", "Comum".into()),
            3..=6 => ("vacina", format!("Outra {}", index % 40)),
            _ => ("escola", "Comum".into()),
        };
        json!({"ementa": format!("{}{word}", filler(random)), "temas": [subject]})
    };
    scratch.write("bills.jsonl", rows(1200, "labelled", bill));
    scratch.write("test.jsonl", rows(800, "test", bill));
    let scores = |balance| {
        let settings = format!(
            "{NO_NGRAMS}training = {{ epochs = 3, validation_share = 0.0, balance = '{balance}', balance_power = 1.0 }}"
        );
        train(&scratch, &settings, "").1
    };
    let without = scores("none");
    for balance in ["oversample", "undersample", "weight"] {
        wins(&scores(balance), &without, "/subjects/5/recall", 0.7);
    }
}

#[test]
fn ngrams_learn_the_numbers_of_laws_that_the_encoder_has_no_time_for() {
    let scratch = Scratch::for_training(0);
    let bill = |index: usize, random: &mut ChaCha8Rng| json!({"ementa": format!("{}altera lei {}", filler(random), 1000 + 37 * (index % 100)), "temas": [TOPICS[index % 100 % 3].0]});
    scratch.write("bills.jsonl", rows(1000, "labelled", bill));
    scratch.write("test.jsonl", rows(200, "test", bill));
    wins(&train(&scratch, "", "--epochs 1").1, &train(&scratch, NO_NGRAMS, "--epochs 1").1, "/exact_match", 0.98);
}

#[test]
fn calibration_mends_an_overfitted_models_confidence() {
    let scratch = Scratch::for_training(0);
    let noisy = |index: usize, random: &mut ChaCha8Rng| {
        let subject = TOPICS[if random.random_bool(0.5) { index % 3 } else { random.random_range(0..3) }].0;
        json!({"ementa": format!("{}{}{}", filler(random), filler(random), TOPICS[index % 3].1[0]), "temas": [subject]})
    };
    scratch.write("bills.jsonl", rows(900, "labelled", noisy));
    scratch.write("test.jsonl", rows(2000, "test", noisy));
    for task in ["multi-label", "single-label"] {
        let settings = format!(
            "model.task = '{task}'\nngrams = {{ min_texts = 1, cost = 100.0 }}\ntraining.validation_share = 0.5\n"
        );
        let [with, without] = ["true", "false"].map(|calibrate| {
            train(&scratch, &format!("{settings}decision.calibrate = {calibrate}"), "--stages kept").1["calibration_error"].as_f64().unwrap()
        });
        assert!(with < 0.06 && with < without / 2.0, "{task}: {with} against {without}");
    }
}

#[test]
fn a_rare_subjects_name_is_evidence_for_it() {
    let scratch = Scratch::for_training(0);
    let bills =
        [invented_bills(100, 1), vec![json!({"ementa": "Cria lei xyz", "temas": ["Estrada e ponte"]})]].concat();
    scratch.write("bills.jsonl", lines(&bills));
    scratch.write(
        "test.jsonl",
        rows(
            20,
            "test",
            |_, random| json!({"ementa": format!("{}ponte estrada", filler(random)), "temas": ["Estrada e ponte"]}),
        ),
    );
    let [with, without] = [5, 0]
        .map(|below| train(&scratch, &format!("ngrams.min_texts = 1\ntraining.names_below = {below}"), "--epochs 8").1);
    wins(&with, &without, "/f1_weighted", 0.8);
}

#[test]
fn runs_that_start_alike_share_their_stages() {
    let scratch = Scratch::for_training(60);
    scratch.write("test.jsonl", lines(&invented_bills(20, 2)));
    assert!(!train(&scratch, "", "--stages kept").0.contains("Reusing"));
    let log = train(&scratch, "", "--stages kept --unlabelled test.jsonl").0;
    assert!(
        log.contains("Reusing") && !log.contains("Fine-tuning, epoch") && log.contains("Distillation, epoch 1"),
        "{log}"
    );
    assert!(!train(&scratch, "training.dropout = 0.1", "--stages kept").0.contains("Reusing"));
}

#[test]
fn finishing_averages_the_encoders_and_refits_the_ngrams_after_scoring() {
    let scratch = Scratch::for_training(100);
    scratch.write("test.jsonl", lines(&invented_bills(20, 2)));
    let model = |settings: &str| {
        train(&scratch, settings, "--stages kept");
        Model::from_bytes(&scratch.read("model")).unwrap()
    };
    let [tuned, distilled, halfway] =
        ["", "distillation = {}", "distillation = {}\nfinishing.earlier_share = 0.5"].map(model);
    let [before, after, mean] = [&tuned, &distilled, &halfway].map(|model| model.weights.last().unwrap().to_f32());
    assert!(before != after && (0..3).all(|i| (before[i] + after[i] - 2.0 * mean[i]).abs() < 2e-3));

    let refitted = model("finishing.refit_ngrams = true");
    assert!(refitted.ngrams != tuned.ngrams && refitted.header.probes != tuned.header.probes);
    assert_eq!(refitted.header.card.validation_scores, tuned.header.card.validation_scores);
}

#[test]
fn max_steps_on_the_command_line_ends_every_stage() {
    let scratch = Scratch::for_training(30);
    scratch.write("test.jsonl", lines(&invented_bills(20, 2)));
    let log = train(&scratch, "distillation = { epochs = 3, max_steps = 99 }", "--max-steps 1").0;
    assert!(log.contains("Distillation, epoch 1") && !log.contains("epoch 2"), "{log}");
}

/// Adapted and fine-tuned, from each kind of tokenizer, folded and with new words.
fn export_encoders() -> Scratch {
    let scratch = Scratch::for_training(200);
    scratch.run("adapt bills.jsonl --recipe tiny.toml --device cpu --set encoder.new_words=5 --output adapted/");
    scratch.run(
        "train bills.jsonl --recipe tiny.toml --device cpu --encoder adapted --export-encoder tuned --output model",
    );
    let mut train = scratch.command("train bills.jsonl --recipe tiny.toml --device cpu --set encoder.new_words=5 --export-encoder unigram --output model --encoder");
    succeeds(train.arg(reference("tiny-xlm-roberta")));
    scratch
}

#[test]
fn an_adapted_encoder_keeps_its_head_and_its_folder_can_be_replaced() {
    let scratch = export_encoders();
    let perplexity = |encoder| {
        let log = scratch
            .run(&format!("adapt bills.jsonl --recipe tiny.toml --device cpu --max-steps 1 --output again{encoder}"))
            .stderr;
        figure_after(&log, "Before adaptation", "perplexity")
    };
    scratch.fails("adapt bills.jsonl --encoder adapted --output adapted", "is also an input");
    assert!(perplexity(" --encoder adapted") < perplexity("") / 2.0);
    assert!(["tuned", "unigram"].iter().all(|name| {
        Encoder::open(scratch.path(name).to_str().unwrap()).is_ok_and(|encoder| !encoder.has_language_head())
    }));
}

mod release_check {
    use super::*;

    #[test]
    #[ignore = "needs PyTorch and transformers"]
    fn transformers_loads_exported_encoders_with_the_same_outputs() {
        let scratch = export_encoders();
        for name in ["adapted", "tuned", "unigram"] {
            let (python, folder) = (std::env::var_os("PYTHON").expect("PYTHON has transformers"), scratch.path(name));
            let found =
                succeeds(Command::new(python).arg(repository("tests/reference/load_exported.py")).arg(&folder)).json();
            assert!(found["missing"] == json!([]) && found["unexpected"] == json!([]), "{found}");
            encodes_like(folder.to_str().unwrap(), &found);
            if name == "adapted" {
                let encoder = Encoder::open(folder.to_str().unwrap()).unwrap();
                let config = encoder.network(None, 128, Pooling::First, 2).unwrap();
                let mut start = weights(&encoder, &config, |head| vec![0.0; head.size()]);
                start.extend(config.language_head().iter().map(|head| encoder.weight(head).unwrap()));
                let ids: Vec<u32> = parse(&found["cases"][0]["ids"]);
                let blanks: Vec<Blank> =
                    ids.iter().enumerate().map(|(position, &token)| Blank { position, token }).collect();
                let learner = Learner::new(&config, start, &TrainingRecipe::default(), &Compute::cpu());
                let loss = download(&Batch { sequences: vec![ids], targets: vec![blanks] }.loss(&learner.frozen()))
                    .unwrap()[0];
                assert!((loss - parse::<f32>(&found["loss"])).abs() < 1e-4);
            }
        }
    }
}
