//! What `train`, `adapt` and `crossval` share: their options, and the way from bills to a model.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use temario_shared::bill::Bill;
use temario_shared::model::Model;
use temario_shared::table::Columns;

use crate::bills::{self, LabelledBill};
use crate::device::DeviceChoice;
use crate::inference::load_model;
use crate::scoring::hierarchy::{self, Areas};
use crate::training::recipe::{EncoderRecipe, Situation};
use crate::training::{self, Data, Job, Paraphrases, Recipe, Store, Task, TeacherSource, index_subjects};
use temario_shared::text::wording;

/// How many texts a distillation that no recipe describes reads, so that its time follows the labelled set.
const UNLABELLED_PER_BILL: usize = 10;

pub const PARAPHRASE_COLUMN: &str = "parafrase";

/// The recipe, and the settings of it that the command line can replace.
#[derive(Args, Default, PartialEq)]
pub struct Choices {
    /// A TOML file of training settings [default: settings that suit the data and the device]
    #[arg(long, value_name = "FILE")]
    pub recipe: Option<PathBuf>,
    /// Replace a setting of the recipe, as in --set training.dropout=0.1 (repeatable)
    #[arg(long, value_name = "NAME=VALUE")]
    pub set: Vec<String>,
    /// A BERT or XLM-RoBERTa checkpoint: a Hugging Face name or a folder [default: multilingual MiniLM]
    #[arg(long, value_name = "NAME|DIR")]
    encoder: Option<String>,
    /// Keep only the encoder's first N layers
    #[arg(long, value_name = "N")]
    layers: Option<usize>,
    /// Keep at most N tokens, or all for 0
    #[arg(long, value_name = "N")]
    vocabulary: Option<usize>,
    /// Passes over the bills
    #[arg(long, value_name = "N")]
    pub epochs: Option<usize>,
    /// End a stage after N steps, if its epochs have not ended
    #[arg(long, value_name = "N")]
    max_steps: Option<usize>,
    /// Decides every random choice [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

impl Choices {
    pub fn recipe(&self) -> Result<Recipe> {
        self.recipe_over("")
    }

    /// With no recipe's file, the settings follow the data and the device.
    pub fn recipe_for(&self, labelled: usize, has_unlabelled: bool, has_gpu: bool) -> Result<Recipe> {
        if self.recipe.is_some() { self.recipe() } else { self.automatic(labelled, has_unlabelled, has_gpu) }
    }

    pub fn automatic(&self, labelled: usize, has_unlabelled: bool, has_gpu: bool) -> Result<Recipe> {
        let chosen = self.recipe()?;
        let has_default_encoder = chosen.encoder.name == EncoderRecipe::default().name;
        let has_unlabelled = has_unlabelled && chosen.ngrams.weights > 0;
        self.recipe_over(&Situation { labelled, has_unlabelled, has_gpu, has_default_encoder }.settings())
    }

    pub fn recipe_over(&self, defaults: &str) -> Result<Recipe> {
        let mut recipe = Recipe::read_over(defaults, self.recipe.as_deref(), &self.set)?;
        let Recipe { encoder, training, .. } = &mut recipe;
        encoder.name = self.encoder.clone().unwrap_or(encoder.name.clone());
        encoder.layers = self.layers.or(encoder.layers);
        encoder.vocabulary = self.vocabulary.unwrap_or(encoder.vocabulary);
        training.epochs = self.epochs.unwrap_or(training.epochs);
        training.seed = self.seed.unwrap_or(training.seed);
        if let Some(steps) = self.max_steps {
            recipe.limit_steps(steps);
        }
        recipe.check()?;
        Ok(recipe)
    }
}

#[derive(Args)]
pub struct RunOptions {
    /// Where to train
    #[arg(long, value_enum, default_value = "auto")]
    pub device: DeviceChoice,
    /// Keep each finished stage in this folder, where runs that start alike share them
    #[arg(long, value_name = "DIR")]
    stages: Option<PathBuf>,
    /// Discard the checkpoint of an earlier run
    #[arg(long)]
    restart: bool,
    /// Time between checkpoints
    #[arg(long, value_name = "SECONDS", default_value_t = 120)]
    checkpoint_every: u64,
}

impl RunOptions {
    pub fn store(&self, output: &Path) -> Result<Store> {
        let store = Store::new(output, self.stages.as_deref(), Duration::from_secs(self.checkpoint_every));
        if self.restart {
            store.discard_checkpoint()?;
        }
        Ok(store)
    }
}

/// What a run may read besides the labelled tables.
#[derive(Args, Default, PartialEq)]
pub struct Extras {
    /// A table of texts without subjects, or a folder of them, to learn from too (repeatable)
    #[arg(long, value_name = "PATH")]
    pub unlabelled: Vec<PathBuf>,
    /// A table of each subject's area, for hierarchical scores
    #[arg(long, value_name = "FILE")]
    pub hierarchy: Option<PathBuf>,
    /// The column of paraphrases, for the stages that augment with them [default: parafrase]
    #[arg(long, value_name = "COLUMN")]
    pub paraphrase: Option<String>,
}

impl Extras {
    pub fn files(&self) -> Vec<PathBuf> {
        self.unlabelled.iter().chain(&self.hierarchy).cloned().collect()
    }

    pub fn areas(&self, labelled: &[LabelledBill]) -> Result<Areas> {
        self.hierarchy.as_ref().map_or(Ok(Areas::new()), |path| hierarchy::read(path, &index_subjects(labelled).0))
    }

