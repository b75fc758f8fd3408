//! Tables written by `classify` and the desk, and training and publishing from them.

use rust_xlsxwriter::{ExcelDateTime, Format, Workbook};
use serde_json::{Value, json};

use crate::chamber;
use crate::support::{Scratch, invented_bills, lines};

const HEADER: [&str; 7] = ["Processo", "Texto da ementa", "Data", "Valor", "Código", "Nota", "Ano"];

fn clerks_workbook() -> Vec<u8> {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write(0, 0, "Leia-me").unwrap();
    let (sheet, format) = (workbook.add_worksheet(), |code| Format::new().set_num_format(code));
    sheet.write(0, 1, "Relatório de março").unwrap().write_row(2, 1, HEADER).unwrap();
    sheet
        .write_row(
            4,
            1,
            ["00123456789012345678", "Institui campanha de vacinação nos hospitais públicos de todo o país"],
        )
        .unwrap();
    sheet.write_with_format(4, 3, ExcelDateTime::from_ymd(2023, 2, 3).unwrap(), &format("d/m/yy")).unwrap();
    sheet
        .write_with_format(4, 4, 1234.5, &format("#,##0.00"))
        .unwrap()
        .write_with_format(4, 5, 7, &format("0000"))
        .unwrap();
    sheet.write_string(4, 6, "=1+1").unwrap().write(4, 7, 2023).unwrap();
    sheet.write_row(5, 1, ["2", ""]).unwrap().write_string(5, 6, "'@x").unwrap();
    sheet.write_with_format(5, 5, 1310100, &format("00000\\-000")).unwrap();
    workbook.save_to_buffer().unwrap()
}

