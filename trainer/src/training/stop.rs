//! Ctrl-C. It asks the training loop to save and stop; anywhere else, or a second time, it stops at once.

use std::fmt;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};

static CAN_SAVE: AtomicBool = AtomicBool::new(false);

/// While this lives, the first Ctrl-C or termination only sets `is_asked`.
pub struct Stop(());

impl Stop {
    pub fn listen() -> Self {
        static HANDLER: Once = Once::new();
        HANDLER.call_once(|| {
            let handler = || {
                if !CAN_SAVE.swap(false, Ordering::Relaxed) {
                    eprintln!("Stopped. Run the same command to resume.");
                    std::process::exit(130);
                }
            };
            ctrlc::set_handler(handler).expect("no other handler is set");
        });
        CAN_SAVE.store(true, Ordering::Relaxed);
        Self(())
    }

    pub fn is_asked(&self) -> bool {
        !CAN_SAVE.load(Ordering::Relaxed)
    }
}

impl Drop for Stop {
    fn drop(&mut self) {
        CAN_SAVE.store(false, Ordering::Relaxed);
    }
}

#[derive(Debug)]
pub struct Interrupted {
    pub(super) steps: usize,
}

impl fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "Stopped and saved after step {}. Run the same command to resume.", self.steps)
    }
}

impl std::error::Error for Interrupted {}
