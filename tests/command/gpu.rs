//! The GPU path. Where there is no GPU, `./dev test` provides Vulkan in software (lavapipe).

use std::sync::LazyLock;

use rand::RngExt;
use temario::device::{Compute, DeviceChoice, Precision};
use temario::training::objectives::Batch;
use temario::training::{Learner, Task, TrainingRecipe, download, random};
use temario_shared::classifier::largest_difference;
use temario_shared::network::{Config, Parameter, Pooling};

use crate::objectives::objective_matches_pytorch;
use crate::references::trains_like_pytorch;
use crate::support::{Scratch, invented_bills, lines, probability_gap};

/// A process can start its GPU only once.
static GPU: LazyLock<Compute> = LazyLock::new(|| Compute::new(DeviceChoice::Gpu).unwrap());

#[test]
fn a_step_on_the_gpu_matches_pytorch() {
    trains_like_pytorch(Task::MultiLabel, &GPU);
}

#[test]
fn the_other_objectives_match_pytorch_on_the_gpu() {
    for case in ["masked-lm", "uda-multi-label-linear", "distillation-multi-label"] {
        objective_matches_pytorch(case, &GPU);
    }
}

fn network(heads: usize, head_width: usize, intermediate: usize) -> Config {
    let (width, pooling) = (heads * head_width, Pooling::MeanMax);
    Config {
        vocabulary: 50,
        positions: 150,
        width,
        intermediate,
        layers: 2,
        heads,
        layer_norm_epsilon: 1e-5,
        pooling,
        subjects: 3,
    }
}

/// A learner with random weights, and a batch of one token and `texts` longer texts.
fn random_lesson(config: &Config, texts: usize, compute: &Compute) -> (Learner, Batch) {
    let mut random = random(1, "lesson", texts);
    let noise = |parameter: &Parameter| {
        let reach = if parameter.is_vector() { 1.0 } else { 2.0 / (parameter.shape[1] as f32).sqrt() };
        (0..parameter.size()).map(|_| random.random_range(-reach..reach)).collect()
    };
    let learner =
        Learner::new(config, config.parameters().iter().map(noise).collect(), &TrainingRecipe::default(), compute);
    let text = |index: usize| {
        let length = if index == 0 { 1 } else { random.random_range(2..150) };
        ((0..length).map(|_| random.random_range(0..50)).collect(), vec![index % 3])
    };
    let (sequences, targets) = (0..=texts).map(text).unzip();
    (learner, Batch { sequences, targets })
}

/// Each within `tolerance` of its largest value.
fn gradients_match_the_cpu(config: &Config, texts: usize, gpu: &Compute, tolerance: f32) {
    let [expected, found] = [&Compute::cpu(), gpu].map(|compute| {
        let (learner, batch) = random_lesson(config, texts, compute);
        let (_, gradients) = learner.gradients(|model| batch.loss(model, Task::MultiLabel, None));
        let scale = learner.state().unwrap().loss_scale;
        gradients.into_iter().map(|gradient| download(&(gradient / scale)).unwrap()).collect::<Vec<_>>()
    });
    for (parameter, (expected, found)) in config.parameters().iter().zip(expected.iter().zip(found)) {
        let share = largest_difference(expected, &found) / largest_difference(expected, &vec![0.0; expected.len()]);
        assert!(share < tolerance, "the gradient of {} is off by {share} of its size in {config:?}", parameter.name);
    }
}

#[test]
fn networks_of_awkward_shapes_have_the_gradients_of_the_cpu() {
    for (config, texts) in [(network(3, 7, 5), 1), (network(2, 6, 67), 5), (network(9, 16, 8), 2)] {
        gradients_match_the_cpu(&config, texts, &GPU, 1e-4);
    }
}

#[test]
fn an_overflow_in_f16_halves_the_loss_scale_and_spoils_no_weight() {
    let (mut learner, batch) =
        random_lesson(&network(3, 7, 5), 1, &GPU.clone().with_precision(Precision::F16).unwrap());
    let before = learner.state().unwrap();
    learner.step(1e-3, |model| batch.loss(model, Task::MultiLabel, None) * 1e36);
    let after = learner.state().unwrap();
    assert_eq!(after.loss_scale, before.loss_scale / 2.0);
    assert!(largest_difference(&after.weights.concat(), &before.weights.concat()) < 1e-4);
}

