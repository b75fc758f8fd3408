//! The GPU path. Where there is no GPU, `./dev test` provides Vulkan in software (lavapipe).

use std::sync::LazyLock;

use temario::device::{Compute, DeviceChoice};
use temario::training::Task;

use crate::references::trains_like_pytorch;
use crate::support::{Scratch, invented_bills, lines, probability_gap};

/// A process can start its GPU only once.
static GPU: LazyLock<Compute> = LazyLock::new(|| Compute::new(DeviceChoice::Gpu).unwrap());

#[test]
fn a_step_on_the_gpu_matches_pytorch() {
    trains_like_pytorch(Task::MultiLabel, &GPU);
}

/// The loss that the first epoch's line reports.
fn loss(log: &str) -> f64 {
    let line = log.lines().find(|line| line.starts_with("Epoch 1")).unwrap();
    line.split([' ', ',']).find_map(|word| word.parse().ok()).unwrap()
}

#[test]
fn a_short_run_agrees_on_the_gpu_and_the_cpu() {
    let scratch = Scratch::for_training(71);
    scratch.write("new.jsonl", lines(&invented_bills(20, 2)));
    let recipe = String::from_utf8(scratch.read("tiny.toml")).unwrap();
    let train = |device: &str, precision: &str| {
        scratch.write("run.toml", format!("{recipe}precision = \"{precision}\"\nepochs = 2\n"));
        let log = scratch.run(&format!("train bills.jsonl --recipe run.toml --device {device} --output model")).stderr;
        assert!(log.contains("GPU") == (device == "gpu") && log.contains(precision), "{log}");
        (loss(&log), scratch.run("classify new.jsonl --model model --reference").rows())
    };
    let (cpu_loss, cpu_answers) = train("cpu", "f32");
    // A weight that rounds the other way when quantized moves an answer more than training did.
    for (precision, loss_tolerance, answer_tolerance) in [("f32", 1.5e-4, 0.01), ("f16", 2e-3, 0.03)] {
        let (loss, answers) = train("gpu", precision);
        let gap = probability_gap(&answers, &cpu_answers);
        println!("{precision}: loss {loss} against {cpu_loss}, answers within {gap}");
        assert!((loss - cpu_loss).abs() < loss_tolerance && gap < answer_tolerance);
    }

    let [gpu, reference] = ["--device gpu", "--reference"]
        .map(|engine| scratch.run(&format!("classify new.jsonl --model model {engine}")).rows());
    assert!(probability_gap(&gpu, &reference) < 1e-4);
}

#[test]
fn auto_never_takes_a_software_adapter() {
    let log = Scratch::for_training(10).run("train bills.jsonl --recipe tiny.toml --output model").stderr;
    assert_eq!(log.contains("Device: CPU"), GPU.to_string().starts_with("software"), "{log} with {} at hand", *GPU);
}
