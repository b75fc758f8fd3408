//! The wrapping of every file Temário stores: a kind, a format version, a length and a checksum.
//! docs/formats.md gives the layout.

use std::io::{Read, Write};

use flate2::Compression;
use flate2::read::ZlibDecoder;
use flate2::write::ZlibEncoder;
use sha2::{Digest, Sha256};

const PREAMBLE_BYTES: usize = 8 + 4 + 8 + 32;

pub struct Format {
    /// What messages call such a file.
    pub name: &'static str,
    pub magic: &'static [u8; 8],
    pub version: u32,
}

#[derive(Debug, PartialEq, thiserror::Error)]
#[error("the {name} {problem}")]
pub struct FileError {
    name: &'static str,
    pub problem: Problem,
}

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum Problem {
    #[error("is empty")]
    Empty,
    #[error("is not one of Temário's: it starts like another kind of file")]
    OtherKind,
    #[error("is truncated: it ends after {found} bytes and needs at least {expected}")]
    Truncated { found: usize, expected: u64 },
    #[error("has format version {found}, newer than this program's {known}: update Temário")]
    NewerVersion { found: u32, known: u32 },
    #[error("is corrupt: {0}")]
    Corrupt(String),
}

pub fn corrupt(cause: impl ToString) -> Problem {
    Problem::Corrupt(cause.to_string())
}

impl Format {
    pub fn write(&self, write_body: impl FnOnce(&mut Writer)) -> Vec<u8> {
        let mut writer = Writer(vec![0; PREAMBLE_BYTES]);
        write_body(&mut writer);
        let length = writer.0.len() as u64;
        let (preamble, body) = writer.0.split_at_mut(PREAMBLE_BYTES);
        let parts = [self.magic, &self.version.to_le_bytes()[..], &length.to_le_bytes(), &Sha256::digest(body)];
        preamble.copy_from_slice(&parts.concat());
        writer.0
    }

    /// Verifies the file, then has `read_body` consume all of its body.
    pub fn read<T>(
        &self,
        bytes: &[u8],
        read_body: impl FnOnce(&mut Cursor) -> Result<T, Problem>,
    ) -> Result<T, FileError> {
        let read = self.verify(bytes).and_then(|mut body| {
            let value = read_body(&mut body)?;
            if body.0.is_empty() { Ok(value) } else { Err(corrupt("it holds more than its header describes")) }
        });
        read.map_err(|problem| FileError { name: self.name, problem })
    }

    fn verify<'a>(&self, bytes: &'a [u8]) -> Result<Cursor<'a>, Problem> {
        let truncated = |expected| Problem::Truncated { found: bytes.len(), expected };
        if bytes.is_empty() {
            return Err(Problem::Empty);
        }
        if !self.magic.starts_with(&bytes[..bytes.len().min(self.magic.len())]) {
            return Err(Problem::OtherKind);
        }
        if bytes.len() < PREAMBLE_BYTES {
            return Err(truncated(PREAMBLE_BYTES as u64));
        }
        let mut cursor = Cursor(&bytes[self.magic.len()..]);
        match u32::from_le_bytes(cursor.array()?) {
            0 => return Err(corrupt("its format version is 0")),
            found if found > self.version => return Err(Problem::NewerVersion { found, known: self.version }),
            _ => {}
        }
        let length = u64::from_le_bytes(cursor.array()?);
        if (bytes.len() as u64) < length {
            return Err(truncated(length));
        }
        let checksum: [u8; 32] = cursor.array()?;
        if bytes.len() as u64 != length || Sha256::digest(cursor.0)[..] != checksum {
            return Err(corrupt("its checksum does not match its contents"));
        }
        Ok(cursor)
    }
}

pub struct Writer(Vec<u8>);

impl Writer {
    pub fn raw(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    pub fn section(&mut self, bytes: &[u8]) {
        self.raw(&(bytes.len() as u64).to_le_bytes());
        self.raw(bytes);
    }

    fn compressed(&mut self, bytes: &[u8]) {
        let mut encoder = ZlibEncoder::new(Vec::new(), Compression::default());
        let compressed = encoder.write_all(bytes).and_then(|()| encoder.finish());
        self.section(&compressed.expect("writing to memory cannot fail"));
    }

    pub fn text(&mut self, text: &str) {
        self.compressed(text.as_bytes());
    }

    /// Small integers take little room.
    pub fn integers(&mut self, integers: impl IntoIterator<Item = u32>) {
        let mut bytes = Vec::new();
        for integer in integers {
            leb128::write::unsigned(&mut bytes, integer.into()).expect("writing to memory cannot fail");
        }
        self.compressed(&bytes);
    }

    pub fn json(&mut self, value: &impl serde::Serialize) {
        self.text(&serde_json::to_string(value).expect("plain data serializes"));
    }

    pub fn numbers<T: bytemuck::Pod>(&mut self, numbers: &[T]) {
        const { assert!(cfg!(target_endian = "little"), "files are little-endian") };
        self.raw(bytemuck::cast_slice(numbers));
    }
}

pub struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take(&mut self, count: u64) -> Result<&'a [u8], Problem> {
        let taken = usize::try_from(count).ok().and_then(|count| self.0.split_off(..count));
        taken.ok_or_else(|| corrupt("a section runs past its end"))
    }

    fn array<const N: usize>(&mut self) -> Result<[u8; N], Problem> {
        Ok(self.take(N as u64)?.as_chunks().0[0])
    }

    pub fn section(&mut self) -> Result<&'a [u8], Problem> {
        let length = u64::from_le_bytes(self.array()?);
        self.take(length)
    }

    fn compressed(&mut self) -> Result<Vec<u8>, Problem> {
        let compressed = self.section()?;
        // Real sections shrink less than tenfold, so a small file cannot ask for much memory.
        let limit = (16 << 20) + 32 * compressed.len() as u64;
        let mut bytes = Vec::new();
        ZlibDecoder::new(compressed).take(limit).read_to_end(&mut bytes).map_err(corrupt)?;
        Ok(bytes)
    }

    pub fn text(&mut self) -> Result<String, Problem> {
        String::from_utf8(self.compressed()?).map_err(corrupt)
    }

    pub fn integers(&mut self) -> Result<Vec<u32>, Problem> {
        let bytes = self.compressed()?;
        let (mut rest, mut integers) = (&bytes[..], Vec::new());
        while !rest.is_empty() {
            integers.push(leb128::read::unsigned(&mut rest).map_err(corrupt)?.try_into().map_err(corrupt)?);
        }
        Ok(integers)
    }

    pub fn json<T: serde::de::DeserializeOwned>(&mut self) -> Result<T, Problem> {
        serde_json::from_str(&self.text()?).map_err(corrupt)
    }

    pub fn numbers<T: bytemuck::Pod>(&mut self, [rows, columns]: [usize; 2]) -> Result<Vec<T>, Problem> {
        Ok(bytemuck::pod_collect_to_vec(self.take(rows as u64 * columns as u64 * size_of::<T>() as u64)?))
    }
}
