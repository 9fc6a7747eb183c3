//! Excel workbooks. A sheet is spelled out as delimited text, so that titles, totals and headers
//! are found in the same way.

use std::{
    fs::File,
    io::{BufReader, BufWriter, Seek, Write},
    path::Path,
};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Xlsx};
use chrono::{NaiveTime, SubsecRound};

use super::{Fault, Sink, delimited, fault::decoding, limits, tokens::Dialect};
use crate::{
    model::wording::{list, rounded},
    profile::{Decimal, Source},
};

type Workbook = Xlsx<BufReader<File>>;

fn spell(value: &DataRef<'_>, decimal: Option<Decimal>) -> String {
    match value {
        DataRef::Empty => String::new(),
        DataRef::Int(whole) => whole.to_string(),
        // Excel shows 15 digits; the rest is the noise of binary fractions.
        DataRef::Float(number) if decimal == Some(Decimal::Comma) => rounded(*number, 15).to_string().replace('.', ","),
        DataRef::Float(number) if number.fract() == 0.0 => number.to_string(),
        DataRef::Float(number) => rounded(*number, 15).to_string(),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => text.clone(),
        DataRef::SharedString(text) => (*text).to_owned(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(moment) => match moment.as_datetime().map(|time| time.round_subsecs(0)) {
            Some(time) if moment.as_f64() < 1.0 => time.time().to_string(),
            Some(time) if moment.is_datetime() && time.time() == NaiveTime::MIN => time.date().to_string(),
            Some(time) if moment.is_datetime() => time.to_string(),
            _ => moment.as_f64().to_string(),
        },
    }
}

/// The sheet as text in a temporary file, and its number of filled cells.
fn spell_sheet(workbook: &mut Workbook, name: &str, decimal: Option<Decimal>) -> Result<(File, u64), Fault> {
    let mut text = BufWriter::new(tempfile::tempfile()?);
    let mut cells = workbook.worksheet_cells_reader(name).map_err(Fault::damaged("xlsx"))?;
    let margin = cells.dimensions().start.1;
    let (mut row, mut column, mut filled, mut bytes) = (0, margin, 0, 0);
    while let Some(cell) = cells.next_cell().map_err(Fault::damaged("xlsx"))? {
        let (value, (cell_row, cell_column)) = (spell(cell.get_value(), decimal), cell.get_position());
        if value.is_empty() {
            continue;
        }
        if cell_row != row {
            text.write_all(&b"\n".repeat(cell_row.saturating_sub(row).clamp(1, 1000) as usize))?;
            (row, column, bytes) = (cell_row, margin, 0);
        }
        bytes += value.len();
        if cell_column.saturating_sub(margin) as usize >= limits::COLUMNS {
            return Err(Fault::Content(limits::too_many_columns()));
        } else if bytes > limits::ROW_BYTES {
            return Err(Fault::Content(limits::row_too_long(u64::from(row) + 1)));
        }
        text.write_all(&b"\x1f".repeat(cell_column.saturating_sub(column) as usize))?;
        write!(text, "\"{}\"", value.replace('"', "\"\""))?;
        (column, filled) = (cell_column, filled + 1);
    }
    text.write_all(b"\n")?;
    let mut file = text.into_inner().map_err(std::io::IntoInnerError::into_error)?;
    file.rewind()?;
    Ok((file, filled))
}

pub fn read(path: &Path, sink: &mut Sink<'_>) -> Result<Source, Fault> {
    let (text, sheet, sheets) = decoding("xlsx", || {
        let mut workbook = Workbook::new(BufReader::new(File::open(path)?)).map_err(Fault::damaged("xlsx"))?;
        let all = workbook.sheets_metadata().to_vec();
        let wanted = |sheet: &&calamine::Sheet| match &sink.settings.sheet {
            Some(name) => sheet.name == *name,
            None => sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible,
        };
        let (mut fullest, mut filled_sheets) = (None::<(File, u64, String)>, 0);
        for sheet in all.iter().filter(wanted) {
            let (text, cells) = spell_sheet(&mut workbook, &sheet.name, sink.settings.decimal)?;
            filled_sheets += u32::from(cells > 0);
            if fullest.as_ref().is_none_or(|fullest| cells > fullest.1) {
                fullest = Some((text, cells, sheet.name.clone()));
            }
        }
        let (text, _, name) = fullest.ok_or_else(|| {
            let sheets = list(all.iter().map(|sheet| format!("{:?}", sheet.name)), 10);
            let wanted = sink.settings.sheet.as_deref().unwrap_or_default();
            Fault::Content(format!("it has no sheet {wanted:?}, only {sheets}; see read.sheet"))
        })?;
        Ok((text, name, filled_sheets))
    })?;
    let (mut source, _) = delimited::read(text, Some(Dialect::of(0x1f)), sink)?;
    if sheets > 1 {
        source.notes.push(format!("{sheet:?} is the fullest of {sheets} sheets; set read.sheet to decide"));
    }
    Ok(Source { format: "xlsx".to_owned(), delimiter: None, sheet: Some(sheet), ..source })
}
