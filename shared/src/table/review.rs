//! The columns that `temario classify` and the desk add to a table, and reading them back.

use serde::Serialize;
use serde_json::value::to_raw_value;

use super::write::fitting;
use super::{Row, TableError, at_line};
use crate::gate::Silence;
use crate::text::key;
pub use crate::text::review::State;

pub const TEXT: &str = "texto_classificado";
pub const PROBABILITIES: &str = "probabilidades";
const ESTIMATED: &str = "temas_estimados";
const SILENCE: &str = "sem_tema";
const SUBJECTS: &str = "temas_finais";
const CODES: &str = "codigos_dos_temas";
const CONFIDENCE: &str = "confianca_em_porcento";
const STATE: &str = "estado_da_revisao";
const REMARK: &str = "aviso_do_temario";

/// The Chamber's codes, from its reference list `codTema`.
const CHAMBER_CODES: [(u8, &str); 32] = [
    (34, "Administração Pública"),
    (35, "Arte, Cultura e Religião"),
    (37, "Comunicações"),
    (39, "Esporte e Lazer"),
    (40, "Economia"),
    (41, "Cidades e Desenvolvimento Urbano"),
    (42, "Direito Civil e Processual Civil"),
    (43, "Direito Penal e Processual Penal"),
    (44, "Direitos Humanos e Minorias"),
    (46, "Educação"),
    (48, "Meio Ambiente e Desenvolvimento Sustentável"),
    (51, "Estrutura Fundiária"),
    (52, "Previdência e Assistência Social"),
    (53, "Processo Legislativo e Atuação Parlamentar"),
    (54, "Energia, Recursos Hídricos e Minerais"),
    (55, "Relações Internacionais e Comércio Exterior"),
    (56, "Saúde"),
    (57, "Defesa e Segurança"),
    (58, "Trabalho e Emprego"),
    (60, "Turismo"),
    (61, "Viação, Transporte e Mobilidade"),
    (62, "Ciência, Tecnologia e Inovação"),
    (64, "Agricultura, Pecuária, Pesca e Extrativismo"),
    (66, "Indústria, Comércio e Serviços"),
    (67, "Direito e Defesa do Consumidor"),
    (68, "Direito Constitucional"),
    (70, "Finanças Públicas e Orçamento"),
    (72, "Homenagens e Datas Comemorativas"),
    (74, "Política, Partidos e Eleições"),
    (76, "Direito e Justiça"),
    (85, "Ciências Exatas e da Terra"),
    (86, "Ciências Sociais e Humanas"),
];

/// What is known of one row.
pub struct Verdict<'a> {
    /// The model's choice.
    pub estimated: Vec<&'a str>,
    pub silence: Option<Silence>,
    /// A person's choice or else the model's, each with the model's probability of it, if it has one.
    pub subjects: Vec<(&'a str, Option<f32>)>,
    pub state: State,
}

pub(super) fn is_added(name: &str) -> bool {
    [ESTIMATED, PROBABILITIES, SILENCE, SUBJECTS, CODES, CONFIDENCE, STATE, REMARK].contains(&name)
}

impl Row {
    pub fn push(&mut self, name: &str, value: &impl Serialize) {
        self.cells.push((name.into(), to_raw_value(value).expect("it is plain data")));
    }

    /// Adds the verdict's columns in place of any from an earlier pass.
    pub fn conclude(&mut self, Verdict { estimated, silence, subjects, state }: Verdict) {
        if !self.names().any(|name| name == ESTIMATED || name == STATE) {
            // The table's own columns, which only happen to have our names.
            self.cells.iter_mut().filter(|(name, _)| is_added(name)).for_each(|(name, _)| *name += "_original");
        }
        let kept_before = |index: usize| self.cells[..index].iter().filter(|(name, _)| !is_added(name)).count();
        let formats = self.formats.iter().filter(|(index, _)| !is_added(&self.cells[*index].0));
        self.formats = formats.map(|(index, format)| (kept_before(*index), format.clone())).collect();
        self.cells.retain(|(name, _)| !is_added(name));
        let remark = match silence {
            Some(Silence::NoText) => "sem texto",
            _ if self.is_overlong() => {
                "célula longa demais: o modelo lê só o começo, e o XLSX guarda só 32.767 caracteres"
            }
            _ => "",
        };
        // A model is never certain, so rounding must not say it is.
        let percent = |probability: f32| (100.0 * probability).round().clamp(1.0, 99.0) as u8;
        self.push(SUBJECTS, &subjects.iter().map(|(name, _)| name).collect::<Vec<_>>());
        self.push(CODES, &subjects.iter().map(|(name, _)| code(name)).collect::<Option<Vec<_>>>().unwrap_or_default());
        self.push(
            CONFIDENCE,
            &subjects
                .iter()
                .map(|(_, probability)| probability.map(percent))
                .collect::<Option<Vec<_>>>()
                .unwrap_or_default(),
        );
        self.push(STATE, &state);
        self.push(ESTIMATED, &estimated);
        silence.iter().for_each(|silence| self.push(SILENCE, silence));
        if !remark.is_empty() {
            self.push(REMARK, &remark);
        }
    }

    pub fn is_from_an_export(&self) -> bool {
        self.place_of(STATE).is_some()
    }

    fn place_of(&self, wanted: &str) -> Option<usize> {
        self.names().position(|name| name.len().abs_diff(wanted.len()) < 6 && key(name) == key(wanted))
    }

    pub fn is_overlong(&self) -> bool {
        let is_cut = |index: usize| self.text(index).is_ok_and(|text| fitting(&text).len() < text.len());
        (0..self.cells.len())
            .any(|index| self.cells[index].1.get().len() > super::write::MAX_CELL_LENGTH && is_cut(index))
    }

    /// What a person decided of this row, if it comes from an export.
    pub fn review(&self) -> Result<Option<(State, Vec<String>)>, TableError> {
        let Some((state, subjects)) = self.place_of(STATE).zip(self.place_of(SUBJECTS)) else { return Ok(None) };
        let written = self.text(state)?;
        let state = State::ALL
            .into_iter()
            .find(|state| key(state.name()) == key(&written))
            .or(written.trim().is_empty().then_some(State::Untouched));
        let unknown = || {
            at_line(
                self.line,
                format!("`{STATE}` is \"{written:.40}\"; write one of {}", State::ALL.map(State::name).join(", ")),
            )
        };
        Ok(match (state.ok_or_else(unknown)?, self.list(subjects)?) {
            (State::Untouched, _) => None,
            (State::NoSubject, _) => Some((State::NoSubject, Vec::new())),
            (State::Reviewed, subjects) if subjects.is_empty() => Some((State::NoSubject, subjects)),
            review => Some(review),
        })
    }
}

fn code(subject: &str) -> Option<u8> {
    CHAMBER_CODES.iter().find(|(_, name)| *name == subject).map(|(code, _)| *code)
}
