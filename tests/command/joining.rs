//! From the Chamber's files to one list of bills, as `classify` shows it.

use std::io::Write;

use serde_json::{Value, json};

use crate::chamber::{self, API, Table, csv, table};
use crate::support::{Scratch, lines};

fn write_folder(scratch: &Scratch, extension: &str, write: impl Fn(&Table) -> Vec<u8>) {
    let sets = [
        ("proposicoes", chamber::bills()),
        ("proposicoesTemas", chamber::subjects()),
        ("proposicoesAutores", chamber::authors()),
    ];
    sets.iter().for_each(|(set, table)| scratch.write(&format!("{extension}/{set}-2020.{extension}"), write(table)));
}

fn gzip(bytes: Vec<u8>) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(&bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn every_format_gives_the_same_joined_bills() {
    let scratch = Scratch::new();
    write_folder(&scratch, "csv", csv);
    scratch.write("csv/notes.json", r#"{"status": 400}"#);
    let run = scratch.run("classify csv");
    let report =
        "Read 11 rows from 3 files: 4 bills, 2 subjects joined, 4 authors joined; left out 1 subject or author rows";
    assert!(run.stderr.contains(report) && run.stderr.contains("Skipped csv/notes.json"), "{}", run.stderr);
    let rows = run.rows();
    let first = ["id", "ementa", "temas", "autores", "coautores", "situacao"].map(|name| rows[0][name].clone());
    assert_eq!(
        json!(first),
        json!([
            11,
            "Cria campanha de vacinação nas escolas.",
            ["Saúde", "Educação"],
            ["Ana"],
            ["Bia"],
            "Pronta para Pauta"
        ])
    );
    assert_eq!((&rows[1]["urlInteiroTeor"], &rows[2]["idPropPrincipal"]), (&Value::Null, &json!(11)));

    write_folder(&scratch, "json", chamber::json);
    write_folder(&scratch, "xlsx", chamber::xlsx);
    write_folder(&scratch, "ods", chamber::ods);
    write_folder(&scratch, "gz", |table| gzip(chamber::xlsx(table)));
    for inputs in ["json", "xlsx", "ods", "gz", "ods xlsx csv json"] {
        assert_eq!(scratch.run(&format!("classify {inputs}")).rows(), rows, "{inputs}");
    }
    assert_eq!(scratch.run("stats xlsx --json").json()["subjects_per_bill"], json!({"0": 3, "2": 1}));
    assert!(scratch.run("evaluate ods").stderr.contains("Left out 1 with no summary and 2 with no subject"));
    scratch.fails("classify json --output json/proposicoes-2020.json", "is also an input");
}

#[test]
fn of_several_rows_of_a_bill_the_newest_value_of_each_field_wins() {
    let scratch = Scratch::new();
    let header = "id|siglaTipo|ementa|keywords|ultimoStatus_dataHora|ultimoStatus_descricaoSituacao";
    scratch.write("a.csv", csv(&table(&[header, "1|PL|Nova||2022-01-01T10:00|Arquivada"])));
    scratch.write("b.csv", csv(&table(&[header, "1|PL|Velha|primeira|2020-01-01T00:00|Pronta"])));
    scratch.write("c.csv", csv(&table(&[header, "1|PL|Média|segunda|2022-01-01T09:00|"])));
    for inputs in ["a.csv b.csv c.csv", "c.csv b.csv a.csv"] {
        let run = scratch.run(&format!("classify {inputs}"));
        assert!(run.stderr.contains("1 bills; merged 2 duplicate rows"));
        assert_eq!(
            ["ementa", "keywords", "situacao"].map(|name| run.json()[name].clone()),
            ["Nova", "segunda", "Arquivada"]
        );
    }
}

#[test]
fn rows_that_only_share_a_row_number_stay_apart() {
    let scratch = Scratch::new();
    scratch.write("a.csv", "id;ementa\n1;Cria escola\n");
    scratch.write("b.csv", "id;ementa\n1;Cria hospital\n;Igual\n;Igual\n");
    assert_eq!(scratch.run("classify a.csv b.csv a.csv").rows().len(), 4);
    scratch.write("c.csv", "id;siglaTipo;numero;ementa\n1;PL;1;Cria ponte\n1;PL;2;Cria estrada\nTotal;;2;\n");
    let pages: Vec<bool> =
        scratch.run("classify c.csv a.csv").rows().iter().map(|row| row["urlPagina"].is_string()).collect();
    assert_eq!(pages, [true, false, false]);
}

#[test]
fn a_row_for_each_subject_gives_them_all() {
    let scratch = Scratch::new();
    scratch.write("in/a.csv", "id;ementa;tema\n1;Vacina na escola;Saúde\n1;Vacina na escola;Educação\n");
    assert_eq!(scratch.run("classify in").json()["temas"], json!(["Saúde", "Educação"]));
}

#[test]
fn a_rare_slip_in_a_year_is_left_blank_and_a_habit_is_an_error() {
    let scratch = Scratch::new();
    let rows = |count: usize| format!("ano;ementa\n{}23;Cria\n", "2023;Cria\n".repeat(count));
    scratch.write("in/a.csv", rows(600));
    assert!(scratch.run("stats in").stderr.contains("line 602: `ano` is \"23\""));
    scratch.write("in/a.csv", rows(6));
    scratch.fails("stats in", "write the year with four digits");
}

#[test]
fn saved_replies_of_the_api_are_joined_too() {
    let scratch = Scratch::new();
    let reply = |data: Value, path: &str| {
        lines(&[json!({"dados": data, "links": [{"rel": "self", "href": format!("{API}/proposicoes/5{path}")}]})])
    };
    let status = json!({"dataHora": "2026-07-01T00:00", "descricaoSituacao": "Pronta"});
    scratch.write(
        "api/5.json",
        reply(json!({"id": 5, "siglaTipo": "PL", "ementa": "Cria escola", "statusProposicao": status}), ""),
    );
    scratch.write("api/5-temas.json", reply(json!([{"codTema": 46, "tema": "Educação"}]), "/temas"));
    scratch.write(
        "api/5-autores.json",
        reply(json!([{"uri": format!("{API}/deputados/1"), "nome": "Ana", "proponente": 1}]), "/autores"),
    );
    let row = scratch.run("classify api").json();
    assert_eq!(json!([row["situacao"], row["temas"], row["autores"]]), json!(["Pronta", ["Educação"], ["Ana"]]));
}

#[test]
fn a_broken_file_of_the_chamber_is_never_passed_over() {
    let scratch = Scratch::new();
    write_folder(&scratch, "csv", csv);
    scratch.fails("stats csv/proposicoesTemas-2020.csv csv/proposicoesAutores-2020.csv", "there are no bills");
    scratch.write("csv/proposicoesTemas-2021.csv", "<!doctype html><title>Erro</title>");
    scratch.fails("stats csv", "proposicoesTemas-2021.csv: this is a web page");
    scratch.write("cut.xlsx", &chamber::xlsx(&chamber::bills())[..500]);
    scratch.fails("stats cut.xlsx", "cut short");
    std::fs::create_dir(scratch.path("empty")).unwrap();
    scratch.fails("stats empty", "holds no tables");
}
