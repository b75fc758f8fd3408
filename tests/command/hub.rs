//! Downloading an encoder, from a local stand-in for the Hugging Face hub.

use std::process::Command;

use crate::mock::{Mock, Reply, STALL, reply};
use crate::support::{Scratch, fails, reference, sha256, succeeds};

const COMMIT: &str = "0123456789abcdef0123456789abcdef01234567";
const WEIGHTS: &str = "model.safetensors";
const CACHE: &str = "home/hub/models--owner--model";

fn original(name: &str) -> Vec<u8> {
    std::fs::read(reference("tiny-xlm-roberta").join(name)).unwrap()
}

/// As the hub does, it describes a file by HEAD. Only the weights have a SHA-256.
fn start_hub() -> Mock {
    let hub = Mock::start();
    let described = |more: &str| [reply(&format!("200 OK\r\nX-Repo-Commit: {COMMIT}{more}"), "")];
    hub.answer("HEAD /owner/model/resolve/main/config.json", &described(""));
    for name in ["config.json", "tokenizer.json", WEIGHTS] {
        let checksum = format!("\r\nX-Linked-Etag: \"{}\"", sha256(&original(name)));
        let path = format!("/owner/model/resolve/{COMMIT}/{name}");
        hub.answer(&format!("HEAD {path}"), &described(if name == WEIGHTS { &checksum } else { "" }));
        send(&hub, name, &[reply("200 OK", original(name))]);
    }
    hub
}

fn send(hub: &Mock, name: &str, replies: &[Reply]) {
    hub.answer(&format!("GET /owner/model/resolve/{COMMIT}/{name}"), replies);
}

fn prepare(scratch: &Scratch, hub: &Mock, name: &str) -> Command {
    let mut command = scratch.command(&format!("train bills.jsonl --encoder owner/{name} --prepare --output job"));
    command.envs([("HF_ENDPOINT", hub.url.as_str()), ("HF_TOKEN", "secret"), ("HF_HUB_DOWNLOAD_TIMEOUT", "2")]);
    command.env("NO_PROXY", "*").env("HF_HOME", scratch.path("home"));
    command.env_remove("HF_HUB_CACHE").env_remove("HF_HUB_OFFLINE");
    command
}

fn cached(name: &str) -> String {
    format!("{CACHE}/snapshots/{COMMIT}/{name}")
}

#[test]
fn a_named_encoder_lands_in_the_standard_cache_and_then_works_offline() {
    let (scratch, hub) = (Scratch::for_training(20), start_hub());
    fails(prepare(&scratch, &hub, "model").env("HF_HUB_OFFLINE", "1"), "not in the cache");
    fails(&mut prepare(&scratch, &hub, "absent"), "no such model");
    assert!(succeeds(&mut prepare(&scratch, &hub, "model")).stderr.contains("Downloading model.safetensors"));
    assert_eq!(scratch.read(&format!("{CACHE}/refs/main")), COMMIT.as_bytes());
    assert_eq!(scratch.read(&cached(WEIGHTS)), original(WEIGHTS));
    assert!(hub.requests().iter().all(|request| request.contains("authorization: Bearer secret")));
    succeeds(prepare(&scratch, &hub, "model").env("HF_HUB_OFFLINE", "1"));
    assert!(hub.requests().is_empty());
}

#[test]
fn a_download_that_is_refused_cut_and_stalled_goes_on_from_where_it_was() {
    let (scratch, hub, weights) = (Scratch::for_training(20), start_hub(), original(WEIGHTS));
    let replies = [
        reply("429 Too Many Requests\r\nRateLimit: \"resolvers\";r=0;t=0", ""),
        reply(&format!("200 OK\r\nContent-Length: {}", weights.len()), &weights[..1000]),
        reply(&format!("206 Partial\r\nContent-Length: {}\r\n{STALL}", weights.len() - 1000), &weights[1000..3000]),
        reply("206 Partial", &weights[3000..]),
    ];
    send(&hub, WEIGHTS, &replies);
    let said = succeeds(&mut prepare(&scratch, &hub, "model")).stderr;
    assert!(said.contains("429 Too Many Requests; trying again in 0 s") && said.contains("timeout"), "{said}");
    assert_eq!(scratch.read(&cached(WEIGHTS)), weights);
    assert!(hub.requests().iter().any(|request| request.contains("range: bytes=3000-")));
}

#[test]
fn no_bad_download_enters_the_cache() {
    let (scratch, hub) = (Scratch::for_training(20), start_hub());
    let faults = [
        ("config.json", reply("200 OK\r\nContent-Type: text/html", "Sign in"), "a web page"),
        ("config.json", reply("200 OK", "\n<!DOCTYPE html><p>Sign in"), "a web page"),
        ("config.json", reply("403 Forbidden", ""), "needs HF_TOKEN"),
        (WEIGHTS, reply("200 OK", &original(WEIGHTS)[..1000]), "arrived damaged"),
        (WEIGHTS, reply("429 Too Many Requests\r\nRetry-After: 0", ""), "answered 429"),
    ];
    for (name, fault, cause) in faults {
        send(&hub, name, &[fault]);
        fails(&mut prepare(&scratch, &hub, "model"), cause);
        assert!(!scratch.path(&cached(name)).exists(), "{cause}");
        send(&hub, name, &[reply("200 OK", original(name))]);
    }
    succeeds(&mut prepare(&scratch, &hub, "model"));
}

#[test]
fn a_redirect_within_the_hub_keeps_the_token_and_the_checksum() {
    let (scratch, hub) = (Scratch::for_training(20), start_hub());
    let files = ["config.json", "tokenizer.json", WEIGHTS].map(|name| format!("{COMMIT}/{name}"));
    for file in files.into_iter().chain(["main/config.json".into()]) {
        let moved = [reply(&format!("307 Moved\r\nLocation: /owner/model/resolve/{file}"), "")];
        ["HEAD", "GET"].iter().for_each(|method| hub.answer(&format!("{method} /owner/old/resolve/{file}"), &moved));
    }
    send(&hub, WEIGHTS, &[reply("200 OK", "damaged"), reply("200 OK", original(WEIGHTS))]);
    fails(&mut prepare(&scratch, &hub, "old"), "arrived damaged");
    succeeds(&mut prepare(&scratch, &hub, "old"));
    assert!(hub.requests().iter().all(|request| request.contains("authorization: Bearer secret")));
}
