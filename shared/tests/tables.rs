//! A table as people really save it gives the same bills as a clean one.

use std::io::Write;

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use temario_shared::bill::Bill;
use temario_shared::table::write::{Format, Writer};
use temario_shared::table::{Columns, Row, Table, TableError, read};

const CLEAN: &str = "siglaTipo;ano;ementa;temas\nPL;2019;\"Dispõe sobre ações, \"\"já\"\"; e\nnão só\";\"Saúde; Viação, Transporte\"\nINC;0;Cria a Sessão;\n";

fn labelled(bytes: &[u8]) -> Result<Vec<(Bill, Vec<String>)>, TableError> {
    let Table { columns, rows, .. } = read(bytes, &Columns::default())?;
    rows.map(|row| row.and_then(|row| Ok((row.bill(&columns)?, row.subjects(&columns)?.unwrap_or_default())))).collect()
}

#[test]
fn every_usual_way_of_saving_gives_the_same_bills() {
    let expected = labelled(CLEAN.as_bytes()).unwrap();
    assert_eq!(expected[0].0.summary, "Dispõe sobre ações, \"já\"; e\nnão só");
    assert_eq!((expected[0].0.year, expected[1].0.year), (Some(2019), None));
    assert_eq!(expected[0].1, ["Saúde", "Viação, Transporte"]);

    let separated = |separator: &str| CLEAN.replace("; ", "¦").replace(';', separator).replace('¦', "; ").into_bytes();
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(CLEAN.as_bytes()).unwrap();
    let objects = serde_json::json!([
        {"siglaTipo": "PL", "ano": 2019, "ementa": expected[0].0.summary, "temas": expected[0].1},
        {"siglaTipo": "INC", "ano": null, "ementa": "Cria a Sessão"},
    ]);
    let variants = [
        separated(","),
        separated("\t"),
        separated("|"),
        format!("\u{feff}{CLEAN}").into_bytes(),
        format!("\u{feff}{CLEAN}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        encoding_rs::WINDOWS_1252.encode(CLEAN).0.into_owned(),
        format!("sep=;\nEmenta\nRelatório de 2019;;;\n\n{CLEAN};;;\n\n").into_bytes(),
        CLEAN.replace("siglaTipo;ano;ementa", "Sigla Tipo; ANO ;Ementa").into_bytes(),
        CLEAN.trim_end().into(),
        gzip.finish().unwrap(),
        format!("\u{feff}{}\r\n\r\n{}", objects[0], objects[1]).into_bytes(),
        objects.to_string().into_bytes(),
        serde_json::to_vec_pretty(&serde_json::json!({"dados": objects, "links": []})).unwrap(),
    ];
    for (index, bytes) in variants.iter().enumerate() {
        assert_eq!(labelled(bytes).unwrap(), expected, "variant {index}");
    }
}

#[test]
fn one_column_keeps_its_unquoted_commas() {
    assert_eq!(labelled(b"ementa\nCria, altera; revoga\n").unwrap()[0].0.summary, "Cria, altera; revoga");
}

#[test]
fn the_text_is_found_under_any_name_or_none() {
    let summaries = ["Cria a escola, o posto e a creche", "Altera a lei do imposto"];
    let [a, b] = summaries;
    let tables = [
        format!("Lista de março;;\n\nNº;Teor resumido;Autor\n1;{a};Ana\n2;{b};Bia\n"),
        format!("n,RESUMO\n1,\"{a}\"\n2,{b}\n"),
        format!("Órgão:;Câmara\n1º signatário;Objeto;Nº\nAna;{a};1\nBia;{b};2\n"),
        format!("[ID];Texto;Campo\n1;{a};x\n2;{b};Ementa\n"),
        format!("Ementa da proposição legislativa\n{a}\n{b}\n"),
        format!("1\t{a}\n2\t{b}\n"),
        format!("{a}\n{b}\n"),
        format!("Proposições\n{a}\n{b}\n"),
    ];
    for table in tables {
        assert!(labelled(table.as_bytes()).unwrap().iter().map(|(bill, _)| &bill.summary).eq(summaries), "{table}");
    }
}

#[test]
fn any_text_survives_an_export() {
    let mut random = ChaCha8Rng::seed_from_u64(2);
    let pieces = ["a", "1", " ", "=", "'", "-", "+", "@", ";", ",", "\"", "\n", "\t", "ç", "<", "_x0041_"];
    let texts: Vec<String> = (0..500)
        .map(|_| (0..random.random_range(1..6)).map(|_| *pieces.choose(&mut random).unwrap()).collect())
        .collect();
    for format in [Format::Csv, Format::Xlsx, Format::JsonLines] {
        let mut writer = Writer::new(format, Vec::new());
        for text in &texts {
            let mut row = Row::new(0, Vec::new());
            [("id", "x"), ("ementa", text)].iter().for_each(|(name, value)| row.push(name, value));
            writer.write(row).unwrap();
        }
        let read: Vec<String> =
            labelled(&writer.finish().unwrap()).unwrap().into_iter().map(|(bill, _)| bill.summary).collect();
        assert_eq!(read, texts);
    }
}

#[test]
fn what_is_ambiguous_or_broken_is_named() {
    let late_latin = [b"ementa\n".as_slice(), "ação\n".repeat(200_000).as_bytes(), b"a\xe7\xe3o\n"].concat();
    let cases: [(&[u8], &str); 9] = [
        (b"id,ementa\n1,Cria, altera\n", "line 2: 3 cells under a header of 2"),
        (b"id,ementa\r\n1,Cria\r\n2,Cria, altera\r\n", "line 3: 3 cells"),
        (b"id,ementa\n1,\"Cria\n2,Altera\n", "line 2: a quote opens here and is never closed"),
        (b"ementa,Ementa\na,b\n", "more than one column is named `ementa`"),
        (b"ementa,dataApresentacao\nCria,01/02/03\n", "write the year with four digits"),
        (b"{\"ementa\": {\"a\": 1}}", "`ementa` must be text"),
        (b"[1, 2]", "a row must be a JSON object"),
        (b"PK\x03\x04", "it is cut short"),
        (&late_latin, "line 200002: the file starts as UTF-8"),
    ];
    for (bytes, cause) in cases {
        let message = labelled(bytes).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn any_cells_survive_being_written_and_read() {
    let mut random = ChaCha8Rng::seed_from_u64(1);
    let pieces = ["a", "ç", " ", ",", ";", "\t", "|", "\"", "\n", "\r\n", "{", "ementa"];
    for _ in 0..300 {
        let mut text =
            || (0..random.random_range(0..12)).map(|_| *pieces.choose(&mut random).unwrap()).collect::<String>() + "x";
        let summaries = [text(), text(), text()];
        let mut writer =
            csv::WriterBuilder::new().delimiter(*b",;\t|".choose(&mut random).unwrap()).from_writer(Vec::new());
        writer.write_record(["id", "ementa"]).unwrap();
        summaries.iter().for_each(|summary| writer.write_record(["1", summary]).unwrap());
        let bytes = writer.into_inner().unwrap();
        let read: Vec<String> = labelled(&bytes).unwrap().into_iter().map(|(bill, _)| bill.summary).collect();
        assert_eq!(read, summaries, "{:?}", String::from_utf8_lossy(&bytes));
    }
}
