//! MessagePack under zstd, and a row sample that stays packed until it is needed.

use std::{
    io::{self, Read, Write},
    sync::OnceLock,
};

use rayon::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;

use crate::sketch::Sample;

/// No sound profile unpacks to more, and a damaged one must not exhaust memory.
const MOST_BYTES: u64 = 512 << 20;
/// The profile of a wide table is packed in frames of this size, on all cores, and is never held unpacked.
const FRAME_BYTES: usize = 1 << 20;
const FRAMES_AT_ONCE: usize = 8;
/// Levels of zstd. The tight one saves a quarter, and takes milliseconds for a load.
pub const QUICKLY: i32 = 1;
pub const TIGHTLY: i32 = 15;

struct Packer<'a> {
    plain: Vec<u8>,
    out: &'a mut dyn Write,
    level: i32,
}

impl Write for Packer<'_> {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let bytes = &bytes[..bytes.len().min(FRAME_BYTES)];
        if self.plain.len() + bytes.len() > FRAMES_AT_ONCE * FRAME_BYTES {
            self.flush()?;
        }
        self.plain.extend_from_slice(bytes);
        Ok(bytes.len())
    }

    /// Most writes are of one byte.
    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        if let [byte] = *bytes
            && self.plain.len() < FRAMES_AT_ONCE * FRAME_BYTES
        {
            self.plain.push(byte);
            return Ok(());
        }
        bytes.chunks(FRAME_BYTES).try_for_each(|bytes| self.write(bytes).map(drop))
    }

    fn flush(&mut self) -> io::Result<()> {
        let frame = |plain: &[u8]| {
            let mut compressor = zstd::bulk::Compressor::new(self.level)?;
            compressor.include_checksum(true).and_then(|()| compressor.compress(plain))
        };
        let frames: Vec<Vec<u8>> = self.plain.par_chunks(FRAME_BYTES).map(frame).collect::<io::Result<_>>()?;
        self.plain.clear();
        frames.iter().try_for_each(|frame| self.out.write_all(frame))
    }
}

pub fn pack_to(out: &mut dyn Write, level: i32, value: &impl Serialize) -> io::Result<()> {
    let mut packer = Packer { plain: Vec::new(), out, level };
    rmp_serde::encode::write_named(&mut packer, value).map_err(|error| match error {
        rmp_serde::encode::Error::InvalidValueWrite(error) => error.into(),
        other => io::Error::other(other),
    })?;
    packer.flush()
}

/// What `write` writes, which cannot fail in memory.
pub fn in_memory(write: impl FnOnce(&mut Vec<u8>) -> io::Result<()>) -> Vec<u8> {
    let mut bytes = Vec::new();
    write(&mut bytes).expect("profiles hold nothing that MessagePack lacks");
    bytes
}

pub fn pack(value: &impl Serialize) -> Vec<u8> {
    in_memory(|out| pack_to(out, QUICKLY, value))
}

pub fn unpack<T: DeserializeOwned>(packed: &[u8]) -> Result<T, String> {
    let size = zstd::zstd_safe::get_frame_content_size(packed).ok().flatten().filter(|&size| size <= MOST_BYTES);
    let size = size.ok_or("the profile is damaged or incomplete")?;
    let mut plain = Vec::with_capacity(size as usize);
    let damaged = |cause: &dyn std::fmt::Display| format!("the profile is damaged or incomplete ({cause})");
    let decoder = zstd::Decoder::with_buffer(packed).map_err(|cause| damaged(&cause))?;
    decoder.take(MOST_BYTES).read_to_end(&mut plain).map_err(|cause| damaged(&cause))?;
    rmp_serde::from_slice(&plain).map_err(|cause| damaged(&cause))
}

/// A row sample that is only unpacked when a detector asks for it. Most samples of earlier loads never are.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(from = "ByteBuf")]
pub struct LazySample {
    packed: Vec<u8>,
    sample: OnceLock<Sample>,
}

impl LazySample {
    pub fn get(&self, width: usize) -> &Sample {
        self.sample.get_or_init(|| {
            let whole = |sample: &Sample| sample.is_whole() && sample.columns.len() == width;
            unpack(&self.packed).ok().filter(whole).unwrap_or_default()
        })
    }

    pub fn into_sample(self, width: usize) -> Sample {
        self.get(width);
        self.sample.into_inner().unwrap_or_default()
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.sample.get().filter(|_| self.packed.is_empty()).map_or_else(|| self.packed.clone(), pack)
    }
}

impl From<Sample> for LazySample {
    fn from(sample: Sample) -> Self {
        Self { packed: Vec::new(), sample: sample.into() }
    }
}

impl From<ByteBuf> for LazySample {
    fn from(packed: ByteBuf) -> Self {
        Self { packed: packed.into_vec(), sample: OnceLock::new() }
    }
}

impl Serialize for LazySample {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.to_bytes())
    }
}