#[test]
fn a_short_run_in_f16_agrees_with_the_cpu() {
    a_short_run_agrees("f16", 2e-3, 0.03);
}

/// The loss that the first epoch's line reports.
fn loss(log: &str) -> f64 {
    let line = log.lines().find(|line| line.starts_with("Fine-tuning, epoch 1")).unwrap();
    line.split([' ', ',']).find_map(|word| word.parse().ok()).unwrap()
}

/// Trains in f32 on the CPU, then in `precision` on the GPU, whose model is left in the scratch folder.
fn a_short_run_agrees(precision: &str, loss_tolerance: f64, answer_tolerance: f64) -> Scratch {
    let scratch = Scratch::for_training(71);
    scratch.write("new.jsonl", lines(&invented_bills(20, 2)));
    let recipe = String::from_utf8(scratch.read("tiny.toml")).unwrap();
    let [(cpu_loss, cpu_answers), (loss, answers)] = [("cpu", "f32"), ("gpu", precision)].map(|(device, precision)| {
        scratch.write("run.toml", format!("{recipe}precision = \"{precision}\"\nepochs = 2\n"));
        let log = scratch.run(&format!("train bills.jsonl --recipe run.toml --device {device} --output model")).stderr;
        assert!(log.contains("GPU") == (device == "gpu") && log.contains(precision), "{log}");
        (loss(&log), scratch.run("classify new.jsonl --model model --reference").rows())
    });
    let gap = probability_gap(&answers, &cpu_answers);
    println!("{precision}: loss {loss} against {cpu_loss}, answers within {gap}");
    // A weight that rounds the other way when quantized moves an answer more than training did.
    assert!((loss - cpu_loss).abs() < loss_tolerance && gap < answer_tolerance);
    scratch
}

#[test]
fn a_short_run_and_its_answers_agree_on_the_gpu_and_the_cpu() {
    let scratch = a_short_run_agrees("f32", 1.5e-4, 0.01);
    let [gpu, reference] = ["--device gpu", "--reference"]
        .map(|engine| scratch.run(&format!("classify new.jsonl --model model {engine}")).rows());
    assert!(probability_gap(&gpu, &reference) < 1e-4);
}

mod release_check {
    use super::*;

    /// Wide enough for burn's tuned products, and long enough for a weight's gradient to be taken in parts.
    #[test]
    #[ignore = "lavapipe takes a quarter of an hour to tune the products"]
    fn a_large_network_has_the_gradients_of_the_cpu_in_f32_and_f16() {
        // Under a maximum, rounding can hand a whole gradient to another token.
        let config = Config { layers: 1, pooling: Pooling::First, ..network(4, 64, 256) };
        for (precision, tolerance) in [(Precision::F32, 1e-4), (Precision::F16, 5e-3)] {
            for texts in [3, 64] {
                gradients_match_the_cpu(&config, texts, &GPU.clone().with_precision(precision).unwrap(), tolerance);
            }
        }
    }

    #[test]
    #[ignore = "needs lavapipe's small buffers"]
    fn a_gpu_out_of_memory_is_named_and_saves_no_model() {
        let scratch = Scratch::for_training(0);
        let row = |row: usize| format!("{row} {};{}\n", "escola vacina ".repeat(70), ["A", "B"][row % 2]);
        scratch.write("long.csv", format!("ementa;temas\n{}", (0..8000).map(row).collect::<String>()));
        scratch.recipe(
            "huge.toml",
            "training = { batch_size = 8000, epochs = 1, validation_share = 0.0, precision = \"f32\" }",
        );
        let said = crate::support::fails(
            &mut scratch.command("train long.csv --recipe huge.toml --device gpu --output model"),
            "lower batch_size",
        );
        assert!(said.contains("can't allocate") && !scratch.path("model").exists(), "{said}");
    }
}

#[test]
fn auto_never_takes_a_software_adapter() {
    let log = Scratch::for_training(10).run("train bills.jsonl --recipe tiny.toml --output model").stderr;
    assert_eq!(log.contains("Device: CPU"), GPU.to_string().starts_with("software"), "{log} with {} at hand", *GPU);
}