#[test]
fn every_value_survives_each_format_and_none_turns_into_a_formula() {
    let scratch = Scratch::new();
    scratch.write("in.xlsx", clerks_workbook());
    let run = scratch.run("classify in.xlsx");
    assert!(run.stderr.contains("taken from `Texto da ementa`"));
    let rows = run.rows();
    assert!(rows[0].as_object().unwrap().keys().take(7).eq(HEADER));
    let values = |row: &Value| json!(["Processo", "Data", "Valor", "Código", "Nota"].map(|name| row[name].clone()));
    assert_eq!(values(&rows[0]), json!(["00123456789012345678", "2023-02-03", 1234.5, "0007", "=1+1"]));
    assert_eq!(
        json!([rows[0]["temas_finais"], rows[0]["codigos_dos_temas"], rows[0]["estado_da_revisao"]]),
        json!([["Saúde"], [56], "nao_revisado"])
    );
    assert_eq!((&rows[1]["aviso_do_temario"], &rows[1]["Nota"]), (&json!("sem texto"), &json!("'@x")));

    assert_eq!(rows[1]["Código"], "01310-100");

    for name in ["out.xlsx", "out.csv"] {
        scratch.run(&format!("classify in.xlsx --output {name}"));
    }
    assert_eq!(scratch.run("classify out.xlsx --text textodaementa").rows(), rows);
    let mut sheet = String::new();
    let mut archive = zip::ZipArchive::new(std::io::Cursor::new(scratch.read("out.xlsx"))).unwrap();
    std::io::Read::read_to_string(&mut archive.by_name("xl/worksheets/sheet1.xml").unwrap(), &mut sheet).unwrap();
    assert!(sheet.contains("<v>44960</v>") && sheet.contains("<v>1234.5</v>") && !sheet.contains("<f>"), "{sheet}");
    let csv = String::from_utf8(scratch.read("out.csv")).unwrap();
    assert!(
        csv.starts_with("\u{feff}\"Processo\";")
            && csv.contains(r#";"1234,5";0007;"'=1+1";"#)
            && csv.contains(r#""''@x""#),
        "{csv}"
    );
    let again = scratch.run("classify out.csv --text textodaementa").rows();
    assert_eq!((&again[0]["Nota"], &again[1]["Nota"]), (&rows[0]["Nota"], &rows[1]["Nota"]));
}

#[test]
fn an_overlong_cell_affects_only_its_row() {
    let scratch = Scratch::new();
    scratch.write(
        "in.jsonl",
        lines(&[json!({"ementa": "vacina ".repeat(6000)}), json!({"ementa": "Cria escola", "n": 1})]),
    );
    assert!(scratch.run("classify in.jsonl --output out.xlsx").stderr.contains("1 rows have a cell of over 32,767"));
    let rows = scratch.run("classify out.xlsx").rows();
    assert_eq!((rows[0]["ementa"].as_str().unwrap().len(), &rows[1]["n"]), (32_767, &json!(1)));
    assert!(scratch.run("classify in.jsonl").rows()[0]["aviso_do_temario"].is_string());
}

/// As the desk writes it: the file's own subjects stay in `temas`.
fn reviewed(mut bill: Value, state: &str, subjects: Value) -> Value {
    (bill["temas_finais"], bill["estado_da_revisao"]) = (subjects, json!(state));
    bill
}

#[test]
fn training_takes_only_the_rows_a_person_looked_at() {
    let scratch = Scratch::for_training(0);
    let state = |(index, bill): (usize, Value)| match index % 4 {
        0 => reviewed(bill, "aceito_em_lote", json!(["Em lote"])),
        1 => reviewed(bill, "nao_revisado", json!(["Intocado"])),
        _ if index == 2 => reviewed(bill, "sem_tema", json!([])),
        _ => reviewed(bill.clone(), "revisado", bill["temas"].clone()),
    };
    scratch.write("export.jsonl", lines(&invented_bills(80, 1).into_iter().enumerate().map(state).collect::<Vec<_>>()));
    scratch.run("classify export.jsonl --output export.xlsx");
    let said = scratch.run("train export.xlsx --recipe tiny.toml --device cpu --output model").stderr;
    assert!(said.contains("36 bills for training and 4 for validation, 3 subjects"), "{said}");
    scratch.write("bills.jsonl", lines(&invented_bills(9, 1)));
    scratch.run("classify bills.jsonl --output untouched.csv");
    scratch.fails("train untouched.csv --recipe tiny.toml --output model", "no row has both a summary and a subject");
}

#[test]
fn continuing_learns_a_new_subject_and_refuses_a_worse_model() {
    let scratch = Scratch::for_training(300);
    scratch.run("train bills.jsonl --recipe tiny.toml --device cpu --output base");
    let bridge = |id: usize| json!({"ementa": format!("Cria lei {id} sobre ponte, estrada."), "temas": ["Obras"]});
    scratch
        .write("more.jsonl", lines(&invented_bills(60, 2).into_iter().chain((0..40).map(bridge)).collect::<Vec<_>>()));
    let more = "train more.jsonl --from base --device cpu --output next --set training.learning_rate=";
    assert!(scratch.run(&format!("{more}3e-3")).stderr.contains("New subject: Obras"));
    scratch.write("new.jsonl", lines(&[bridge(777), json!({"ementa": "Altera lei 778 sobre vacina."})]));
    let answers = scratch.run("classify new.jsonl --model next").rows();
    assert_eq!(json!([answers[0]["temas_estimados"], answers[1]["temas_estimados"]]), json!([["Obras"], ["Saúde"]]));

    let kept = scratch.read("next");
    scratch.write("more.jsonl", lines(&invented_bills(60, 3)));
    scratch.fails(&format!("{more}1.0 --epochs 1"), "scores below the one it continues");
    assert!(scratch.read("next") == kept);
}

#[test]
#[cfg_attr(not(feature = "page"), ignore = "needs the page")]
fn reviews_are_published_as_reviewed_and_never_as_official() {
    let scratch = Scratch::new();
    scratch.write("in/bills.csv", chamber::csv(&chamber::bills()));
    scratch.write("in/subjects.csv", chamber::csv(&chamber::subjects()));
    let row = |index: usize, state, subjects| reviewed(json!({"ementa": chamber::bills()[index][4]}), state, subjects);
    let stranger = reviewed(json!({"ementa": "Um segredo"}), "revisado", json!(["Turismo"]));
    let rows = [
        row(1, "revisado", json!(["Turismo"])),
        row(2, "revisado", json!(["SAUDE"])),
        row(3, "aceito_em_lote", json!(["Turismo"])),
        stranger,
    ];
    scratch.write("export.jsonl", lines(&rows));
    let said = scratch.run("site in --reviews export.jsonl --output public --cache cache").stderr;
    assert!(said.contains("1 published; left out 1 of bills with official subjects and 1 that match no"), "{said}");
    let found = |filter: &str| scratch.run(&format!("search --site public --all-types --filter {filter}")).rows();
    let [bill] = &found("origem=revisado")[..] else { panic!("one bill is reviewed") };
    assert_eq!(
        json!([bill["id"], bill["temas"], bill["temas_revisados"], bill["temas_estimados"]]),
        json!([12, [], ["Saúde"], []])
    );
    assert!(found("tema=Turismo").is_empty());
    assert!(String::from_utf8(scratch.read("public/feeds/saude.xml")).unwrap().contains("[tema revisado] PL 7/2020"));
}
