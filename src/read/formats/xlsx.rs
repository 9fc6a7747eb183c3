//! Excel workbooks. A sheet is spelled out as delimited text, so that titles, totals and headers
//! are found in the same way.

mod number_format;

use std::{
    borrow::Cow,
    fs::File,
    io::{self, BufReader, BufWriter, Read, Seek, Write},
    path::Path,
};

use calamine::{DataRef, Reader, SheetType, SheetVisible, Style};
use chrono::{NaiveTime, SubsecRound};
use zip::ZipArchive;

use self::number_format::NumberFormat;
use super::delimited;
use crate::{
    model::wording::list,
    profile::{Decimal, SourceFormat},
    read::{
        content::Content,
        fault::{Fault, decoding},
        format::{Clue, Format},
        limits::{self, Expansion},
        sink::Sink,
        tokens::Dialect,
    },
};

/// It stands between the cells of a sheet that is spelled out.
const SEPARATOR: u8 = 0x1f;
/// The XML of a row or a shared string is read whole. Escapes such as `_x000D_` make text seven times as long at most.
const LONGEST_XML: usize = 8 * limits::ROW_BYTES;

type Workbook = calamine::Xlsx<BufReader<File>>;

pub struct Xlsx;

impl Format for Xlsx {
    fn recognises(&self, clue: Clue<'_>) -> bool {
        matches!(clue, Clue::ZipEntries(names) if names.iter().any(|name| name == "xl/workbook.xml"))
    }

    fn read(&self, content: &mut Content<'_>, sink: &mut Sink<'_>) -> Result<SourceFormat, Fault> {
        let path = content.file()?;
        check_size(&path, &content.expansion)?;
        read_workbook(&path, &content.expansion, sink)
    }
}

/// An entry's stated size may be false, so each is measured before the workbook is opened.
fn check_size(path: &Path, expansion: &Expansion) -> Result<(), Fault> {
    let damaged = Fault::damaged("zip or xlsx");
    let mut archive = ZipArchive::new(BufReader::new(File::open(path)?)).map_err(&damaged)?;
    let mut held_in_memory = 0;
    for at in 0..archive.len() {
        let name = archive.name_for_index(at).and_then(Result::ok);
        let is_sheet = name.as_ref().is_some_and(|name| name.starts_with("xl/worksheets/"));
        let tag_end = match name {
            Some(name) if name.ends_with(".xml") && is_sheet => Some("row>"),
            Some(name) if name.ends_with("sharedStrings.xml") => Some("si>"),
            _ => None,
        };
        let entry = expansion.limited(archive.by_index(at).map_err(&damaged)?);
        let bytes = measure(entry.take(if is_sheet { u64::MAX } else { limits::WORKBOOK_TABLE_BYTES + 1 }), tag_end)?;
        held_in_memory += if is_sheet { 0 } else { bytes };
        if held_in_memory > limits::WORKBOOK_TABLE_BYTES {
            let limit = limits::WORKBOOK_TABLE_BYTES >> 20;
            return Err(Fault::Content(format!("its strings and styles are larger than the limit of {limit} MiB")));
        }
    }
    Ok(())
}

/// The length of an entry, in which `tag_end` must come again before a row is too long.
fn measure(mut entry: impl Read, tag_end: Option<&str>) -> Result<u64, Fault> {
    let (mut buffer, mut bytes, mut since_tag) = (vec![0; 64 << 10], 0, 0);
    while let read @ 1.. = entry.read(&mut buffer)? {
        let has_tag = tag_end.is_none_or(|tag| memchr::memmem::find(&buffer[..read], tag.as_bytes()).is_some());
        (bytes, since_tag) = (bytes + read as u64, if has_tag { 0 } else { since_tag + read });
        if since_tag > LONGEST_XML {
            return Err(Fault::Content(limits::some_row_too_long()));
        }
    }
    Ok(bytes)
}

