//! A decision tree over binned columns. Its splits most reduce the variance of a target, which for
//! a class written as zeros and a one is Gini impurity. So forests and boosting share it.

use rand::{Rng, RngExt};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::{TreeShape, Vectors};

const BINS: usize = 256;

/// How many columns a node looks at, of all there are.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ColumnsTried {
    Sqrt,
    Log2,
}

pub struct Bins(Vec<Column>);

struct Column {
    /// Each row's rank among the labelled rows' values, in 256 steps.
    bins: Vec<u8>,
    /// The labelled rows above the lowest bin, if they are few.
    raised: Option<Vec<u32>>,
}

impl Bins {
    pub fn new(vectors: &Vectors, labelled: usize) -> Self {
        let binned = |entries: Vec<(u32, f32)>| {
            let mut known: Vec<f32> =
                entries.iter().filter(|(row, _)| (*row as usize) < labelled).map(|(_, value)| *value).collect();
            known.extend((known.len() < labelled).then_some(0.0));
            known.sort_unstable_by(f32::total_cmp);
            known.dedup();
            let gaps = known.windows(2).step_by(known.len().div_ceil(BINS - 1));
            let edges: Vec<f32> = gaps.map(|pair| pair[0].midpoint(pair[1])).collect();
            let bin = |value: f32| edges.partition_point(|&edge| edge < value) as u8;
            let mut bins = vec![bin(0.0); vectors.count()];
            entries.into_iter().for_each(|(row, value)| bins[row as usize] = bin(value));
            let raised: Vec<u32> = (0..labelled as u32).filter(|&row| bins[row as usize] > 0).collect();
            Column { bins, raised: (raised.len() < labelled / 4).then_some(raised) }
        };
        Self(vectors.by_column(vectors.count()).into_par_iter().map(binned).collect())
    }
}

/// A row whose target is zero but for one output.
#[derive(Clone, Copy)]
pub struct Sample {
    pub row: u32,
    pub output: u32,
    /// Already multiplied by the weight.
    pub target: f32,
    pub weight: f32,
}

enum Node<L> {
    /// Rows above the bin go to the node after `low`.
    Split {
        column: usize,
        bin: u8,
        low: usize,
    },
    Leaf(L),
}

pub struct Tree<L>(Vec<Option<Node<L>>>);

impl<L> Tree<L> {
    pub fn grow(
        bins: &Bins,
        shape: TreeShape,
        samples: &mut [Sample],
        leaf: impl Fn(&[Sample]) -> L,
        random: &mut impl Rng,
    ) -> Self {
        let outputs = samples.iter().map(|sample| sample.output as usize + 1).max().unwrap_or(0);
        let mut splitter = Splitter {
            bins,
            shape,
            outputs,
            columns: (0..bins.0.len()).collect(),
            places: vec![0; bins.0.first().map_or(0, |column| column.bins.len())],
            found: Vec::new(),
            raised: Vec::new(),
            sorted: Vec::new(),
        };
        let (mut nodes, mut waiting) = (vec![None], vec![(0, 0, samples)]);
        while let Some((index, depth, samples)) = waiting.pop() {
            let may_split = samples.len() >= shape.min_split && (shape.depth == 0 || depth < shape.depth);
            let Some((column, bin)) = may_split.then(|| splitter.best(samples, random)).flatten() else {
                nodes[index] = Some(Node::Leaf(leaf(samples)));
                continue;
            };
            let mut lows = 0;
            for place in 0..samples.len() {
                let is_low = bins.0[column].bins[samples[place].row as usize] <= bin;
                samples.swap(lows, place);
                lows += usize::from(is_low);
            }
            let ((low_samples, high_samples), low) = (samples.split_at_mut(lows), nodes.len());
            waiting.extend([(low, depth + 1, low_samples), (low + 1, depth + 1, high_samples)]);
            nodes[index] = Some(Node::Split { column, bin, low });
            nodes.extend([None, None]);
        }
        Self(nodes)
    }

    pub fn leaf(&self, bins: &Bins, row: usize) -> &L {
        let mut index = 0;
        loop {
            match self.0[index].as_ref().expect("every node was grown") {
                Node::Leaf(leaf) => return leaf,
                Node::Split { column, bin, low } => index = low + usize::from(bins.0[*column].bins[row] > *bin),
            }
        }
    }
}

