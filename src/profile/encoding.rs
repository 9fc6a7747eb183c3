//! The stored form of a profile: a magic line, a format version, and MessagePack under zstd.
//!
//! Fields go by name, so a later version may add one with a default. Hashes and seeds are pinned.

use std::{io::Read, sync::OnceLock};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_bytes::ByteBuf;

use super::Profile;
use crate::sketch::Sample;

pub const MAGIC: &[u8] = b"semdrift profile\n";
const VERSION: u8 = 1;
const MOST_BYTES: u64 = 512 << 20;

fn pack(value: &impl Serialize) -> Vec<u8> {
    let plain = rmp_serde::to_vec_named(value).expect("profiles hold nothing that MessagePack lacks");
    let mut compressor = zstd::bulk::Compressor::new(1).expect("the level is valid");
    compressor.include_checksum(true).and_then(|()| compressor.compress(&plain)).expect("compression into memory works")
}

fn unpack<T: DeserializeOwned>(packed: &[u8]) -> Result<T, String> {
    let size = zstd::zstd_safe::get_frame_content_size(packed).ok().flatten().filter(|&size| size <= MOST_BYTES);
    let size = size.ok_or("the profile is damaged or cut short")?;
    let mut plain = Vec::with_capacity(size as usize);
    let damaged = |cause: &dyn std::fmt::Display| format!("the profile is damaged or cut short ({cause})");
    let decoder = zstd::Decoder::with_buffer(packed).map_err(|cause| damaged(&cause))?;
    decoder.take(MOST_BYTES).read_to_end(&mut plain).map_err(|cause| damaged(&cause))?;
    rmp_serde::from_slice(&plain).map_err(|cause| damaged(&cause))
}

/// A row sample that is only unpacked when a witness is called. Most of a history's never are.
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

    fn to_bytes(&self) -> Vec<u8> {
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

impl Profile {
    pub fn encode(&self) -> Vec<u8> {
        [MAGIC, &[VERSION], &pack(self)].concat()
    }

    pub fn decode(bytes: &[u8]) -> Result<Self, String> {
        match bytes.strip_prefix(MAGIC).and_then(<[u8]>::split_first) {
            Some((&VERSION, packed)) => unpack(packed),
            Some((version, _)) => Err(format!(
                "the profile has format version {version}, and this semdrift reads {VERSION}; upgrade semdrift"
            )),
            None => {
                Err("it is not a semdrift profile; make one with `semdrift profile FILE --out X.profile`".to_owned())
            }
        }
    }

    /// The summary and the row sample, apart, so that the sample can be pruned alone.
    pub fn encode_apart(&self) -> (Vec<u8>, Vec<u8>) {
        let summary = Self {
            source: self.source.clone(),
            key: self.key.clone(),
            columns: self.columns.clone(),
            facts: self.facts.clone(),
            parts: Vec::new(),
            sample: LazySample::default(),
            ..*self
        };
        (summary.encode(), self.sample.to_bytes())
    }

    pub fn decode_apart(summary: &[u8], sample: Vec<u8>) -> Result<Self, String> {
        Ok(Self { sample: ByteBuf::from(sample).into(), ..Self::decode(summary)? })
    }
}
