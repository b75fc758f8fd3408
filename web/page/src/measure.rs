//! User Timing measures, for benchmarks and the browser's profiler.

use std::cell::Cell;

/// Beyond this many a long visit would only be holding memory.
const MOST_KEPT: u32 = 10_000;

pub fn performance() -> web_sys::Performance {
    gloo::utils::window().performance().expect("every browser with WebAssembly has it")
}

pub async fn measured<T>(name: &str, work: impl Future<Output = T>) -> T {
    thread_local!(static COUNT: Cell<u32> = const { Cell::new(0) });
    let (performance, count) = (performance(), COUNT.replace(COUNT.get() + 1));
    if count % MOST_KEPT == MOST_KEPT - 1 {
        performance.clear_measures();
    }
    let start = format!("start-{count}");
    let marked = performance.mark(&start);
    let result = work.await;
    if marked.and_then(|()| performance.measure_with_start_mark(name, &start)).is_ok() {
        performance.clear_marks_with_mark_name(&start);
    }
    result
}
