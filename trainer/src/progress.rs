//! Progress on standard error: a bar in a terminal, an occasional line in a log.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use indicatif::{HumanDuration, ProgressBar, ProgressFinish, ProgressStyle};

const LOG_INTERVAL: Duration = Duration::from_secs(30);

#[derive(Clone)]
pub struct Progress {
    bar: ProgressBar,
    last_logged: Arc<Mutex<Instant>>,
}

impl Progress {
    /// Work of `total` units, of which `done` were finished before this run.
    pub fn resumed(label: &str, total: u64, done: u64) -> Self {
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {percent:>3}%  {eta} left  {msg}");
        let bar = ProgressBar::new(total).with_style(style.expect("the template is valid"));
        let bar = bar.with_prefix(label.to_owned()).with_position(done).with_finish(ProgressFinish::AndClear);
        bar.reset_eta();
        Self { bar, last_logged: Arc::new(Mutex::new(Instant::now())) }
    }

    pub fn new(label: &str, total: u64) -> Self {
        Self::resumed(label, total, 0)
    }

    pub fn advance(&self, units: u64) {
        let bar = &self.bar;
        bar.inc(units);
        let mut last_logged = self.last_logged.lock().expect("no holder panics");
        if bar.is_hidden() && last_logged.elapsed() >= LOG_INTERVAL {
            *last_logged = Instant::now();
            if let Some(percent) = (100 * bar.position()).checked_div(bar.length().unwrap_or(0)) {
                eprintln!("{} {percent}%, {} left  {}", bar.prefix(), HumanDuration(bar.eta()), bar.message());
            }
        }
    }

    pub fn set_detail(&self, detail: String) {
        self.bar.set_message(detail);
    }

    /// Runs `work`, which may print, with the bar out of its way.
    pub fn suspend<T>(&self, work: impl FnOnce() -> T) -> T {
        self.bar.suspend(work)
    }

    /// Advances by each byte read from `reader`.
    pub fn reading<R>(&self, reader: R) -> ProgressReader<R> {
        ProgressReader { reader, progress: self.clone() }
    }
}

pub struct ProgressReader<R> {
    reader: R,
    progress: Progress,
}

impl<R: std::io::Read> std::io::Read for ProgressReader<R> {
    fn read(&mut self, buffer: &mut [u8]) -> std::io::Result<usize> {
        self.reader.read(buffer).inspect(|&count| self.progress.advance(count as u64))
    }
}
