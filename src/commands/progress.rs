//! How far long work has got, on a terminal's stderr. Work that ends quickly shows nothing.

use std::io::{IsTerminal as _, Write as _};
use std::time::{Duration, Instant};

const QUIET_FOR: Duration = Duration::from_millis(500);
const REDRAW_AFTER: Duration = Duration::from_millis(100);
const CLEAR_LINE: &str = "\r\x1b[K";

pub struct Progress {
    doing: &'static str,
    draw_at: Option<Instant>,
    is_drawn: bool,
}

impl Progress {
    pub fn new(doing: &'static str) -> Self {
        let draw_at = std::io::stderr().is_terminal().then(|| Instant::now() + QUIET_FOR);
        Self { doing, draw_at, is_drawn: false }
    }

    /// The cursor stays at the start of the line, so that a note overwrites it.
    pub fn reach(&mut self, done: u64, total: u64) {
        if self.draw_at.is_some_and(|at| at <= Instant::now()) {
            let percent = (done.saturating_mul(100) / total.max(1)).min(100);
            let _ = write!(std::io::stderr(), "{CLEAR_LINE}{}: {percent}%\r", self.doing);
            (self.draw_at, self.is_drawn) = (Some(Instant::now() + REDRAW_AFTER), true);
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if self.is_drawn {
            let _ = write!(std::io::stderr(), "{CLEAR_LINE}");
        }
    }
}
