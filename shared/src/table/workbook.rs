//! XLSX, XLS and ODS. A sheet becomes CSV text, so that its header and rows are found the same way.

use std::io::{Cursor, Read};

use calamine::{Data, Reader, SheetVisible, open_workbook_auto_from_rs};

use super::{Columns, Rows, Source, TableError, delimited};

/// The Chamber's largest yearly workbook unpacks to about a quarter of this.
const MAX_UNPACKED_BYTES: u64 = 1 << 30;

pub fn is_workbook(head: &[u8]) -> bool {
    head.starts_with(b"PK\x03\x04") || head.starts_with(b"\xd0\xcf\x11\xe0")
}

/// The rows of every visible sheet that has the columns.
pub fn rows(input: Source, columns: &Columns) -> Result<Rows<'static>, TableError> {
    let mut bytes = Vec::new();
    input.take(MAX_UNPACKED_BYTES + 1).read_to_end(&mut bytes)?;
    if unpacked_size(&bytes) > MAX_UNPACKED_BYTES {
        return Err(TableError::Workbook("it unpacks to over the limit of 1 GiB; save it as CSV".into()));
    }
    let unknown = "it is cut short, protected by a password, or an archive of another kind";
    let mut workbook =
        open_workbook_auto_from_rs(Cursor::new(&bytes)).map_err(|_| TableError::Workbook(unknown.into()))?;
    let (mut sheets, mut complaint) = (Vec::new(), TableError::Empty);
    for sheet in workbook.sheets_metadata().to_vec().iter().filter(|sheet| sheet.visible == SheetVisible::Visible) {
        let cells = workbook.worksheet_range(&sheet.name).map_err(|error| TableError::Workbook(error.to_string()))?;
        let mut text =
            csv::WriterBuilder::new().delimiter(b';').quote_style(csv::QuoteStyle::Always).from_writer(Vec::new());
        for row in cells.rows() {
            text.write_record(row.iter().map(cell)).expect("it writes to memory");
        }
        let text = text.into_inner().expect("it writes to memory");
        let head = text[..text.len().min(super::HEAD_BYTES as usize)].to_vec();
        match delimited::rows(&head, Box::new(Cursor::new(text)), columns) {
            Ok(rows) => sheets.push(rows),
            Err(error @ TableError::Line { .. }) => return Err(error),
            Err(error) if matches!(complaint, TableError::Empty) && !head.is_empty() => complaint = error,
            Err(_) => {}
        }
    }
    if sheets.is_empty() { Err(complaint) } else { Ok(Box::new(sheets.into_iter().flatten())) }
}

fn unpacked_size(bytes: &[u8]) -> u64 {
    let Ok(mut archive) = zip::ZipArchive::new(Cursor::new(bytes)) else { return bytes.len() as u64 };
    (0..archive.len()).filter_map(|index| Some(archive.by_index_raw(index).ok()?.size())).fold(0, u64::saturating_add)
}

fn cell(value: &Data) -> String {
    match value {
        Data::DateTime(moment) if moment.is_datetime() => match moment.to_ymd_hms_milli() {
            (year, month, day, 0, 0, 0, _) => format!("{year:04}-{month:02}-{day:02}"),
            (year, month, day, hour, minute, second, _) => {
                format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")
            }
        },
        other => other.to_string(),
    }
}
