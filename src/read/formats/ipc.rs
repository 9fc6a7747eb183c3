//! Arrow IPC, as a file or as a stream. Spark sends its rows this way.

use std::{fs::File, io::BufReader};

use arrow::{
    array::RecordBatchReader,
    ipc::reader::{FileReader, StreamReader},
};

use crate::{
    profile::{Batch, SourceFormat},
    read::{
        arrays::{CELLS_A_BATCH, Speller, leaf_names},
        content::Content,
        fault::{Fault, decoding},
        format::{Clue, Format},
        sink::Sink,
    },
};

const FILE_START: &[u8] = b"ARROW1\0";
const STREAM_START: &[u8] = &[0xff; 4];

pub struct ArrowIpc;

impl Format for ArrowIpc {
    fn recognises(&self, clue: Clue<'_>) -> bool {
        matches!(clue, Clue::Bytes(head) if head.starts_with(FILE_START) || head.starts_with(STREAM_START))
    }

    fn read(&self, content: &mut Content<'_>, sink: &mut Sink<'_>) -> Result<SourceFormat, Fault> {
        if content.head().starts_with(FILE_START) {
            let file = BufReader::new(File::open(content.file()?)?);
            read_batches(decoding("Arrow", || FileReader::try_new(file, None).map_err(Fault::damaged("Arrow")))?, sink)
        } else {
            let stream = BufReader::new(content);
            read_batches(
                decoding("Arrow", || StreamReader::try_new(stream, None).map_err(Fault::damaged("Arrow")))?,
                sink,
            )
        }
    }
}

fn read_batches(mut reader: impl RecordBatchReader, sink: &mut Sink<'_>) -> Result<SourceFormat, Fault> {
    let mut names = Vec::new();
    leaf_names(reader.schema().fields(), "", 1, &mut names)?;
    sink.header(&names)?;
    let mut spellers: Vec<Speller> = reader.schema().fields().iter().map(|_| Speller::default()).collect();
    let step = (CELLS_A_BATCH / names.len().max(1)).max(256);
    while let Some(whole) = decoding("Arrow", || reader.next().transpose().map_err(Fault::damaged("Arrow")))? {
        for start in (0..whole.num_rows()).step_by(step).take_while(|_| !names.is_empty()) {
            let rows = step.min(whole.num_rows() - start);
            let mut columns = Vec::new();
            decoding("Arrow", || {
                let mut arrays = spellers.iter_mut().zip(whole.columns());
                arrays
                    .try_for_each(|(speller, array)| speller.leaves(&array.slice(start, rows), None, &mut columns))
                    .map_err(Fault::damaged("Arrow"))
            })?;
            sink.rows(vec![Batch { rows, malformed: 0, columns }]);
        }
    }
    Ok(SourceFormat::named("arrow"))
}
