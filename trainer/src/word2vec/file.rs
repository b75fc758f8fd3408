//! word2vec's two file formats. Both open with a line of two numbers, the words and the dimensions.
//! Each word is followed by a space and its numbers: written out, or as little-endian floats.

use std::io::{BufRead, BufReader, Cursor, Read};

use anyhow::{Context, Result, bail, ensure};

use super::WordVectors;

const MAX_DIMENSIONS: usize = 10_000;
const MAX_LINE_BYTES: u64 = 1 << 20;

/// In the binary format.
pub fn to_bytes(vectors: &WordVectors) -> Vec<u8> {
    let mut bytes = format!("{} {}\n", vectors.words.len(), vectors.dimensions).into_bytes();
    for (word, values) in vectors.words.iter().zip(vectors.values.chunks(vectors.dimensions)) {
        bytes
            .extend(word.bytes().chain(*b" ").chain(values.iter().flat_map(|value| value.to_le_bytes())).chain(*b"\n"));
    }
    bytes
}

/// Keeps only the wanted words, as a published file has a million.
pub fn read(input: impl Read, is_wanted: Wanted) -> Result<WordVectors> {
    let mut input = BufReader::new(input);
    let header = until(&mut input, b'\n')?;
    ensure!(!header.starts_with(b"PK") && !header.starts_with(b"\x1f\x8b"), "it is compressed; unpack it first");
    let header = String::from_utf8_lossy(&header);
    let numbers = header.trim_start_matches('\u{feff}').split_whitespace().map(str::parse::<usize>);
    let Ok(&[count, dimensions @ 1..=MAX_DIMENSIONS]) = numbers.collect::<Result<Vec<_>, _>>().as_deref() else {
        bail!("it is not in word2vec's format: its first line must give the number of words and of dimensions")
    };
    let first = until(&mut input, b'\n')?;
    let is_text = split_line(&String::from_utf8_lossy(&first), dimensions).is_some();
    let mut input = Cursor::new(first).chain(input);
    let mut vectors = WordVectors { dimensions, words: Vec::new(), values: Vec::new() };
    for number in 1..=count {
        let entry = if is_text { text_entry } else { binary_entry }(&mut input, dimensions, is_wanted);
        if let Some((word, values)) = entry.with_context(|| format!("word {number} of {count}"))? {
            ensure!(values.iter().all(|value| value.is_finite()), "the vector of \"{word}\" is not made of numbers");
            vectors.words.push(word);
            vectors.values.extend(values);
        }
    }
    ensure!(until(&mut input, 0)?.trim_ascii().is_empty(), "it has more than the {count} words that it announces");
    ensure!(!vectors.words.is_empty(), "it has none of the texts' words");
    Ok(vectors)
}

type Wanted<'a> = &'a dyn Fn(&str) -> bool;
type Entry = Option<(String, Vec<f32>)>;

fn until(input: &mut dyn BufRead, end: u8) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(MAX_LINE_BYTES).read_until(end, &mut bytes)?;
    Ok(bytes)
}

/// From the right, because some published words have spaces in them.
fn split_line(line: &str, dimensions: usize) -> Option<(String, Vec<f32>)> {
    let mut fields = line.trim_ascii_end().rsplitn(dimensions + 1, [' ', '\t']);
    let mut values = fields.by_ref().take(dimensions).map(|field| field.parse().ok()).collect::<Option<Vec<f32>>>()?;
    values.reverse();
    Some((fields.next()?.into(), values))
}

fn text_entry(input: &mut dyn BufRead, dimensions: usize, is_wanted: Wanted) -> Result<Entry> {
    let line = String::from_utf8(until(input, b'\n')?).context("it is not UTF-8")?;
    ensure!(!line.is_empty(), "the file ends early");
    if !line.split([' ', '\t']).next().is_some_and(is_wanted) {
        return Ok(None);
    }
    let entry = split_line(&line, dimensions).with_context(|| format!("it does not have {dimensions} numbers"))?;
    Ok(Some(entry).filter(|(word, _)| is_wanted(word)))
}

fn binary_entry(input: &mut dyn BufRead, dimensions: usize, is_wanted: Wanted) -> Result<Entry> {
    let word = String::from_utf8_lossy(until(input, b' ')?.trim_ascii()).into_owned();
    let mut bytes = vec![0; 4 * dimensions];
    input.read_exact(&mut bytes).context("the file ends early")?;
    Ok(is_wanted(&word).then(|| (word, bytes.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect())))
}
