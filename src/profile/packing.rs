//! MessagePack under zstd, and a row sample that stays packed until it is needed.

use std::{io::Read, sync::OnceLock};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;

use crate::sketch::Sample;

/// No sound profile unpacks to more, and a damaged one must not exhaust memory.
const MOST_BYTES: u64 = 512 << 20;

pub fn pack(value: &impl Serialize) -> Vec<u8> {
    let plain = rmp_serde::to_vec_named(value).expect("profiles hold nothing that MessagePack lacks");
    let mut compressor = zstd::bulk::Compressor::new(1).expect("the level is valid");
    compressor.include_checksum(true).and_then(|()| compressor.compress(&plain)).expect("compression into memory works")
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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "ByteBuf", from = "ByteBuf")]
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

impl From<LazySample> for ByteBuf {
    fn from(sample: LazySample) -> Self {
        sample.to_bytes().into()
    }
}
