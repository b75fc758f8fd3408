//! Staying silent. None of these texts is among those the gate was trained on.

use serde_json::{Value, json};

use crate::support::{Scratch, lines};

fn reasons(scratch: &Scratch, rows: &[Value], options: &str) -> Vec<Value> {
    scratch.write("in.jsonl", lines(rows));
    let rows = scratch.run(&format!("classify in.jsonl{options}")).rows();
    for row in &rows {
        let is_silent = row.get("sem_tema").is_some();
        assert!(
            is_silent == (row["temas_estimados"] == json!([])) && is_silent == (row["probabilidades"] == json!({})),
            "{row}"
        );
    }
    rows.into_iter().map(|row| row["sem_tema"].clone()).collect()
}

#[test]
fn the_shipped_model_invents_no_subject_and_still_answers_a_hearing_on_vaccines() {
    let cases = [
        ("Parecer do Relator, Dep. Fulano (PX-ZZ), pela aprovação, com substitutivo.", Some("procedural")),
        ("Parecer da Comissão de Educação, pela rejeição.", Some("procedural")),
        ("REQUER URGENCIA PARA O PL 2630/2020", Some("procedural")),
        ("Redação Final", Some("procedural")),
        ("Suprima-se o art. 3º.", Some("procedural")),
        ("asdkjh qwe zxc", Some("not-a-bill")),
        ("Bom dia, tudo bem com a família?", Some("not-a-bill")),
        ("Qual é a receita de bolo de cenoura?", Some("not-a-bill")),
        ("hello how are you today", Some("not-a-bill")),
        ("Requer a realização de audiência pública para debater a vacinação infantil.", None),
        ("Requer urgência para o PL 12/2020, que amplia a licença-maternidade.", None),
        ("Altera a Lei nº 8.069, de 13 de julho de 1990.", None),
        ("imposto de renda", None),
    ];
    let found = reasons(&Scratch::new(), &cases.map(|(text, _)| json!({"ementa": text})), "");
    for ((text, expected), found) in cases.into_iter().zip(found) {
        assert_eq!(found.as_str(), expected, "{text}");
    }
}

#[test]
fn keywords_give_a_procedural_text_a_subject_but_its_type_and_an_old_answer_do_not_decide() {
    let rows = [
        json!({"ementa": "Redação Final", "siglaTipo": "PL", "ano": 2020}),
        json!({"ementa": "Redação Final", "keywords": "vacinação, saúde pública"}),
        json!({"ementa": "Redação Final", "keywords": "Alteração"}),
        json!({"ementa": "Torna obrigatória a vacinação nos hospitais.", "siglaTipo": "PRL", "sem_tema": "procedural"}),
    ];
    assert_eq!(
        reasons(&Scratch::new(), &rows, ""),
        [json!("procedural"), Value::Null, json!("procedural"), Value::Null]
    );
}

#[test]
fn a_gate_learns_whatever_its_own_examples_call_procedural() {
    let scratch = Scratch::for_training(200);
    let notices =
        (0..60).map(|n| json!({"siglaTipo": "AV", "ementa": format!("Aviso {n} carimbado no guichê {}", n * 7)}));
    scratch.write("more.jsonl", lines(&notices.collect::<Vec<_>>()));
    scratch.recipe("gate.toml", "gate.procedural.types = ['av']");
    scratch.run("train bills.jsonl --unlabelled more.jsonl --recipe gate.toml --device cpu --epochs 1 --output gated");
    scratch.run("train bills.jsonl --recipe tiny.toml --device cpu --epochs 1 --output plain");
    let rows = ["Guichê 900: aviso carimbado", "Altera lei 900 sobre vacina."].map(|text| json!({"ementa": text}));
    assert_eq!(reasons(&scratch, &rows, " --model gated"), [json!("procedural"), Value::Null]);
    assert_eq!(reasons(&scratch, &rows, " --model plain"), [Value::Null, Value::Null]);
    scratch.fails("train bills.jsonl --recipe gate.toml --output gated", "of the types av, and there are none");
}