    pub fn paraphrases(&self, labelled: &[PathBuf], columns: &Columns) -> Result<Paraphrases> {
        let column = self.paraphrase.as_deref().unwrap_or(PARAPHRASE_COLUMN);
        let rows = bills::read_column(&[labelled, &self.unlabelled].concat(), columns, column)?;
        ensure!(self.paraphrase.is_none() || !rows.is_empty(), "no table has paraphrases in a column `{column}`");
        Ok(rows.into_iter().map(|(_, summary, paraphrase)| (wording(&summary), paraphrase)).collect())
    }
}

/// The recipe of a run, and all that it reads.
pub struct Materials {
    pub recipe: Recipe,
    pub labelled: Vec<LabelledBill>,
    pub unlabelled: Vec<Bill>,
    pub areas: Areas,
    pub paraphrases: Paraphrases,
    columns: Columns,
}

impl Materials {
    /// `labelled` are the bills of `inputs`.
    pub fn gather(
        (inputs, mut labelled): (&[PathBuf], Vec<LabelledBill>),
        columns: Columns,
        extras: &Extras,
        choices: &Choices,
        has_gpu: bool,
    ) -> Result<Self> {
        let unlabelled = bills::read_unlabelled(&extras.unlabelled, &columns)?;
        let mut recipe = choices.recipe_for(labelled.len(), !unlabelled.is_empty(), has_gpu)?;
        bills::leave_out_slips(&mut labelled);
        bills::leave_out(&mut labelled, &recipe.model.without_subjects)?;
        if !unlabelled.is_empty() {
            eprintln!("Read {} unlabelled texts", unlabelled.len());
            if !recipe.reads_unlabelled() {
                ensure!(
                    recipe.distillation.is_none(),
                    "no stage would read the unlabelled texts: each names its own files"
                );
                eprintln!("No stage of the recipe reads them, so distillation is added");
                recipe.distillation.insert(Default::default()).texts.at_most =
                    Some(labelled.len() * UNLABELLED_PER_BILL);
            }
        }
        ensure!(
            extras.paraphrase.is_none() || recipe.reads_paraphrases(),
            "no stage would read the paraphrases; add --set training.augmenter=paraphrase"
        );
        let paraphrases =
            if recipe.reads_paraphrases() { extras.paraphrases(inputs, &columns)? } else { Paraphrases::new() };
        Ok(Self { areas: extras.areas(&labelled)?, recipe, labelled, unlabelled, paraphrases, columns })
    }

    pub fn data(&self) -> Data<'_> {
        Data {
            labelled: &self.labelled,
            unlabelled: &self.unlabelled,
            columns: self.columns.clone(),
            areas: self.areas.clone(),
            paraphrases: self.paraphrases.clone(),
            ..Data::default()
        }
    }
}

impl Data<'_> {
    pub fn job(&self, recipe: Recipe) -> Result<Job> {
        let mut teachers = Vec::new();
        for path in recipe.teacher_files() {
            let is_recipe = path.extension().is_some_and(|extension| extension == "toml");
            teachers.push(if is_recipe {
                TeacherSource::Untrained(self.prepare_teacher(&path, &recipe)?.into())
            } else {
                TeacherSource::Trained(self.load_teacher(&path)?.into())
            });
        }
        let job = training::prepare(recipe, self, teachers)?;
        describe(&job);
        Ok(job)
    }

    fn load_teacher(&self, path: &Path) -> Result<Model> {
        let teacher = load_model(Some(path))?;
        let has_seen = self.unseen.iter().any(|labelled| teacher.training_texts.contains(&labelled.bill.summary));
        ensure!(
            !has_seen,
            "the teacher {} learned bills of the fold to be scored; give its recipe instead",
            path.display()
        );
        if !self.unseen.is_empty() && teacher.training_texts.0.is_empty() {
            eprintln!(
                "warning: if the teacher {} learned any of these bills, the scores will be too high",
                path.display()
            );
        }
        Ok(teacher)
    }

    fn prepare_teacher(&self, path: &Path, student: &Recipe) -> Result<Job> {
        eprintln!("Teacher: {}", path.display());
        let mut recipe = Recipe::read(Some(path), &[])?;
        // A teacher must not learn the bills that its student is validated on.
        (recipe.training.seed, recipe.training.validation_share) =
            (student.training.seed, student.training.validation_share);
        recipe.check()?;
        ensure!(
            recipe.teacher_files().next().is_none(),
            "the teacher {} has a teacher's file of its own",
            path.display()
        );
        self.job(recipe)
    }
}

pub fn describe(Job { plan, .. }: &Job) {
    if !plan.training.is_empty() {
        let task = if plan.task == Task::SingleLabel { "single-label" } else { "multi-label" };
        eprintln!(
            "Data: {} bills for training and {} for validation, {} subjects, {task}",
            plan.given_examples().count(),
            plan.validation.len(),
            plan.subjects.len()
        );
        plan.warn_of_lone_subjects();
    }
    let corpora = &plan.corpora;
    let stages = [
        ("adaptation", &corpora.adaptation),
        ("UDA", &corpora.uda),
        ("word vectors", &corpora.word_vectors),
        ("distillation", &corpora.distillation),
    ];
    for (stage, texts) in stages.into_iter().filter(|(_, texts)| !texts.is_empty()) {
        eprintln!("Texts for {stage}: {}", texts.len());
    }
    let network = &plan.network;
    let millions = network.parameters().iter().map(|parameter| parameter.size()).sum::<usize>() as f64 / 1e6;
    eprintln!(
        "Encoder: {}, {} layers x {}, {} tokens, {millions:.1}M parameters",
        plan.recipe.encoder.name, network.layers, network.width, network.vocabulary
    );
}
