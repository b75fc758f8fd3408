//! Chooses each stage's unlabelled texts.

use std::collections::HashSet;

use anyhow::{Result, ensure};
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};
use temario_shared::bill::Bill;
use temario_shared::table::Columns;
use temario_shared::text::{key, wording};

use super::job::Example;
use super::recipe::Texts;
use super::{Recipe, random};
use crate::files;

#[derive(Default, Serialize, Deserialize)]
pub struct Corpora {
    pub adaptation: Vec<Bill>,
    pub uda: Vec<Bill>,
    pub distillation: Vec<Bill>,
}

/// What the stages choose from.
pub struct Sources<'a> {
    pub recipe: &'a Recipe,
    pub unlabelled: &'a [Bill],
    pub columns: &'a Columns,
    pub training: &'a [Example],
    pub validation: &'a [Example],
}

impl Sources<'_> {
    pub fn corpora(&self) -> Result<Corpora> {
        let (recipe, mut corpora) = (self.recipe, Corpora::default());
        if let Some(stage) = &recipe.adaptation {
            corpora.adaptation = self.choose(&stage.texts, true)?;
            ensure!(corpora.adaptation.len() >= 2, "adaptation needs at least two different texts");
        }
        if let Some(stage) = &recipe.uda {
            corpora.uda = self.choose(&stage.texts, false)?;
            ensure!(!corpora.uda.is_empty(), "UDA has no unlabelled texts; give some with --unlabelled");
        }
        if let Some(stage) = &recipe.distillation {
            corpora.distillation = self.choose(&stage.texts, false)?;
        }
        Ok(corpora)
    }

    /// One bill for each summary, and none that validation has. The training bills' texts are
    /// either added or left out.
    fn choose(&self, texts: &Texts, with_training: bool) -> Result<Vec<Bill>> {
        let paths: Vec<_> = texts.files.iter().map(|path| self.recipe.folder.join(path)).collect();
        let own = files::read_bills(&paths, self.columns)?;
        let pool = if paths.is_empty() { self.unlabelled } else { &own };
        let (added, left_out) = if with_training { (self.training, &[][..]) } else { (&[][..], self.training) };
        let mut seen: HashSet<String> =
            self.validation.iter().chain(left_out).map(|example| wording(&example.bill.summary)).collect();
        let types: Vec<String> = texts.types.iter().map(|name| key(name)).collect();
        let candidates = added.iter().map(|example| &example.bill).chain(pool);
        let of_types = candidates.filter(|bill| types.is_empty() || types.contains(&key(&bill.kind)));
        let mut chosen: Vec<&Bill> = of_types.filter(|bill| seen.insert(wording(&bill.summary))).collect();
        ensure!(
            types.is_empty() || !chosen.is_empty(),
            "the recipe asks for unlabelled bills of the types {}, and there are none; give them with --unlabelled",
            texts.types.join(", ")
        );
        chosen.shuffle(&mut random(self.recipe.training.seed, "texts", 0));
        Ok(chosen.into_iter().take(texts.at_most.unwrap_or(usize::MAX)).cloned().collect())
    }
}
