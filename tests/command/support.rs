//! Running the command in a scratch folder, on invented bills.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

pub fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

pub fn reference(name: &str) -> PathBuf {
    repository("tests/reference").join(name)
}

pub fn reference_json(name: &str) -> Value {
    serde_json::from_slice(&fs::read(reference(name)).unwrap()).unwrap()
}

pub fn parse<T: serde::de::DeserializeOwned>(value: &Value) -> T {
    T::deserialize(value).unwrap()
}

pub struct Run {
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn rows(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}

pub struct Scratch(tempfile::TempDir);

impl Scratch {
    pub fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `bills.jsonl`, and a `tiny.toml` that trains on it in about a second.
    pub fn for_training(bills: usize) -> Self {
        let scratch = Self::new();
        scratch.write("bills.jsonl", lines(&invented_bills(bills, 1)));
        let encoder = json!(reference("tiny-bert"));
        scratch.write(
            "tiny.toml",
            format!("[encoder]\nname = {encoder}\n[training]\nbatch_size = 8\nlearning_rate = 3e-3\n"),
        );
        scratch
    }

    /// Writes `name`, a recipe that extends `tiny.toml` with these settings.
    pub fn recipe(&self, name: &str, settings: &str) {
        self.write(name, format!("extends = \"tiny.toml\"\n{settings}"));
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// `arguments` are split at spaces.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_temario"));
        command.args(arguments.split(' ')).current_dir(self.0.path()).stdin(Stdio::null());
        command
    }

    #[track_caller]
    pub fn run(&self, arguments: &str) -> Run {
        succeeds(&mut self.command(arguments))
    }

    #[track_caller]
    pub fn fails(&self, arguments: &str, cause: &str) {
        fails(&mut self.command(arguments), cause);
    }
}

#[track_caller]
fn finish(command: &mut Command, code: i32) -> Run {
    let output = command.output().unwrap();
    let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    assert_eq!(output.status.code(), Some(code), "{:?}: {stderr}", command.get_args());
    Run { stdout, stderr }
}

#[track_caller]
pub fn succeeds(command: &mut Command) -> Run {
    finish(command, 0)
}

#[track_caller]
pub fn fails(command: &mut Command, cause: &str) -> String {
    let Run { stderr, .. } = finish(command, 1);
    assert!(stderr.contains(cause), "expected \"{cause}\" in: {stderr}");
    stderr
}

pub fn lines(rows: &[Value]) -> String {
    rows.iter().map(|row| format!("{row}\n")).collect()
}

/// Bills of one or two subjects, each given away by a word of the tiny encoders' vocabulary.
pub fn invented_bills(count: usize, seed: u64) -> Vec<Value> {
    let subjects = [
        ("Educação", ["escola", "aluno"]),
        ("Saúde", ["vacina", "hospital"]),
        ("Finanças, Tributos", ["imposto", "renda"]),
    ];
    let mut random = ChaCha8Rng::seed_from_u64(seed);
    let bill = |id| {
        let how_many = random.random_range(1..=2);
        let (names, words): (Vec<_>, Vec<_>) = subjects.sample(&mut random, how_many).copied().unzip();
        let words: Vec<&str> = words.iter().map(|words| *words.choose(&mut random).unwrap()).collect();
        let summary =
            format!("{} lei {id} sobre {}.", ["Cria", "Altera"].choose(&mut random).unwrap(), words.join(", "));
        json!({"id": id, "siglaTipo": "PL", "ano": random.random_range(1990..2024), "ementa": summary, "temas": names})
    };
    (0..count).map(bill).collect()
}

/// The largest difference between two outputs' probabilities.
pub fn probability_gap(a: &[Value], b: &[Value]) -> f64 {
    assert!(a.len() == b.len() && !a.is_empty());
    let gaps = a.iter().zip(b).flat_map(|(a, b)| {
        let subjects = a["probabilidades"].as_object().unwrap().iter();
        subjects.map(|(name, probability)| {
            (probability.as_f64().unwrap() - b["probabilidades"][name].as_f64().unwrap()).abs()
        })
    });
    gaps.reduce(f64::max).unwrap()
}

/// In hexadecimal, and not through the command's own function, which it checks.
pub fn sha256(bytes: &[u8]) -> String {
    <sha2::Sha256 as sha2::Digest>::digest(bytes).iter().map(|byte| format!("{byte:02x}")).collect()
}
