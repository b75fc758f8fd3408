//! `explain`, against Captum and against what it claims.

use rand::seq::IndexedRandom;
use rayon::prelude::*;
use serde_json::Value;
use temario::encoder::Encoder;
use temario_shared::bill::Bill;
use temario_shared::classifier::{Classifier, Engine, largest_difference};
use temario_shared::explain::Word;
use temario_shared::explain::gradients::Path;
use temario_shared::model::Model;
use temario_shared::network::{Matrix, Network, Pooling, WORD_EMBEDDINGS, matrix};

use crate::real_data::data_lines;
use crate::references::{stored_tensors, weights};
use crate::support::{Scratch, parse, reference, reference_json, repository, succeeds};

const TEXT: &str = "Isenta de  imposto as VACINAS <b>contra</b> a dengue, nos termos da Lei nº 8.080.";

#[test]
fn integrated_gradients_agree_with_captum() {
    let encoder = Encoder::open(reference("tiny-bert").to_str().unwrap()).unwrap();
    let (config, tensor) =
        (encoder.network(None, 128, Pooling::MeanMax, 3).unwrap(), stored_tensors("training-multi-label.safetensors"));
    let named: Vec<_> =
        config.parameters().into_iter().zip(weights(&encoder, &config, |head| tensor("start", head))).collect();
    let table = &named.iter().find(|(parameter, _)| parameter.name == WORD_EMBEDDINGS).unwrap().1;
    let device = burn::tensor::Device::flex();
    let matrices = named.iter().map(|(parameter, values)| {
        (parameter.name.clone(), Matrix::Float(matrix(values.clone(), parameter.shape, &device)))
    });
    let network = Network::new(&config, matrices.collect());
    for case in reference_json("attributions.json").as_array().unwrap() {
        let (ids, expected): (Vec<u32>, Vec<f32>) = (parse(&case["ids"]), parse(&case["scores"]));
        let embeddings: Vec<f32> =
            ids.iter().flat_map(|&id| &table[id as usize * config.width..][..config.width]).copied().collect();
        let is_moving: Vec<bool> = (0..ids.len()).map(|place| place > 0 && place + 1 < ids.len()).collect();
        let path = Path {
            network: &network,
            ids: &ids,
            embeddings: &embeddings,
            is_moving: &is_moving,
            subject: parse(&case["subject"]),
        };
        let (scores, _) = path.integrate(|logit| logit, 0.0);
        let (gap, largest) =
            (largest_difference(&scores, &expected), largest_difference(&expected, &vec![0.0; ids.len()]));
        println!("off by {gap} of {largest}");
        assert!(gap < 0.05 * largest, "off by {gap} of {largest}");
    }
}

fn is_complete(explanation: &Value) -> bool {
    let sum: f64 = explanation["words"].as_array().unwrap().iter().map(|word| word["score"].as_f64().unwrap()).sum();
    let change = explanation["logit"].as_f64().unwrap() - explanation["baseline_logit"].as_f64().unwrap();
    (sum - change).abs() <= 0.02 * change.abs()
}

#[test]
fn the_scores_lie_on_the_original_words_and_sum_to_the_whole_models_logit() {
    let scratch = Scratch::new();
    let run = |arguments: &str| {
        succeeds(scratch.command(&format!("{arguments} --year 2020 --keywords imunização,_saúde")).arg(TEXT))
    };
    let (explained, classified) =
        (run("explain --json --report why.html --subject saude").json(), run("classify --reference").json());
    let probability = 1.0 / (1.0 + (-explained["logit"].as_f64().unwrap()).exp());
    assert!(
        is_complete(&explained) && (probability - classified["probabilidades"]["Saúde"].as_f64().unwrap()).abs() < 1e-4
    );
    for method in ["gradients", "occlusion"] {
        let words = run(&format!("explain --json --subject Saúde --method {method}")).json()["words"]
            .as_array()
            .unwrap()
            .clone();
        let of_summary = || words.iter().filter(|word| word["field"] == "summary");
        let original =
            |word: &Value| TEXT.chars().take(parse(&word["end"])).skip(parse(&word["start"])).collect::<String>();
        assert!(of_summary().map(original).eq(TEXT.split_whitespace()) && words.len() == of_summary().count() + 1);
        let best = of_summary().max_by(|a, b| parse::<f32>(&a["score"]).total_cmp(&parse(&b["score"]))).unwrap();
        assert!(["VACINAS", "dengue,"].contains(&best["word"].as_str().unwrap()), "{method}: {best}");
    }
    let page = String::from_utf8(scratch.read("why.html")).unwrap();
    assert!(page.contains("&lt;b&gt;contra") && !page.contains("<b>") && run("explain").stdout.contains("  for     "));
    scratch.fails("explain vacina --subject Nada", "the model has no subject \"Nada\"");
}

#[test]
#[ignore = "needs the real data"]
fn the_top_words_of_both_explanations_matter_three_times_as_much_as_random_ones() {
    let model = Model::from_bytes(&std::fs::read(repository("models/camara.temario")).unwrap()).unwrap();
    let [fast, exact] = [Engine::Cpu, Engine::Reference].map(|engine| Classifier::new(&model, engine).unwrap());
    let summary =
        |line: String| Bill::from_summary(serde_json::from_str::<Value>(&line).unwrap()["ementa"].as_str().unwrap());
    let bills: Vec<Bill> = data_lines("camara/test.jsonl.gz")
        .step_by(60)
        .map(summary)
        .filter(|bill| bill.summary.split_whitespace().count() > 5)
        .take(200)
        .collect();
    let probabilities = |bill: &Bill| fast.probabilities(&pollster::block_on(fast.evidence(&[bill])).unwrap()[0]);
    let falls = |(index, bill): (usize, &Bill)| {
        let (subject, before) = probabilities(bill).into_iter().enumerate().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap();
        let fall = |words: &[Word], removed: Vec<&Word>| {
            let kept = words.iter().filter(|word| removed.iter().all(|other| other.span != word.span));
            before
                - probabilities(&Bill::from_summary(kept.map(|word| word.text(bill)).collect::<Vec<_>>().join(" ")))
                    [subject]
        };
        let without_top = |words: &[Word]| {
            let mut ranked: Vec<&Word> = words.iter().collect();
            ranked.sort_by(|a, b| b.score.total_cmp(&a.score));
            fall(words, ranked[..3].into())
        };
        let integrated = exact.explain_by_gradients(bill, subject).unwrap();
        let (sum, change) =
            (integrated.words.iter().map(|word| word.score).sum::<f32>(), integrated.logit - integrated.baseline_logit);
        assert!((sum - change).abs() <= 0.02 * change.abs(), "{sum} for {change}: {}", bill.summary);
        let occluded = pollster::block_on(fast.explain_by_occlusion(bill, subject)).unwrap();
        let random = occluded.sample(&mut temario::training::random(1, "words", index), 3).collect();
        [without_top(&integrated.words), without_top(&occluded), fall(&occluded, random)]
    };
    let falls: Vec<[f32; 3]> = bills.par_iter().enumerate().map(falls).collect();
    let [gradients, occlusion, random] =
        [0, 1, 2].map(|method| falls.iter().map(|falls| falls[method]).sum::<f32>() / 200.0);
    println!("mean fall: gradients {gradients}, occlusion {occlusion}, random {random}");
    assert!(bills.len() == 200 && random > 0.0 && gradients.min(occlusion) >= 3.0 * random);
}
