//! `site` and `serve`. The page itself is tested in tests/browser.

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Stdio;

use crate::support::Scratch;

fn names(scratch: &Scratch, folder: &str) -> BTreeSet<String> {
    scratch.path(folder).read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
#[cfg_attr(not(feature = "page"), ignore = "needs the page")]
fn a_rebuild_replaces_our_files_and_no_others() {
    let scratch = Scratch::for_training(20);
    scratch.run("train bills.jsonl --recipe tiny.toml --device cpu --output model");
    scratch.run("site --output public");
    let first = names(&scratch, "public");
    assert!(first.iter().all(|name| scratch.read(&format!("public/{name}")).len() < 25 << 20), "a static host's limit");
    scratch.write("public/CNAME", "example.org");
    scratch.run("site --output public --model model");
    let second = names(&scratch, "public");
    let gone: Vec<_> = first.difference(&second).collect();
    assert!(gone.len() == 1 && gone[0].starts_with("model-") && second.len() == first.len() + 1);

    scratch.write("mine/index.html", "precious");
    scratch.fails("site --output mine", "holds other files");
    assert_eq!(scratch.read("mine/index.html"), b"precious");
}

#[test]
#[cfg_attr(not(feature = "page"), ignore = "needs the page")]
fn serve_gives_the_site_and_nothing_beside_it() {
    let scratch = Scratch::new();
    scratch.write("secret.txt", "secret");
    scratch.run("site --output public");
    let mut child = scratch.command("serve public --port 0").stdout(Stdio::piped()).spawn().unwrap();
    let announcement = BufReader::new(child.stdout.take().unwrap()).lines().next().unwrap().unwrap();
    let address = announcement.split('/').nth(2).unwrap();
    let get = |path: &str| {
        let (mut stream, mut response) = (TcpStream::connect(address).unwrap(), Vec::new());
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").and_then(|()| stream.read_to_end(&mut response)).unwrap();
        String::from_utf8_lossy(&response).into_owned()
    };
    let wasm = names(&scratch, "public").into_iter().find(|name| name.ends_with(".wasm")).unwrap();
    let [index, wasm, outside] = ["/?engine=cpu", &format!("/{wasm}"), "/../secret.txt"].map(get);
    child.kill().unwrap();
    child.wait().unwrap();
    assert!(address.starts_with("127.0.0.1:") && index.contains("<title>Temário</title>") && !index.contains("{{"));
    assert!(wasm.contains("application/wasm") && outside.contains(" 404 "));
}
