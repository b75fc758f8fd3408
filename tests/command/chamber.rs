//! Invented files in the Chamber's layouts.

use std::io::{Cursor, Write};

use zip::write::{SimpleFileOptions, ZipWriter};

pub const API: &str = "https://dadosabertos.camara.leg.br/api/v2";

pub type Table = Vec<Vec<String>>;

/// Lines of cells between `|`, where `@` stands for the API's address.
pub fn table(lines: &[&str]) -> Table {
    lines.iter().map(|line| line.split('|').map(|cell| cell.replace("@/", &format!("{API}/"))).collect()).collect()
}

pub fn bills() -> Table {
    table(&[
        "id|siglaTipo|numero|ano|ementa|keywords|dataApresentacao|uriPropPrincipal|urlInteiroTeor|ultimoStatus_dataHora|ultimoStatus_descricaoSituacao|nova",
        "11|PL|2630|2020|Cria  campanha de\r\nvacinação nas escolas.|vacina|2019-12-30T11:38:00||http://example.org/11|2020-03-01T00:00:00|Pronta para Pauta|x",
        "12|PL|7|2020|Isenta do imposto de renda os aposentados com doença grave.||2020-02-03T10:00:00||javascript:alert(1)|2020-02-04T00:00:00|Arquivada|x",
        "13|PRL|0|0|Parecer do Relator, pela aprovação.||2020-04-05T09:00:00|@/proposicoes/11||||x",
        "14|PEC|3|2020|||2020-05-06T09:00:00|||||x",
    ])
}

pub fn subjects() -> Table {
    table(&[
        "uriProposicao|siglaTipo|codTema|tema",
        "@/proposicoes/11|PL|56|Saúde",
        "@/proposicoes/11|PL|46|Educação",
        "@/proposicoes/99|PL|56|Saúde",
    ])
}

pub fn authors() -> Table {
    table(&[
        "idProposicao|idDeputadoAutor|uriAutor|nomeAutor|siglaPartidoAutor|siglaUFAutor|ordemAssinatura|proponente",
        "11|2|@/deputados/2|Bia|PB|BA|2|0",
        "11|1|@/deputados/1|Ana|PA|SP|1|1",
        "12|1|@/deputados/1|Doutora Ana|PA|SP|1|1",
        "13||@/orgaos/1|Comissão de Saúde|||1|1",
    ])
}

pub fn csv(table: &Table) -> Vec<u8> {
    let line = |row: &Vec<String>| format!("\"{}\"\n", row.join("\";\""));
    format!("\u{feff}{}", table.iter().map(line).collect::<String>()).into_bytes()
}

pub fn json(table: &Table) -> Vec<u8> {
    let value = |cell: &String| cell.parse::<u32>().map_or_else(|_| cell.as_str().into(), serde_json::Value::from);
    let object = |row: &Vec<String>| serde_json::Map::from_iter(table[0].iter().cloned().zip(row.iter().map(value)));
    serde_json::to_vec_pretty(&serde_json::json!({"dados": table[1..].iter().map(object).collect::<Vec<_>>()})).unwrap()
}

/// As the Chamber writes them: inline strings, and whole numbers that end in ".0".
pub fn xlsx(table: &Table) -> Vec<u8> {
    let cell = |cell: &String| match cell.parse::<u32>() {
        Ok(number) => format!(r#"<c t="n"><v>{number}.0</v></c>"#),
        Err(_) => format!(r#"<c t="inlineStr"><is><t xml:space="preserve">{cell}</t></is></c>"#),
    };
    let rows: String =
        table.iter().map(|row| format!("<row>{}</row>", row.iter().map(cell).collect::<String>())).collect();
    let link = |kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationships><Relationship Id="a" Type="{kind}" Target="{target}"/></Relationships>"#)
    };
    let namespace = "http://schemas.openxmlformats.org/officeDocument/2006/relationships";
    archive(&[
        ("_rels/.rels", &link("officeDocument", "xl/workbook.xml")),
        (
            "xl/workbook.xml",
            &format!(r#"<workbook xmlns:r="{namespace}"><sheets><sheet name="dados" r:id="a"/></sheets></workbook>"#),
        ),
        ("xl/_rels/workbook.xml.rels", &link("worksheet", "worksheets/sheet1.xml")),
        ("xl/worksheets/sheet1.xml", &format!("<worksheet><sheetData>{rows}</sheetData></worksheet>")),
    ])
}

/// With a sheet of notes before the table.
pub fn ods(table: &Table) -> Vec<u8> {
    let cell = |cell: &String| {
        format!(r#"<table:table-cell office:value-type="string"><text:p>{cell}</text:p></table:table-cell>"#)
    };
    let row =
        |row: &Vec<String>| format!("<table:table-row>{}</table:table-row>", row.iter().map(cell).collect::<String>());
    let sheet = |name: &str, table: &Table| {
        format!(r#"<table:table table:name="{name}">{}</table:table>"#, table.iter().map(row).collect::<String>())
    };
    let sheets = sheet("notas", &self::table(&["Leia-me"])) + &sheet("dados", table);
    archive(&[
        ("mimetype", "application/vnd.oasis.opendocument.spreadsheet"),
        ("META-INF/manifest.xml", "<manifest:manifest/>"),
        (
            "content.xml",
            &format!(
                "<office:document-content><office:body><office:spreadsheet>{sheets}</office:spreadsheet></office:body></office:document-content>"
            ),
        ),
    ])
}

fn archive(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    for (name, contents) in files {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(contents.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
