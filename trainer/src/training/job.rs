//! A prepared run: the trimmed encoder, the bills and any teachers. It needs no network or other file.

use half::f16;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use temario_shared::bill::Bill;
use temario_shared::container::{FileError, Format, corrupt};
use temario_shared::model::Model;
use temario_shared::network::{Config, Parameter};
use temario_shared::reader::Reading;

use super::corpus::Corpora;
use super::{Recipe, Task, fingerprint};
use crate::scoring::hierarchy::Areas;

const FORMAT: Format = Format { name: "job file", magic: b"TEMARIOJ", version: 1 };

pub struct Job {
    pub plan: Plan,
    /// One for each of `plan.parameters()`. Half precision halves what must be carried to another
    /// machine, and a run starts from the same values whether or not it was carried.
    pub weights: Vec<Vec<f16>>,
    /// The teachers that the recipe names by file.
    pub teachers: Vec<TeacherSource>,
}

pub enum TeacherSource {
    Trained(Box<Model>),
    /// It is trained where its student is, and has no teachers of its own.
    Untrained(Box<Job>),
}

impl TeacherSource {
    pub fn subjects(&self) -> &[String] {
        match self {
            Self::Trained(model) => &model.header.subjects,
            Self::Untrained(job) => &job.plan.subjects,
        }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        match self {
            Self::Trained(model) => model.to_bytes(),
            Self::Untrained(job) => job.to_bytes(),
        }
    }

    fn from_bytes(bytes: &[u8]) -> Result<Self, FileError> {
        Ok(if Job::starts(bytes) {
            Self::Untrained(Job::read(bytes, false)?.into())
        } else {
            Self::Trained(Model::from_bytes(bytes)?.into())
        })
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Plan {
    pub recipe: Recipe,
    /// Never `Auto`.
    pub task: Task,
    pub subjects: Vec<String>,
    #[serde(default)]
    pub areas: Areas,
    pub reading: Reading,
    pub tokenizer: String,
    /// The same tokenizer, as transformers reads it.
    pub hub_tokenizer: String,
    pub mask_token: Option<u32>,
    pub network: Config,
    pub training: Vec<Example>,
    pub validation: Vec<Example>,
    pub corpora: Corpora,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Example {
    pub bill: Bill,
    pub subjects: Vec<usize>,
}

impl Plan {
    /// The network's, then the language head's if the encoder is to be adapted.
    pub fn parameters(&self) -> Vec<Parameter> {
        let head = self.recipe.adaptation.iter().flat_map(|_| self.network.language_head());
        self.network.parameters().into_iter().chain(head).collect()
    }

    /// The training bills, without the subjects' names that stand in for some.
    pub fn given_examples(&self) -> impl Iterator<Item = &Example> {
        let is_name =
            |example: &Example| example.subjects.iter().any(|&subject| example.bill.summary == self.subjects[subject]);
        self.training.iter().filter(move |example| !is_name(example))
    }

    /// With the validation bills among the training ones.
    pub fn holding_none_out(&self) -> Self {
        Self { training: [&self.training[..], &self.validation].concat(), validation: Vec::new(), ..self.clone() }
    }

    /// How many training bills have each subject.
    pub fn subject_counts(&self) -> Vec<usize> {
        let mut counts = vec![0; self.subjects.len()];
        self.training.iter().flat_map(|example| &example.subjects).for_each(|&subject| counts[subject] += 1);
        counts
    }
}

impl Job {
    pub fn starts(head: &[u8]) -> bool {
        head.starts_with(FORMAT.magic)
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        FORMAT.write(|body| {
            body.json(&self.plan);
            self.weights.iter().for_each(|weight| body.numbers(weight));
            body.json(&self.teachers.len());
            self.teachers.iter().for_each(|teacher| body.section(&teacher.to_bytes()));
        })
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self, FileError> {
        Self::read(bytes, true)
    }

    fn read(bytes: &[u8], may_have_teachers: bool) -> Result<Self, FileError> {
        FORMAT.read(bytes, |body| {
            let plan: Plan = body.json()?;
            plan.recipe.check().map_err(corrupt)?;
            if !plan.network.is_sound() {
                return Err(corrupt("its network has an impossible shape"));
            }
            let mut labels = plan.training.iter().chain(&plan.validation).flat_map(|example| &example.subjects);
            if labels.any(|&subject| subject >= plan.subjects.len().min(plan.network.subjects)) {
                return Err(corrupt("a bill has a subject that it does not name"));
            }
            let weights =
                plan.parameters().iter().map(|parameter| body.numbers(parameter.shape)).collect::<Result<_, _>>()?;
            let count: usize = body.json()?;
            if count > 0 && !may_have_teachers {
                return Err(corrupt("a teacher has a teacher of its own"));
            }
            let teachers = (0..count).map(|_| TeacherSource::from_bytes(body.section()?).map_err(corrupt));
            Ok(Self { plan, weights, teachers: teachers.collect::<Result<_, _>>()? })
        })
    }

    /// Of what every stage starts from: the encoder, its way of reading and the labelled bills.
    pub fn fingerprint(&self) -> String {
        let Plan { recipe, task, subjects, reading, tokenizer, network, training, validation, corpora, .. } =
            &self.plan;
        let described =
            fingerprint(&(&recipe.reading, task, subjects, reading, tokenizer, network, training, validation));
        let mut hash = Sha256::new_with_prefix(described);
        corpora.paraphrases.iter().for_each(|paraphrase| hash.update(fingerprint(&paraphrase)));
        self.weights.iter().for_each(|weight| hash.update(bytemuck::cast_slice(weight)));
        base16ct::lower::encode_string(&hash.finalize())
    }

    pub fn starting_weights(&self) -> Vec<Vec<f32>> {
        self.weights.iter().map(|weight| weight.iter().copied().map(f16::to_f32).collect()).collect()
    }
}
