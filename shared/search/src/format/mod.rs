//! The site's data files, which docs/formats.md describes. Each is a deflated `postcard` value,
//! named by its hash.

pub mod block;
pub mod catalogue;
pub mod shard;

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::DeflateDecoder;
use flate2::write::DeflateEncoder;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::Error;

pub const VERSION: u8 = 1;
pub const FOLDER: &str = "data";
const MOST_UNPACKED_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct FileId([u8; 6]);

impl FileId {
    pub fn of(bytes: &[u8]) -> Self {
        Self(*Sha256::digest(bytes).first_chunk().expect("a digest is longer"))
    }

    /// From the site's root.
    pub fn path(self) -> String {
        let number = self.0.iter().fold(0, |number, &byte| number << 8 | u64::from(byte));
        format!("{FOLDER}/{number:012x}.bin")
    }
}

/// The hash that a file's name carries, in hexadecimal, if it is named by its content.
pub fn hash_in(path: &str) -> Option<&str> {
    let (stem, _) = path.rsplit_once('.').filter(|(_, extension)| *extension != "xml")?;
    let hash = stem.rsplit(['-', '/']).next()?;
    (hash.len() >= 12 && hash.bytes().all(|digit| digit.is_ascii_hexdigit())).then_some(hash)
}

/// In hexadecimal.
pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    base16ct::lower::encode_string(&Sha256::digest(bytes))
}

/// False for a cut file, or for the page that some hosts send in place of a missing one.
pub fn is_whole(path: &str, bytes: &[u8]) -> bool {
    hash_in(path).is_some_and(|hash| sha256(bytes).starts_with(hash))
}

/// Writes a tuple one member at a time, so that each gets a Huffman code of its own.
struct Packer(DeflateEncoder<Vec<u8>>);

impl Packer {
    fn new() -> Self {
        Self(DeflateEncoder::new(Vec::new(), Compression::new(8)))
    }

    fn add(mut self, member: &impl Serialize) -> Self {
        let bytes = postcard::to_vec(member).expect("it is plain data");
        self.0.write_all(&bytes).and_then(|()| self.0.flush()).expect("it writes to memory");
        self
    }

    fn finish(self) -> Vec<u8> {
        self.0.finish().expect("it writes to memory")
    }
}

pub(crate) fn pack(value: &impl Serialize) -> Vec<u8> {
    Packer::new().add(value).finish()
}

fn inflate(bytes: &[u8]) -> Result<Vec<u8>, Error> {
    let mut inflated = Vec::with_capacity(4 * bytes.len());
    DeflateDecoder::new(bytes).take(MOST_UNPACKED_BYTES).read_to_end(&mut inflated).map_err(|_| Error::Damaged)?;
    Ok(inflated)
}

fn parse<'a, T: Deserialize<'a>>(inflated: &'a [u8]) -> Result<T, Error> {
    postcard::from_bytes(inflated).map_err(|_| Error::Damaged)
}

pub(crate) fn unpack<T: for<'a> Deserialize<'a>>(bytes: &[u8]) -> Result<T, Error> {
    parse(&inflate(bytes)?)
}
