//! The stored form of a profile: a magic line, a format version, and MessagePack under zstd.
//!
//! Fields go by name, so a later version may add one with a default. Hashes and seeds are pinned.

use std::io::{self, Write};

use serde_bytes::ByteBuf;

use super::{
    load::Profile,
    packing::{LazySample, QUICKLY, TIGHTLY, in_memory, pack_to, unpack},
};

pub const MAGIC: &[u8] = b"semdrift profile\n";
const VERSION: u8 = 1;

impl Profile {
    fn write_at(&self, level: i32, out: &mut dyn Write) -> io::Result<()> {
        out.write_all(&[MAGIC, &[VERSION]].concat())?;
        pack_to(out, level, self)
    }

    pub fn write_to(&self, out: &mut dyn Write) -> io::Result<()> {
        self.write_at(QUICKLY, out)
    }

    pub fn encode(&self) -> Vec<u8> {
        in_memory(|out| self.write_to(out))
    }

    /// For a profile that will be kept for years.
    pub fn encode_tightly(&self) -> Vec<u8> {
        in_memory(|out| self.write_at(TIGHTLY, out))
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
            respelled: Default::default(),
            ..*self
        };
        (summary.encode(), self.sample.to_bytes())
    }

    pub fn decode_apart(summary: &[u8], sample: Vec<u8>) -> Result<Self, String> {
        Ok(Self { sample: ByteBuf::from(sample).into(), ..Self::decode(summary)? })
    }
}
