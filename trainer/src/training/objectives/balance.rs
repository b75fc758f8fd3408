//! Giving rare subjects more say: by showing bills more or less often, or by weighting the loss.

use rand::{Rng, RngExt};

use crate::training::job::Plan;
use crate::training::recipe::Balance;

/// A subject of a handful of bills would otherwise fill whole batches.
const LARGEST_BOOST: f64 = 10.0;

pub struct Balancer {
    /// How often each training bill is shown in an epoch, on average.
    rates: Vec<f64>,
    /// What multiplies each subject's "yes" in the loss.
    pub boosts: Option<Vec<f32>>,
}

impl Balancer {
    pub fn new(plan: &Plan) -> Self {
        let recipe = &plan.recipe.training;
        let counts = plan.subject_counts();
        let mean = counts.iter().sum::<usize>() as f64 / counts.len() as f64;
        let boost = |&count: &usize| (mean / count as f64).powf(recipe.balance_power).min(LARGEST_BOOST);
        let boosts: Vec<f64> = counts.iter().map(boost).collect();
        let rate = |subjects: &[usize]| {
            let rarest = subjects.iter().map(|&subject| boosts[subject]).fold(0.0, f64::max);
            match recipe.balance {
                Balance::Oversample => rarest.max(1.0),
                Balance::Undersample => rarest.min(1.0),
                Balance::None | Balance::Weight => 1.0,
            }
        };
        Self {
            rates: plan.training.iter().map(|example| rate(&example.subjects)).collect(),
            boosts: (recipe.balance == Balance::Weight)
                .then(|| boosts.iter().map(|boost| boost.max(1.0) as f32).collect()),
        }
    }

    pub fn bills_per_epoch(&self) -> usize {
        self.rates.iter().sum::<f64>().ceil() as usize
    }

    /// An epoch's bills, at even steps along the summed rates, so that every epoch is as long.
    pub fn draw(&self, random: &mut impl Rng) -> Vec<usize> {
        let ends = self.rates.iter().scan(0.0, |sum, rate| {
            *sum += rate;
            Some(*sum)
        });
        let (ends, count, offset): (Vec<f64>, _, _) =
            (ends.collect(), self.bills_per_epoch(), random.random_range(0.0..1.0));
        let step = ends[ends.len() - 1] / count as f64;
        (0..count)
            .map(|draw| ends.partition_point(|&end| end <= (draw as f64 + offset) * step).min(ends.len() - 1))
            .collect()
    }
}
