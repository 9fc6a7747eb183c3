//! Arrow IPC, as a file or as a stream. Spark sends its rows this way.
//!
//! A record batch can only be unpacked whole, so each message is measured before the decoder gets it.

use std::{
    fs::File,
    io::{self, BufReader, Read, Seek, SeekFrom},
    sync::Arc,
};

use arrow::{
    buffer::Buffer,
    ipc::{
        self, Block, MetadataVersion,
        convert::try_fb_to_schema,
        reader::{FileDecoder, read_footer_length},
    },
};
use hashbrown::HashMap;

use crate::{
    profile::SourceFormat,
    read::{
        content::Content,
        fault::{Fault, decoding},
        format::{Clue, Format},
        limits::Expansion,
        sink::Sink,
        slices::Slicer,
    },
};

const NAME: &str = "Arrow";
const FILE_START: &[u8] = b"ARROW1\0";
/// This stands before the length of each message, but in the oldest files.
const MARKER: [u8; 4] = [0xff; 4];
/// A file ends with the length of its footer and `ARROW1`.
const TRAILER_BYTES: usize = 10;
/// A stated length may be false, so memory is only taken as the bytes come, this many at a time.
const STEP_BYTES: u64 = 8 << 20;

pub struct ArrowIpc;

impl Format for ArrowIpc {
    fn recognises(&self, clue: Clue<'_>) -> bool {
        matches!(clue, Clue::Bytes(head) if head.starts_with(FILE_START) || head.starts_with(&MARKER))
    }

    fn read(&self, content: &mut Content<'_>, sink: &mut Sink<'_>) -> Result<SourceFormat, Fault> {
        let expansion = content.expansion.clone();
        if content.head().starts_with(FILE_START) {
            read_file(BufReader::new(File::open(content.file()?)?), &expansion, sink)?;
        } else {
            read_stream(BufReader::new(content), &expansion, sink)?;
        }
        sink.end_table();
        Ok(SourceFormat::named("arrow"))
    }
}

fn damaged(cause: impl std::fmt::Display) -> Fault {
    Fault::damaged(NAME)(cause)
}

fn read_stream(mut stream: impl Read, expansion: &Expansion, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let first = Message::read(&mut stream, expansion)?.ok_or_else(|| damaged("it has no schema"))?;
    let mut table = Table::new(first.header()?.header_as_schema(), expansion, sink)?;
    while let Some(message) = Message::read(&mut stream, expansion)? {
        table.add(message, sink)?;
    }
    Ok(())
}

fn read_file(mut file: BufReader<File>, expansion: &Expansion, sink: &mut Sink<'_>) -> Result<(), Fault> {
    let (mut trailer, mut footer) = ([0; TRAILER_BYTES], Vec::new());
    let end = file.seek(SeekFrom::End(0))?.checked_sub(TRAILER_BYTES as u64).ok_or_else(|| damaged("no footer"))?;
    file.seek(SeekFrom::Start(end))?;
    file.read_exact(&mut trailer)?;
    let length = read_footer_length(trailer).map_err(damaged)? as u64;
    file.seek(SeekFrom::Start(end.checked_sub(length).ok_or_else(|| damaged("no footer"))?))?;
    append(&mut footer, &mut file, length, expansion)?;
    let footer = ipc::root_as_footer(&footer).map_err(damaged)?;
    let batches = footer.recordBatches().ok_or_else(|| damaged("its footer lists no batches"))?;
    let mut table = Table::new(footer.schema(), expansion, sink)?;
    for block in footer.dictionaries().into_iter().flatten().chain(batches) {
        file.seek(SeekFrom::Start(block.offset().try_into().map_err(damaged)?))?;
        table.add(Message::read(&mut file, expansion)?.ok_or_else(|| damaged("a batch is missing"))?, sink)?;
    }
    Ok(())
}

fn append(bytes: &mut Vec<u8>, stream: &mut impl Read, mut length: u64, expansion: &Expansion) -> Result<(), Fault> {
    while length > 0 {
        let step = length.min(STEP_BYTES);
        bytes.reserve(step as usize);
        if (stream.by_ref().take(step).read_to_end(bytes)? as u64) < step {
            return Err(damaged("it ends inside a batch"));
        }
        expansion.allow_at_once(bytes.len() as u64)?;
        length -= step;
    }
    Ok(())
}

/// The marker, the length of the header, the header and the body.
struct Message {
    bytes: Vec<u8>,
    body: usize,
}

