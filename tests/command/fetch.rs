//! `fetch`, against a server of our own.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};

use crate::chamber::{self, csv};
use crate::support::Scratch;

/// A status and headers, and a body. Without its own Content-Length it gets the true one.
type Reply = (&'static str, Vec<u8>);

#[derive(Default)]
struct State {
    /// By path. The last reply repeats.
    replies: HashMap<String, Vec<Reply>>,
    requests: Vec<String>,
}

pub struct Mock {
    url: String,
    state: Arc<Mutex<State>>,
}

impl Mock {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let mock = Self { url: format!("http://{}/arquivos", listener.local_addr().unwrap()), state: Arc::default() };
        let state = mock.state.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let request = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
                let mut state = state.lock().unwrap();
                let (head, body) = match state.replies.get_mut(request.split(' ').nth(1).unwrap()) {
                    Some(replies) if replies.len() > 1 => replies.remove(0),
                    Some(replies) => replies[0].clone(),
                    None => ("404 Not Found", b"<html>".into()),
                };
                state.requests.push(request);
                let length = if head.contains("Content-Length") {
                    String::new()
                } else {
                    format!("\r\nContent-Length: {}", body.len())
                };
                _ = stream.write_all(
                    &[format!("HTTP/1.1 {head}{length}\r\nConnection: close\r\n\r\n").as_bytes(), &body].concat(),
                );
            }
        });
        mock
    }

    pub fn serve(&self, set: &str, year: u16, replies: &[Reply]) {
        self.state.lock().unwrap().replies.insert(format!("/arquivos/{set}/csv/{set}-{year}.csv"), replies.into());
    }

    pub fn fetch(&self, options: &str) -> String {
        format!("fetch --output bills --base-url {} {options}", self.url)
    }

    fn requests(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().requests)
    }
}

const BILLS: &str = "bills/proposicoes-2020.csv";

#[test]
fn files_are_saved_once_and_absent_ones_reported() {
    let (scratch, mock, bills) = (Scratch::new(), Mock::start(), csv(&chamber::bills()));
    let latin: Vec<u8> =
        String::from_utf8(csv(&chamber::subjects())).unwrap().chars().skip(1).map(|c| c as u8).collect();
    mock.serve(
        "proposicoes",
        2020,
        &[
            ("200 OK\r\nETag: \"a\"\r\nRetry-After: 30", bills.clone()),
            ("304 Not Modified", vec![]),
            ("200 OK", bills.clone()),
        ],
    );
    mock.serve("proposicoesTemas", 2020, &[("200 OK\r\nContent-Type: text/csv; charset=utf-8", latin)]);
    let said = scratch.run(&mock.fetch("--years 2020")).stderr;
    assert!(
        said.contains("proposicoesAutores-2020.csv: the Chamber does not have it") && said.contains("2 saved"),
        "{said}"
    );
    assert_eq!(scratch.read(BILLS), bills);
    assert_eq!(scratch.run("classify bills").rows()[0]["temas"][0], "Saúde");

    mock.requests();
    assert!(scratch.run(&mock.fetch("--years 2020")).stderr.contains("0 saved, 2 unchanged"));
    assert!(mock.requests()[0].contains("if-none-match: \"a\""));
    scratch.write(BILLS, "damaged here");
    scratch.run(&mock.fetch("--years 2020"));
    assert!(scratch.read(BILLS) == bills && !mock.requests()[0].contains("if-none-match"));
}

#[test]
fn by_default_it_asks_for_every_year_up_to_this_one() {
    let (scratch, mock) = (Scratch::new(), Mock::start());
    scratch.fails(mock.fetch("").trim_end(), "the server has none of the files");
    let this_year = jiff::tz::Offset::constant(-3).to_datetime(jiff::Timestamp::now()).year();
    let requests = mock.requests();
    assert!(
        requests[0].contains("proposicoes-1934.csv") && requests.last().unwrap().contains(&format!("-{this_year}.csv"))
    );
}

#[test]
fn no_bad_download_replaces_a_good_file() {
    let (scratch, mock, bills) = (Scratch::new(), Mock::start(), csv(&chamber::bills()));
    mock.serve("proposicoes", 2020, &[("200 OK", bills.clone())]);
    scratch.run(&mock.fetch("--years 2020"));
    let mut faults: Vec<(Reply, &str)> = vec![
        (("200 OK", b"<!doctype html><p>Erro".into()), "a web page"),
        (("200 OK", b"Service Unavailable".into()), "not the Chamber's table"),
        (("200 OK", csv(&chamber::subjects())), "not a table of proposicoes"),
        (("200 OK\r\nContent-Length: 99999", bills.clone()), "broke off"),
        (("200 OK", vec![]), "an empty file"),
        (("504 Gateway Timeout", b"<html>".into()), "504"),
        (("401 Unauthorized", vec![]), "401"),
    ];
    // Every cut within the last row, and one just before it.
    let last_row = csv(&chamber::bills()[..4].into()).len();
    faults.extend((last_row..bills.len() - 1).map(|length| (("200 OK", bills[..length].into()), "cut short")));
    for (reply, cause) in faults {
        mock.serve("proposicoes", 2020, &[reply]);
        scratch.fails(&mock.fetch("--years 2020 --retries 0"), cause);
        assert_eq!(scratch.read(BILLS), bills, "{cause}");
    }
    mock.serve("proposicoes", 2020, &[("200 OK", bills[..last_row].into())]);
    scratch.run(&mock.fetch("--years 2020 --allow-loss"));
    assert_eq!(scratch.read(BILLS).len(), last_row);
}

#[test]
fn it_waits_as_told_only_when_told_in_earnest() {
    let (scratch, mock) = (Scratch::new(), Mock::start());
    let replies = [
        ("500 Error\r\nRetry-After: 30", vec![]),
        ("429 Slow Down\r\nRetry-After: 0", vec![]),
        ("200 OK", csv(&chamber::bills())),
    ];
    mock.serve("proposicoes", 2020, &replies);
    let said = scratch.run(&mock.fetch("--years 2020")).stderr;
    assert!(said.contains("again in 1 s") && said.contains("again in 0 s") && said.contains("saved, 4 rows"), "{said}");
}
