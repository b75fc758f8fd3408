//! `classify` with the shipped model.

use std::io::{Read, Write};
use std::process::Stdio;

use serde_json::{Value, json};

use crate::support::{Scratch, invented_bills, lines, probability_gap, succeeds};

const VACCINES: &str = "Torna obrigatória a vacinação contra a gripe nos hospitais do Sistema Único de Saúde.";

fn classify(rows: &[Value]) -> Vec<Value> {
    let scratch = Scratch::new();
    scratch.write("in.jsonl", lines(rows));
    scratch.run("classify in.jsonl").rows()
}

fn probabilities(rows: &[Value]) -> Vec<Value> {
    classify(rows).into_iter().map(|row| row["probabilidades"].clone()).collect()
}

#[test]
fn a_text_gets_its_subject_and_a_probability_for_every_other() {
    let scratch = Scratch::new();
    let row = succeeds(scratch.command("classify").arg(VACCINES)).json();
    assert_eq!((&row["ementa"], &row["temas_estimados"][0]), (&json!(VACCINES), &json!("Saúde")));
    assert_eq!(row["probabilidades"].as_object().unwrap().len(), 32);
    let detailed = succeeds(scratch.command("classify --type PL --year 1995").arg(VACCINES)).json();
    assert_eq!(detailed, classify(&[json!({"ementa": VACCINES, "siglaTipo": "PL", "ano": 1995})])[0]);
}

#[test]
fn every_row_comes_back_in_order_and_as_it_was_written() {
    let scratch = Scratch::new();
    let odd = r#"{"z":1.10,"id":123456789012345678901234567890,"ementa":null,"a":{"b":[1, 2]}"#;
    let bills = invented_bills(1100, 1);
    scratch.write("in.jsonl", format!("{odd},\"temas_estimados\":[\"old\"]}}\n\n{}", lines(&bills)));
    assert!(
        scratch
            .run("classify in.jsonl --output out.jsonl")
            .stderr
            .contains("1 of 1101 rows got no subject: there is no summary")
    );
    let output = String::from_utf8(scratch.read("out.jsonl")).unwrap();
    let added =
        r#""temas_finais":[],"codigos_dos_temas":[],"confianca_em_porcento":[],"estado_da_revisao":"nao_revisado""#;
    let (first, rest) = output.split_once('\n').unwrap();
    assert_eq!(
        first,
        format!(
            r#"{odd},{added},"temas_estimados":[],"sem_tema":"no-text","aviso_do_temario":"sem texto","probabilidades":{{}}}}"#
        )
    );
    assert_eq!(rest.lines().count(), bills.len());
    for (line, bill) in rest.lines().zip(bills) {
        assert!(line.starts_with(bill.to_string().trim_end_matches('}')));
    }
}

#[test]
fn an_answer_is_the_same_beside_any_rows_and_near_the_reference() {
    let scratch = Scratch::new();
    let mut bills = invented_bills(40, 1);
    bills.push(json!({"ementa": VACCINES.repeat(5000)}));
    let together = classify(&bills);
    assert_eq!(classify(&bills[7..8])[0], together[7]);
    scratch.write("in.jsonl", lines(&bills));
    let gap = probability_gap(&together, &scratch.run("classify in.jsonl --reference").rows());
    assert!(gap > 0.0 && gap <= 0.03, "{gap}");
}

#[test]
fn the_model_reads_type_year_and_keywords_but_never_subjects() {
    let answers = probabilities(&[
        json!({"ementa": VACCINES}),
        json!({"ementa": "TORNA OBRIGATORIA A VACINACAO CONTRA A GRIPE NOS  HOSPITAIS DO SISTEMA UNICO DE SAUDE.", "temas": ["Turismo"]}),
        json!({"ementa": VACCINES, "ano": 1999}),
        json!({"ementa": VACCINES, "ano": 0, "dataApresentacao": "1999-05-04T10:00:00"}),
        json!({"ementa": VACCINES, "dataApresentacao": "04/05/1999"}),
        json!({"ementa": VACCINES, "siglaTipo": "RIC"}),
        json!({"ementa": VACCINES, "keywords": "idoso, asilo"}),
        json!({"ementa": VACCINES, "siglaTipo": " ric. "}),
    ]);
    assert!(
        answers[0] == answers[1] && answers[2] == answers[3] && answers[2] == answers[4] && answers[5] == answers[7]
    );
    assert!([2, 5, 6].iter().all(|&index| answers[index] != answers[0]));
}

#[test]
fn bad_input_is_named_and_leaves_an_old_output_whole() {
    let scratch = Scratch::new();
    scratch.write("out.jsonl", "old");
    let late_damage = format!("{}{{\"ementa\": \"cut", lines(&invented_bills(2, 1)));
    let cases = [
        ("", "the input is empty"),
        ("id;ementa\n", "the input is empty"),
        ("id;nome\n1;Cria escola\n", "missing column `ementa`; the columns found are: id, nome"),
        ("{\"a\": \"Cria a nova escola\", \"b\": \"Qual das duas colunas?\"}\n", "the columns found are: a, b"),
        ("%PDF-1.7", "this is a PDF"),
        (&late_damage, "line 3: invalid JSON"),
    ];
    for (contents, cause) in cases {
        scratch.write("in.csv", contents);
        scratch.fails("classify in.csv --output out.jsonl", cause);
    }
    scratch.fails("classify absent.jsonl", "absent.jsonl");
    scratch.fails("classify ...", "the text is empty");
    scratch.fails("classify escola --output out.ods", "the output can be .xlsx, .csv or .jsonl");
    assert!(scratch.read("out.jsonl") == b"old" && !scratch.path("out.jsonl.partial").exists());
}

#[test]
fn it_reads_a_pipe_and_stops_quietly_when_its_reader_leaves() {
    let scratch = Scratch::new();
    let mut child = scratch
        .command("classify -")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    child.stdin.take().unwrap().write_all(lines(&invented_bills(300, 1)).as_bytes()).unwrap();
    let mut start = [0; 7];
    child.stdout.take().unwrap().read_exact(&mut start).unwrap();
    let output = child.wait_with_output().unwrap();
    assert!(&start == b"{\"id\":0" && output.status.success() && output.stderr.is_empty());
}
