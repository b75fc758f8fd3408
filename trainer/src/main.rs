use std::io::ErrorKind;
use std::process::ExitCode;

use anstream::eprintln;
use clap::Parser;
use temario::commands::Cli;
use temario::training::Interrupted;

/// Training frees and takes many large buffers a step, which the system allocator would hand
/// back to the kernel and fault in again each time.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    // By default mimalloc too hands memory back, after a second.
    // SAFETY: no other thread is running yet.
    unsafe { libmimalloc_sys::mi_option_set(libmimalloc_sys::mi_option_purge_delay, -1) };
    let Err(error) = Cli::parse().run() else { return ExitCode::SUCCESS };
    if error.downcast_ref::<std::io::Error>().is_some_and(|error| error.kind() == ErrorKind::BrokenPipe) {
        return ExitCode::SUCCESS;
    }
    if let Some(interrupted) = error.downcast_ref::<Interrupted>() {
        eprintln!("{interrupted}");
        return ExitCode::from(130);
    }
    eprintln!("error: {error:#}");
    ExitCode::FAILURE
}
