//! How far a person has dealt with a row. It is here so that the page can link it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum State {
    #[serde(rename = "revisado")]
    Reviewed,
    #[serde(rename = "sem_tema")]
    NoSubject,
    #[serde(rename = "aceito_em_lote")]
    Bulk,
    #[serde(rename = "nao_revisado")]
    Untouched,
}

impl State {
    pub const ALL: [Self; 4] = [Self::Reviewed, Self::NoSubject, Self::Bulk, Self::Untouched];

    pub fn name(self) -> &'static str {
        ["revisado", "sem_tema", "aceito_em_lote", "nao_revisado"][self as usize]
    }

    pub fn was_looked_at(self) -> bool {
        matches!(self, Self::Reviewed | Self::NoSubject)
    }
}