fn spell<'a>(value: &'a DataRef<'_>, format: &NumberFormat, decimal: Decimal) -> Cow<'a, str> {
    Cow::Owned(match value {
        DataRef::Empty => String::new(),
        DataRef::Int(whole) if *format == NumberFormat::Plain => whole.to_string(),
        DataRef::Int(whole) => format.spell(*whole as f64, decimal),
        DataRef::Float(number) => format.spell(*number, decimal),
        DataRef::String(text) | DataRef::DateTimeIso(text) | DataRef::DurationIso(text) => return text.into(),
        DataRef::SharedString(text) => return (*text).into(),
        DataRef::Bool(truth) => truth.to_string(),
        DataRef::Error(error) => error.to_string(),
        DataRef::DateTime(length) if length.is_duration() => format.spell(length.as_f64(), decimal),
        DataRef::DateTime(moment) => match moment.as_datetime().map(|time| time.round_subsecs(0)) {
            Some(time) if moment.as_f64() < 1.0 => time.time().to_string(),
            Some(time) if time.time() == NaiveTime::MIN => time.date().to_string(),
            Some(time) => time.to_string(),
            None => NumberFormat::Plain.spell(moment.as_f64(), decimal),
        },
    })
}

/// The sheet as text in a temporary file, and its number of filled cells.
fn spell_sheet(
    workbook: &mut Workbook,
    name: &str,
    decimal: Decimal,
    expansion: &Expansion,
) -> Result<(File, u64), Fault> {
    let mut text = BufWriter::new(tempfile::tempfile()?);
    let mut cells = workbook.worksheet_cells_reader(name).map_err(Fault::damaged("xlsx"))?;
    let code_of = |style: &Style| style.number_format.as_ref().map(|format| NumberFormat::parse(&format.format_code));
    let formats: Vec<NumberFormat> = cells.styles().iter().map(|style| code_of(style).unwrap_or_default()).collect();
    let margin = cells.dimensions().start.1;
    let (mut row, mut column, mut filled, mut bytes, mut total) = (0, margin, 0, 0, 0);
    while let Some((cell, style)) = cells.next_cell_with_style_id().map_err(Fault::damaged("xlsx"))? {
        let format = formats.get(style).unwrap_or(&NumberFormat::Plain);
        let (value, (cell_row, cell_column)) = (spell(cell.get_value(), format, decimal), cell.get_position());
        if value.is_empty() {
            continue;
        }
        if cell_row != row {
            text.write_all(&b"\n".repeat(cell_row.saturating_sub(row).clamp(1, 1000) as usize))?;
            (row, column, bytes) = (cell_row, margin, 0);
        }
        (bytes, total) = (bytes + value.len(), total + value.len() as u64);
        if cell_column.saturating_sub(margin) as usize >= limits::COLUMNS {
            return Err(Fault::Content(limits::too_many_columns()));
        } else if bytes > limits::ROW_BYTES {
            return Err(Fault::Content(limits::row_too_long(u64::from(row) + 1)));
        }
        expansion.allow_sheet(total)?;
        (column..cell_column).try_for_each(|_| text.write_all(&[SEPARATOR]))?;
        for part in value.split('"') {
            [b"\"", part.as_bytes(), b"\""].iter().try_for_each(|bytes| text.write_all(bytes))?;
        }
        (column, filled) = (cell_column, filled + 1);
    }
    text.write_all(b"\n")?;
    let mut file = text.into_inner().map_err(io::IntoInnerError::into_error)?;
    file.rewind()?;
    Ok((file, filled))
}

fn read_workbook(path: &Path, expansion: &Expansion, sink: &mut Sink<'_>) -> Result<SourceFormat, Fault> {
    let (text, sheet, sheets) = decoding("xlsx", || {
        let mut workbook = Workbook::new(BufReader::new(File::open(path)?)).map_err(Fault::damaged("xlsx"))?;
        let all = workbook.sheets_metadata().to_vec();
        let wanted = |sheet: &&calamine::Sheet| match &sink.settings.sheet {
            Some(name) => sheet.name == *name,
            None => sheet.typ == SheetType::WorkSheet && sheet.visible == SheetVisible::Visible,
        };
        let (mut fullest, mut filled_sheets) = (None::<(File, u64, String)>, 0);
        for sheet in all.iter().filter(wanted) {
            let (text, cells) = spell_sheet(&mut workbook, &sheet.name, sink.decimal(), expansion)?;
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
    let (mut source, _) = delimited::read_table(text, Some(Dialect::of(SEPARATOR)), sink)?;
    if sheets > 1 {
        source.notes.push(format!("{sheet:?} is the fullest of {sheets} sheets; set read.sheet to decide"));
    }
    Ok(SourceFormat { format: "xlsx".to_owned(), delimiter: None, sheet: Some(sheet), ..source })
}
