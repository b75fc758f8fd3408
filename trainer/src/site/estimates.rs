//! Subjects for the bills that have none, remembered by model and text.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use rayon::prelude::*;
use sha2::{Digest, Sha256};
use temario_search::format::sha256;
use temario_search::record::{Estimate, Record, Subjects};
use temario_shared::classifier::Answer;
use temario_shared::model::Header;

use crate::bills::model_input;
use crate::inference::Runner;
use crate::progress::Progress;

/// A stopped run loses at most this many.
const BILLS_PER_CHUNK: usize = 2048;

/// Each chosen subject's index and percentage.
type Chosen = Vec<(usize, u8)>;

/// A line of JSON for each text, which is known only by its hash. Lines are only ever added.
#[derive(Default)]
pub struct Cache {
    known: HashMap<u128, Chosen>,
    file: Option<File>,
}

impl Cache {
    pub fn open(folder: &Path, model: &[u8]) -> Result<Self> {
        // Another release may read a text differently.
        let path = folder.join(format!("estimates-{}-{:.16}.jsonl", env!("CARGO_PKG_VERSION"), sha256(model)));
        let open = || {
            fs::create_dir_all(folder)?;
            let (mut file, mut lines) = (File::options().read(true).append(true).create(true).open(&path)?, Vec::new());
            file.read_to_end(&mut lines)?;
            // A line torn by a crash is passed over, and must not swallow the next.
            if !lines.is_empty() && !lines.ends_with(b"\n") {
                file.write_all(b"\n")?;
            }
            let known = lines.split(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
            std::io::Result::Ok(Self { known: known.collect(), file: Some(file) })
        };
        open().with_context(|| {
            format!("cannot keep estimates in {}; choose another folder with --cache", folder.display())
        })
    }

    fn add(&mut self, entries: Vec<(u128, Chosen)>) -> Result<()> {
        if let Some(file) = &mut self.file {
            let lines = entries.iter().map(|entry| serde_json::to_string(entry).map(|line| line + "\n"));
            file.write_all(lines.collect::<Result<String, _>>()?.as_bytes())
                .context("cannot write the cache of estimates")?;
        }
        self.known.extend(entries);
        Ok(())
    }
}

/// `start` is called only if the cache lacks something.
pub fn estimate(
    bills: &mut [Record],
    header: &Header,
    mut cache: Cache,
    start: impl FnOnce() -> Result<Runner>,
) -> Result<()> {
    let mut bills: Vec<&mut Record> = bills.iter_mut().filter(|bill| bill.subjects == Subjects::None).collect();
    let keys: Vec<u128> = bills.par_iter().map(|bill| key(bill)).collect();
    cache.known.retain(|_, chosen| chosen.iter().all(|&(subject, _)| subject < header.subjects.len()));
    let mut unknown: Vec<(u128, usize)> =
        keys.iter().copied().zip(0..).filter(|(key, _)| !cache.known.contains_key(key)).collect();
    let cached = bills.len() - unknown.len();
    unknown.sort_unstable();
    unknown.dedup_by_key(|(key, _)| *key);
    if !unknown.is_empty() {
        let (runner, progress) = (start()?, Progress::new("Estimating", unknown.len() as u64));
        for chunk in unknown.chunks(BILLS_PER_CHUNK) {
            let answers =
                runner.classify(&chunk.iter().map(|&(_, index)| model_input(bills[index])).collect::<Vec<_>>())?;
            cache.add(chunk.iter().zip(answers).map(|(&(key, _), answer)| (key, chosen(&answer, header))).collect())?;
            progress.advance(chunk.len() as u64);
        }
    }
    let mut estimated = 0;
    for (bill, chosen) in
        bills.iter_mut().zip(keys.iter().map(|key| &cache.known[key])).filter(|(_, chosen)| !chosen.is_empty())
    {
        let estimate =
            |&(subject, percent): &(usize, u8)| Estimate { subject: header.subjects[subject].clone(), percent };
        bill.subjects = Subjects::Estimated(chosen.iter().map(estimate).collect());
        estimated += 1;
    }
    eprintln!(
        "Estimated subjects for {estimated} of the {} bills with none: {} classified, {cached} from the cache",
        bills.len(),
        bills.len() - cached
    );
    Ok(())
}

fn key(bill: &Record) -> u128 {
    let digest = Sha256::digest(serde_json::to_vec(&model_input(bill)).expect("a bill is plain data"));
    u128::from_le_bytes(*digest.first_chunk().expect("a digest is longer"))
}

fn chosen(Answer { probabilities, .. }: &Answer, header: &Header) -> Chosen {
    let percent = |subject: usize| (100.0 * probabilities[subject]).round().clamp(1.0, 99.0) as u8;
    header.decision.choose(probabilities).into_iter().map(|subject| (subject, percent(subject))).collect()
}
