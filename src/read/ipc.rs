//! Arrow IPC, as a file or as a stream: the way in from Spark.

use std::{
    fs::File,
    io::{BufReader, Read},
    path::Path,
};

use arrow::{
    array::RecordBatchReader,
    ipc::reader::{FileReader, StreamReader},
};

use super::{
    Fault, Sink,
    arrays::{Speller, leaf_names},
    fault::decoding,
};
use crate::profile::{Batch, Source};

const CELLS_A_BATCH: usize = 300_000;

pub fn read_file(path: &Path, sink: &mut Sink<'_>) -> Result<Source, Fault> {
    let file = BufReader::new(File::open(path)?);
    read(decoding("Arrow", || FileReader::try_new(file, None).map_err(Fault::damaged("Arrow")))?, sink)
}

pub fn read_stream(stream: impl Read, sink: &mut Sink<'_>) -> Result<Source, Fault> {
    let stream = BufReader::new(stream);
    read(decoding("Arrow", || StreamReader::try_new(stream, None).map_err(Fault::damaged("Arrow")))?, sink)
}

fn read(mut reader: impl RecordBatchReader, sink: &mut Sink<'_>) -> Result<Source, Fault> {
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
    Ok(Source::of_format("arrow"))
}