impl Message {
    const HEADER_START: usize = 2 * MARKER.len();

    /// Gives none at the end of the stream.
    fn read(stream: &mut impl Read, expansion: &Expansion) -> Result<Option<Self>, Fault> {
        let mut length = [0; 4];
        match stream.read_exact(&mut length[..1]) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof && error.get_ref().is_none() => return Ok(None),
            started => started.and_then(|()| stream.read_exact(&mut length[1..]))?,
        }
        if length == MARKER {
            stream.read_exact(&mut length)?;
        }
        if length == [0; 4] {
            return Ok(None);
        }
        let mut bytes = [MARKER, length].concat();
        append(&mut bytes, stream, i32::from_le_bytes(length).try_into().map_err(damaged)?, expansion)?;
        let mut message = Self { body: bytes.len(), bytes };
        let length = message.header()?.bodyLength().try_into().map_err(damaged)?;
        append(&mut message.bytes, stream, length, expansion)?;
        Ok(Some(message))
    }

    fn header(&self) -> Result<ipc::Message<'_>, Fault> {
        ipc::root_as_message(&self.bytes[Self::HEADER_START..self.body]).map_err(damaged)
    }

    /// The memory that a batch takes. Each of its packed buffers starts with the size that it unpacks to.
    fn weight(&self, batch: Option<ipc::RecordBatch<'_>>) -> u64 {
        let unpacked = |buffer: &ipc::Buffer| {
            let start = self.bytes[self.body..].get(usize::try_from(buffer.offset()).ok()?..)?;
            u64::try_from(i64::from_le_bytes(*start.first_chunk()?)).ok().filter(|_| buffer.length() > 0)
        };
        let packed = batch.filter(|batch| batch.compression().is_some()).and_then(|batch| batch.buffers());
        packed.into_iter().flatten().filter_map(unpacked).fold(self.bytes.len() as u64, u64::saturating_add)
    }
}

struct Table<'a> {
    decoder: FileDecoder,
    slicer: Slicer,
    expansion: &'a Expansion,
    /// The weight of each dictionary, which stays in memory until another with its id comes.
    dictionaries: HashMap<i64, u64>,
}

impl<'a> Table<'a> {
    fn new(schema: Option<ipc::Schema<'_>>, expansion: &'a Expansion, sink: &mut Sink<'_>) -> Result<Self, Fault> {
        let schema = schema.ok_or_else(|| damaged("it has no schema"))?;
        if !schema.endianness().equals_to_target_endianness() {
            return Err(Fault::content("the Arrow file has another byte order than this machine"));
        }
        let schema = decoding(NAME, || try_fb_to_schema(schema).map_err(damaged))?;
        let slicer = Slicer::new(NAME, schema.fields().clone(), sink)?;
        // With the first version, the decoder goes by the one that each message states.
        let decoder = FileDecoder::new(Arc::new(schema), MetadataVersion::V1);
        Ok(Self { decoder, slicer, expansion, dictionaries: HashMap::new() })
    }

    fn add(&mut self, message: Message, sink: &mut Sink<'_>) -> Result<(), Fault> {
        let header = message.header()?;
        let (dictionary, weight) =
            (header.header_as_dictionary_batch(), message.weight(header.header_as_record_batch()));
        if let Some(dictionary) = dictionary {
            let known = self.dictionaries.entry(dictionary.id()).or_default();
            *known = message.weight(dictionary.data()).saturating_add(if dictionary.isDelta() { *known } else { 0 });
        }
        let is_dictionary = dictionary.is_some();
        let own = if is_dictionary { 0 } else { weight };
        self.expansion.allow_at_once(self.dictionaries.values().copied().fold(own, u64::saturating_add))?;

        let block = Block::new(0, message.body.try_into().map_err(damaged)?, header.bodyLength());
        let bytes = Buffer::from_vec(message.bytes);
        if is_dictionary {
            return decoding(NAME, || self.decoder.read_dictionary(&block, &bytes).map_err(damaged));
        }
        let batch = decoding(NAME, || self.decoder.read_record_batch(&block, &bytes).map_err(damaged))?;
        if let Some(batch) = batch.filter(|_| sink.width() > 0) {
            self.slicer.fill(batch.columns().to_vec())?;
        }
        while let Some(batch) = self.slicer.next()? {
            sink.rows(vec![batch]);
        }
        Ok(())
    }
}
