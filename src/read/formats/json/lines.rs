//! JSON Lines on all cores. Pieces are parsed side by side for as long as their records bring no new column.

use std::io::Read;

use hashbrown::HashMap;
use rayon::prelude::*;

use super::{BadRecord, Records, flatten};
use crate::{
    profile::{Batch, Decimal, SourceFormat},
    read::{RowWriter, fault::Fault, limits, pieces::Pieces, sink::Sink},
};

/// The rows at the start of a piece.
struct Parsed {
    batch: Batch,
    consumed: usize,
}

/// Each line that is not blank, with its start.
fn lines(piece: &[u8]) -> impl Iterator<Item = (usize, &str)> {
    let mut next = 0;
    let line = move |end: usize| {
        let start = std::mem::replace(&mut next, end + 1);
        (start, simdutf8::basic::from_utf8(&piece[start..end]).unwrap_or("?"))
    };
    memchr::memchr2_iter(b'\n', b'\r', piece).chain([piece.len()]).map(line).filter(|line| !line.1.trim().is_empty())
}

/// It stops at a record with a path that has no position, or that is past a limit.
fn parse(piece: &[u8], positions: &HashMap<String, usize>, width: usize, decimal: Decimal) -> Parsed {
    let (mut writer, mut fields, mut consumed) = (RowWriter::default(), Vec::new(), piece.len());
    // Most records have the fields of the one before, in the same order.
    let mut usual: Vec<(&String, &usize)> = Vec::new();
    'lines: for (start, line) in lines(piece) {
        let outcome = (line.len() <= limits::ROW_BYTES && !writer.is_full(width)).then(|| flatten(line, &mut fields));
        let Some(outcome) = outcome.filter(|outcome| *outcome != Err(BadRecord::TooDeep)) else {
            consumed = start;
            break;
        };
        let fields = if outcome.is_ok() { fields.as_slice() } else { &[] };
        for (turn, field) in fields.iter().enumerate() {
            if usual.get(turn).is_none_or(|known| **known.0 != *field.path) {
                let Some(known) = positions.get_key_value(field.path.as_ref()) else {
                    consumed = start;
                    break 'lines;
                };
                usual.truncate(turn);
                usual.push(known);
            }
        }
        fields.iter().zip(&usual).for_each(|(field, known)| field.write(*known.1, &mut writer, decimal));
        writer.count_row(outcome.is_err());
    }
    Parsed { batch: writer.take(width), consumed }
}

pub fn read_lines(text: impl Read + Send, records: &mut Records, sink: &mut Sink<'_>) -> Result<SourceFormat, Fault> {
    let mut pieces = Pieces::new(text, limits::ROW_BYTES);
    let (mut waiting, mut round) = (Vec::new(), vec![pieces.next()?]);
    while !round.is_empty() {
        let (width, paths, decimal) = (sink.width(), records.positions.len(), sink.decimal());
        let parse_round =
            || round.par_iter().with_max_len(1).map(|piece| parse(piece, &records.positions, width, decimal)).collect();
        let count = || sink.rows(std::mem::take(&mut waiting));
        let (parsed, (next, ())): (Vec<Parsed>, _) =
            rayon::join(parse_round, || rayon::join(|| pieces.next_round(), count));
        for (piece, mut parsed) in round.iter().zip(parsed) {
            // With this, batches end at the same rows however many pieces a round has.
            if records.positions.len() != paths || sink.width() != width {
                parsed = parse(piece, &records.positions, sink.width(), decimal);
            }
            let Parsed { batch, mut consumed } = parsed;
            // The first batch is a full one, since the key is guessed from it.
            if sink.rows > 0 {
                records.parsed += batch.rows as u64 - batch.malformed;
                if records.writer.rows() > 0 {
                    records.flush(sink);
                }
                waiting.push(batch);
            } else {
                consumed = 0;
            }
            if consumed < piece.len() {
                sink.rows(std::mem::take(&mut waiting));
                lines(&piece[consumed..]).try_for_each(|line| records.push(line.1, sink))?;
            }
        }
        round = next?;
    }
    sink.rows(waiting);
    Ok(SourceFormat::named("jsonl"))
}