struct Splitter<'a> {
    bins: &'a Bins,
    shape: TreeShape,
    outputs: usize,
    columns: Vec<usize>,
    /// Where each of the node's rows is among its samples. The other rows' places are stale.
    places: Vec<usize>,
    found: Vec<usize>,
    /// The samples above the lowest bin, with their bins. In a sparse column they are few.
    raised: Vec<(u8, Sample)>,
    sorted: Vec<(u8, Sample)>,
}

/// The samples on one side of a split.
#[derive(Clone)]
struct Side {
    sums: Vec<f32>,
    /// Of `sums`.
    squares: f32,
    weight: f32,
}

impl Side {
    fn add(&mut self, sample: &Sample, sign: f32) {
        let (sum, change) = (&mut self.sums[sample.output as usize], sign * sample.target);
        self.squares += change * (2.0 * *sum + change);
        *sum += change;
        self.weight += sign * sample.weight;
    }
}

impl Splitter<'_> {
    /// As in scikit-learn, it looks at further columns until one of them varies.
    fn best(&mut self, samples: &[Sample], random: &mut impl Rng) -> Option<(usize, u8)> {
        let goal = |sample: &Sample| (sample.output, sample.target / sample.weight);
        if samples.iter().all(|sample| goal(sample) == goal(&samples[0])) {
            return None;
        }
        let empty = Side { sums: vec![0.0; self.outputs], squares: 0.0, weight: 0.0 };
        let mut all = empty.clone();
        samples.iter().for_each(|sample| all.add(sample, 1.0));
        samples.iter().enumerate().for_each(|(place, sample)| self.places[sample.row as usize] = place);
        let columns = self.columns.len();
        let wanted = match self.shape.features {
            ColumnsTried::Sqrt => columns.isqrt(),
            ColumnsTried::Log2 => columns.ilog2() as usize,
        };
        let (mut best, mut has_varied) = ((f32::MIN, None), false);
        for tried in 0..columns {
            if tried >= wanted && has_varied {
                break;
            }
            self.columns.swap(tried, random.random_range(tried..columns));
            self.sort(samples, self.columns[tried]);
            if self.sorted.is_empty() {
                continue;
            }
            let (mut low, mut high) = (all.clone(), empty.clone());
            let (sorted, least) = (&self.sorted, self.shape.min_leaf.max(1));
            for (place, (bin, sample)) in sorted.iter().enumerate().rev() {
                low.add(sample, -1.0);
                high.add(sample, 1.0);
                let (highs, below) = (sorted.len() - place, place.checked_sub(1).map_or(0, |below| sorted[below].0));
                if below < *bin && highs < samples.len() {
                    has_varied = true;
                    let purity = low.squares / low.weight + high.squares / high.weight;
                    if purity > best.0 && highs.min(samples.len() - highs) >= least {
                        best = (purity, Some((self.columns[tried], below.midpoint(bin - 1))));
                    }
                }
            }
        }
        best.1
    }

    fn sort(&mut self, samples: &[Sample], column: usize) {
        let (column, Self { places, found, raised, sorted, .. }) = (&self.bins.0[column], self);
        let binned = |sample: &Sample| (column.bins[sample.row as usize], *sample);
        raised.clear();
        if let Some(rows) = column.raised.as_ref().filter(|rows| rows.len() < samples.len() / 2) {
            let place = |&row: &u32| {
                Some(places[row as usize]).filter(|&place| samples.get(place).is_some_and(|sample| sample.row == row))
            };
            found.clear();
            found.extend(rows.iter().filter_map(place));
            found.sort_unstable();
            raised.extend(found.iter().map(|&place| binned(&samples[place])));
        } else {
            raised.extend(samples.iter().map(binned).filter(|(bin, _)| *bin > 0));
        }
        sorted.clone_from(raised);
        if raised.len() < BINS / 8 {
            return sorted.sort_by_key(|(bin, _)| *bin);
        }
        let mut starts = [0u32; BINS + 1];
        raised.iter().for_each(|(bin, _)| starts[usize::from(*bin) + 1] += 1);
        (0..BINS).for_each(|bin| starts[bin + 1] += starts[bin]);
        for entry in raised {
            let start = &mut starts[usize::from(entry.0)];
            sorted[*start as usize] = *entry;
            *start += 1;
        }
    }
}
