//! Downloads from the Hugging Face hub into the cache its own clients use.

use std::env;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, bail, ensure};
use ureq::http::Response;
use ureq::{Agent, Body};

use super::first_in;
use crate::files::{self, AtomicFile};
use crate::http;
use crate::progress::Progress;

pub struct Repository {
    name: String,
    /// Its folder in the cache.
    folder: PathBuf,
    token: Option<String>,
    agent: Agent,
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_offline() -> bool {
    variable("HF_HUB_OFFLINE").is_some_and(|value| ["1", "on", "yes", "true"].contains(&value.to_lowercase().as_str()))
}

impl Repository {
    pub fn new(name: &str) -> Result<Self> {
        let is_word = |part: &str| {
            !part.is_empty()
                && !part.starts_with('.')
                && part.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
        };
        let is_name = name.split('/').count() <= 2 && name.split('/').all(is_word);
        ensure!(is_name, "the encoder {name} is neither a folder nor a Hugging Face name such as owner/model");

        let home = variable("HF_HOME").map(PathBuf::from).or_else(|| Some(files::user_cache()?.join("huggingface")));
        let home = home.context("there is no home folder to cache the encoder in; set HF_HOME")?;
        let cache = variable("HF_HUB_CACHE").map_or_else(|| home.join("hub"), PathBuf::from);
        let token = variable("HF_TOKEN").or_else(|| fs::read_to_string(home.join("token")).ok());
        let folder = cache.join(format!("models--{}", name.replace('/', "--")));
        Ok(Self { name: name.into(), folder, token, agent: http::agent() })
    }

    /// The first of `names` in the cache, else the first the hub has. A cached revision is kept,
    /// so a resumed run meets the same encoder.
    pub fn find<'a>(&self, names: &[&'a str]) -> Result<Option<(&'a str, PathBuf)>> {
        let cached_commit =
            fs::read_to_string(self.folder.join("refs/main")).ok().map(|commit| commit.trim().to_owned());
        let cached = cached_commit.as_ref().and_then(|commit| first_in(&self.snapshot(commit), names));
        if cached.is_some() || (is_offline() && cached_commit.is_some()) {
            return Ok(cached);
        }
        ensure!(!is_offline(), "it is not in the cache, and HF_HUB_OFFLINE is set");
        let commit = cached_commit.map_or_else(|| self.current_commit(), Ok)?;
        for &name in names {
            if let Some(path) = self.download(&commit, name).with_context(|| format!("cannot download {name}"))? {
                return Ok(Some((name, path)));
            }
        }
        Ok(None)
    }

    fn snapshot(&self, commit: &str) -> PathBuf {
        self.folder.join("snapshots").join(commit)
    }

    fn request(&self, method: &str, revision: &str, file: &str, redirects: u32) -> Result<Response<Body>> {
        let endpoint = variable("HF_ENDPOINT").unwrap_or_else(|| "https://huggingface.co".into());
        let url = format!("{}/{}/resolve/{revision}/{file}", endpoint.trim_end_matches('/'), self.name);
        let mut request = ureq::http::Request::builder().method(method).uri(&url);
        if let Some(token) = &self.token {
            request = request.header("Authorization", format!("Bearer {}", token.trim()));
        }
        let request = self.agent.configure_request(request.body(())?).max_redirects(redirects).build();
        self.agent.run(request).with_context(|| format!("cannot reach {url}"))
    }

    fn current_commit(&self) -> Result<String> {
        let response = self.request("HEAD", "main", "config.json", 10)?;
        match response.status().as_u16() {
            200 => {}
            401 | 403 | 404 => bail!("there is no such folder, and the hub has no such model (or it needs HF_TOKEN)"),
            _ => bail!("the hub answered {}", response.status()),
        }
        let commit = hexadecimal_header(&response, "x-repo-commit", 40).context("the hub's answer names no commit")?;
        AtomicFile::create(&self.folder.join("refs/main"))?.commit_bytes(commit.as_bytes())?;
        Ok(commit)
    }

    fn download(&self, commit: &str, name: &str) -> Result<Option<PathBuf>> {
        // A large file's SHA-256 comes with the hub's own answer, before the redirect to storage.
        let description = self.request("HEAD", commit, name, 0)?;
        if description.status() == 404 {
            return Ok(None);
        }
        let checksum = hexadecimal_header(&description, "x-linked-etag", 64);
        let response = self.request("GET", commit, name, 10)?;
        if response.status() == 404 {
            return Ok(None);
        }
        ensure!(response.status() == 200, "the hub answered {}", response.status());
        let body = response.into_body();
        ensure!(body.mime_type() != Some("text/html"), "the hub answered with a web page");

        eprintln!("Downloading {name} of {}", self.name);
        let path = self.snapshot(commit).join(name);
        let file = AtomicFile::create(&path)?;
        let mut bytes = Vec::new();
        let progress = Progress::new("Downloading", body.content_length().unwrap_or(0));
        std::io::copy(&mut progress.reading(body.into_reader()), &mut bytes)?;
        let is_whole = checksum.is_none_or(|checksum| checksum == files::sha256(&bytes));
        ensure!(is_whole, "it arrived damaged: its checksum is not the hub's");
        file.commit_bytes(&bytes)?;
        Ok(Some(path))
    }
}

fn hexadecimal_header(response: &Response<Body>, name: &str, digits: usize) -> Option<String> {
    let value = response.headers().get(name)?.to_str().ok()?.trim_matches('"');
    (value.len() == digits && value.bytes().all(|digit| digit.is_ascii_hexdigit())).then(|| value.to_owned())
}
