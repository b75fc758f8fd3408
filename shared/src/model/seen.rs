//! Remembers which summaries a model was trained on, without holding them.

use sha2::{Digest, Sha256};

use crate::text::wording;

/// With these, about one unseen text in five million is taken for a seen one.
const BITS_PER_TEXT: usize = 32;
const HASHES: u64 = 22;

/// A Bloom filter. It is empty in a model that does not remember.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SeenTexts(pub Vec<u8>);

impl SeenTexts {
    pub fn new<'a>(texts: impl ExactSizeIterator<Item = &'a str>) -> Self {
        let mut filter = vec![0u8; texts.len() * BITS_PER_TEXT / 8];
        let size = filter.len();
        for bit in texts.flat_map(|text| bits(text, size)) {
            filter[bit / 8] |= 1 << (bit % 8);
        }
        Self(filter)
    }

    /// Whether a text of the same words was seen, whatever their case, accents and punctuation.
    pub fn contains(&self, text: &str) -> bool {
        !self.0.is_empty() && bits(text, self.0.len()).all(|bit| self.0[bit / 8] & (1 << (bit % 8)) != 0)
    }
}

fn bits(text: &str, filter_bytes: usize) -> impl Iterator<Item = usize> + use<> {
    let digest = Sha256::digest(wording(text));
    let numbers = digest.as_slice().as_chunks::<8>().0;
    let (start, stride) = (u64::from_le_bytes(numbers[0]), u64::from_le_bytes(numbers[1]));
    (0..HASHES).map(move |i| (start.wrapping_add(stride.wrapping_mul(i)) % (filter_bytes as u64 * 8)) as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_seen_texts_however_spelled_and_no_others() {
        let texts: Vec<String> = (0..2000).map(|n| format!("Dispõe sobre a ponte {n}.")).collect();
        let seen = SeenTexts::new(texts.iter().map(String::as_str));
        assert!((0..2000).all(|n| seen.contains(&format!("DISPOE SOBRE A PONTE {n}"))));
        assert!(!(2000..20000).any(|n| seen.contains(&format!("Dispõe sobre a ponte {n}."))));
        assert!(seen.contains("Dispõe - sobre a \"ponte\"12") && !seen.contains("Dispõe sobre a ponte 1.2"));
        assert!(!SeenTexts::default().contains("ponte"));
    }
}
