//! That long work is going on, and how far it has got, on a terminal's stderr. Work that ends quickly
//! shows nothing.

use std::fmt::Display;
use std::io::{IsTerminal as _, Write as _, stderr};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use crate::core::util::text;

const QUIET_FOR: Duration = Duration::from_millis(500);
const REDRAW_AFTER: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

static IS_DRAWN: AtomicBool = AtomicBool::new(false);

/// Work whose total is known.
pub struct Progress {
    doing: &'static str,
    draw_at: Option<Instant>,
}

impl Progress {
    pub fn new(doing: &'static str) -> Self {
        Self { doing, draw_at: stderr().is_terminal().then(|| Instant::now() + QUIET_FOR) }
    }

    pub fn reach(&mut self, done: u64, total: u64) {
        if self.draw_at.is_some_and(|at| at <= Instant::now()) {
            draw(self.doing, format_args!("{}%", (done.saturating_mul(100) / total.max(1)).min(100)));
            self.draw_at = Some(Instant::now() + REDRAW_AFTER);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        clear();
    }
}

/// Counts the seconds while `work` runs, which must not ask anything or print to stdout.
pub fn during<T>(doing: &str, work: impl FnOnce() -> T) -> T {
    if !stderr().is_terminal() {
        return work();
    }
    let started = Instant::now();
    std::thread::scope(|scope| {
        let (_working, ended) = mpsc::channel::<()>();
        // With no thread to spare, the work is only silent.
        let _ = std::thread::Builder::new().spawn_scoped(scope, move || {
            while ended.recv_timeout(QUIET_FOR) == Err(RecvTimeoutError::Timeout) {
                draw(doing, text::duration(started.elapsed()));
            }
            clear();
        });
        work()
    })
}

/// Takes the line away, so that something else can be written there.
pub fn clear() {
    if IS_DRAWN.swap(false, Ordering::Relaxed) {
        let _ = write!(stderr(), "{CLEAR_LINE}");
    }
}

fn draw(doing: &str, extent: impl Display) {
    let _ = write!(stderr(), "{CLEAR_LINE}{doing}: {extent}\r");
    IS_DRAWN.store(true, Ordering::Relaxed);
}
