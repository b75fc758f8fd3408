//! A checkpoint's tensors, from `model.safetensors` or `pytorch_model.bin`.

use std::collections::HashMap;
use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use half::{bf16, f16};
use pytorch_reader::{DType, PytorchReader};
use safetensors::Dtype;
use safetensors::tensor::Metadata;

use super::Source;

/// Bytes are read only when asked for, as most of a checkpoint may go unused.
struct Stored {
    shape: Vec<usize>,
    dtype: Option<Dtype>,
    read: Box<dyn Fn() -> std::io::Result<Vec<u8>>>,
}

pub struct Tensors(HashMap<String, Stored>);

impl Tensors {
    pub(super) fn load(source: &Source) -> Result<Self> {
        let found = source.find(&["model.safetensors", "pytorch_model.bin"])?;
        let (name, path) = found.context("it has neither model.safetensors nor pytorch_model.bin")?;
        let stored = if name.ends_with(".bin") { pickled(&path) } else { safetensors(&path) };
        let stored = stored.with_context(|| format!("cannot read its {name}"))?;
        Ok(Self(stored.into_iter().map(|(name, tensor)| (plain_name(&name), tensor)).collect()))
    }

    pub fn whole(&self, name: &str, size: usize) -> Result<Vec<f32>> {
        let tensor = self.get(name)?;
        ensure!(
            tensor.shape.iter().product::<usize>() == size,
            "the tensor {name} has shape {:?}, against config.json",
            tensor.shape
        );
        self.rows(name, size, 0..1)
    }

    pub fn rows(&self, name: &str, columns: usize, rows: impl Iterator<Item = usize>) -> Result<Vec<f32>> {
        let tensor = self.get(name)?;
        let (size, decode): (usize, fn(&[u8]) -> f32) = match tensor.dtype {
            Some(Dtype::F32) => (4, bytemuck::pod_read_unaligned),
            Some(Dtype::F16) => (2, |bytes| bytemuck::pod_read_unaligned::<f16>(bytes).into()),
            Some(Dtype::BF16) => (2, |bytes| bytemuck::pod_read_unaligned::<bf16>(bytes).into()),
            _ => bail!("the tensor {name} is not of f32, f16 or bf16"),
        };
        let bytes = (tensor.read)().with_context(|| format!("cannot read the tensor {name}"))?;
        let mut values = Vec::new();
        for row in rows {
            let row = bytes.chunks_exact(columns * size).nth(row);
            let row = row.with_context(|| {
                format!("the tensor {name} of shape {:?} is too small for the tokenizer or config.json", tensor.shape)
            })?;
            values.extend(row.chunks_exact(size).map(decode));
        }
        Ok(values)
    }

    pub fn has_any(&self, prefix: &str) -> bool {
        self.0.keys().any(|name| name.starts_with(prefix))
    }

    fn get(&self, name: &str) -> Result<&Stored> {
        self.0.get(name).with_context(|| format!("the encoder has no tensor {name}"))
    }
}

/// Drops the prefix that a task's head adds, and gives TensorFlow's and RoBERTa's tensors BERT's names.
fn plain_name(name: &str) -> String {
    let name = name.strip_prefix("bert.").or(name.strip_prefix("roberta.")).unwrap_or(name);
    let renames = [
        ("LayerNorm.gamma", "LayerNorm.weight"),
        ("LayerNorm.beta", "LayerNorm.bias"),
        ("lm_head.dense", "cls.predictions.transform.dense"),
        ("lm_head.layer_norm", "cls.predictions.transform.LayerNorm"),
        ("lm_head.bias", "cls.predictions.bias"),
    ];
    renames.into_iter().fold(name.to_owned(), |name, (old, new)| name.replace(old, new))
}

fn safetensors(path: &Path) -> Result<Vec<(String, Stored)>> {
    let mut file = File::open(path)?;
    let mut length = [0; 8];
    file.read_exact(&mut length)?;
    let header_bytes = u64::from_le_bytes(length);
    let metadata: Metadata = serde_json::from_reader(std::io::BufReader::new((&file).take(header_bytes)))?;
    let start = header_bytes.saturating_add(8);
    ensure!(file.metadata()?.len() == start.saturating_add(metadata.data_len() as u64), "it is truncated or corrupt");
    let stored = metadata.tensors().into_iter().map(|(name, info)| {
        let (path, (from, to)) = (path.to_owned(), info.data_offsets);
        let read = move || {
            let (mut file, mut bytes) = (File::open(&path)?, vec![0; to - from]);
            file.seek(SeekFrom::Start(start + from as u64))?;
            file.read_exact(&mut bytes).map(|()| bytes)
        };
        (name, Stored { shape: info.shape.clone(), dtype: Some(info.dtype), read: Box::new(read) })
    });
    Ok(stored.collect())
}

/// The reader parses the pickle as data and runs none of it.
fn pickled(path: &Path) -> Result<Vec<(String, Stored)>> {
    let stored = PytorchReader::new(path)?.into_tensors().into_iter().map(|(name, tensor)| {
        let dtype = match tensor.dtype() {
            DType::F32 => Some(Dtype::F32),
            DType::F16 => Some(Dtype::F16),
            DType::BF16 => Some(Dtype::BF16),
            _ => None,
        };
        (name, Stored { shape: tensor.shape().to_vec(), dtype, read: Box::new(move || tensor.read()) })
    });
    Ok(stored.collect())
}
