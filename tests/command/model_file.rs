use std::fs;

use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use temario_shared::classifier::{Classifier, ClassifierError, Engine};
use temario_shared::model::Model;

use crate::support::{Scratch, repository};

fn shipped() -> Vec<u8> {
    fs::read(repository("models/camara.temario")).unwrap()
}

#[test]
fn the_shipped_model_is_small_and_comes_from_the_committed_recipe() {
    let bytes = shipped();
    let model = Model::from_bytes(&bytes).unwrap();
    assert!(bytes.len() <= 10_000_000 && Model::from_bytes(&model.to_bytes()).unwrap() == model);
    let card = model.header.card;
    let recipe = temario::training::Recipe::read(Some(&repository("recipes/camara.toml")), &[]).unwrap();
    assert_eq!(card.recipe.parse::<toml::Table>().unwrap(), toml::Table::try_from(&recipe).unwrap());
    let scores = card.validation_scores;
    assert!(scores["encoder alone, before quantizing: weighted F1"] - scores["encoder alone: weighted F1"] <= 0.003);
}

#[test]
fn a_damaged_file_is_named_for_what_it_is() {
    let (scratch, whole) = (Scratch::new(), shipped());
    let changed = |index: usize, byte| [&whole[..index], &[byte], &whole[index + 1..]].concat();
    let cases = [
        (Vec::new(), "is empty"),
        (whole[..20].to_vec(), "is truncated"),
        (whole[..whole.len() - 1].to_vec(), "is truncated"),
        (changed(5_000_000, !whole[5_000_000]), "is corrupt: its checksum"),
        ([&whole[..], b"\n"].concat(), "is corrupt"),
        (changed(8, 2), "format version 2, newer than"),
        (b"<!doctype html><title>404</title>".to_vec(), "is not one of Temário's"),
    ];
    for (bytes, cause) in cases {
        scratch.write("model", bytes);
        scratch.fails("classify escola --model model", cause);
    }
}

#[test]
fn no_changed_byte_goes_unnoticed() {
    let scratch = Scratch::for_training(20);
    scratch.run("train bills.jsonl --recipe tiny.toml --device cpu --output model");
    let (whole, mut random) = (scratch.read("model"), ChaCha8Rng::seed_from_u64(1));
    let anywhere: Vec<usize> = (0..500).map(|_| random.random_range(0..whole.len())).collect();
    for index in (0..64).chain(anywhere) {
        let mut bytes = whole.clone();
        bytes[index] ^= random.random_range(1..=255u8);
        assert!(Model::from_bytes(&bytes).is_err() && Model::from_bytes(&whole[..index]).is_err(), "byte {index}");
    }
}

#[test]
fn a_header_that_lies_is_refused_despite_a_good_checksum() {
    let lies: [fn(&mut Model); 7] = [
        |model| model.header.network.heads = 0,
        |model| model.header.network.vocabulary = 1 << 20,
        |model| model.header.network.layers -= 1,
        |model| model.header.subjects.clear(),
        |model| model.header.calibration.biases.clear(),
        |model| model.gate.layer = model.ngrams.clone(),
        |model| model.header.reading.max_tokens = 9999,
    ];
    for lie in lies {
        let mut model = Model::from_bytes(&shipped()).unwrap();
        lie(&mut model);
        assert!(Model::from_bytes(&model.to_bytes()).unwrap_err().to_string().contains("is corrupt"));
    }
}

#[test]
fn the_probes_pass_and_tell_their_answers_apart() {
    let mut model = Model::from_bytes(&shipped()).unwrap();
    let check = |model: &Model| pollster::block_on(Classifier::new(model, Engine::Cpu).unwrap().check_probes());
    check(&model).unwrap();
    model.header.probes[1].probabilities = model.header.probes[0].probabilities.clone();
    assert!(matches!(check(&model), Err(ClassifierError::WrongAnswer(_))));
}

#[test]
fn the_version_names_the_model_inside() {
    let printed = Scratch::new().run("--version").stdout;
    let checksum = format!("32 subjects, SHA-256 {}", crate::support::sha256(&shipped()));
    assert!(printed.starts_with(concat!("temario ", env!("CARGO_PKG_VERSION"))) && printed.contains(&checksum));
}
