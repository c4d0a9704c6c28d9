//! A running task, on stderr: a line for each step and each call of a worker, and on a terminal a
//! clock for the step under way.

use std::io::{self, IsTerminal as _, Write as _};
use std::time::Duration;

use crate::core::log::task::Step;
use crate::core::log::{Content, Event};
use crate::core::model::{Effect, Finding};
use crate::core::util::text::{clip, duration, one_line};
use crate::work::Progress;

/// How often a log file is told that a step is still running.
const HEARTBEAT: Duration = Duration::from_secs(30);
const ERASE: &str = "\r\x1b[2K";

pub struct Meter {
    is_terminal: bool,
    /// How long the step had run when that was last shown.
    shown: Duration,
}

impl Meter {
    pub fn new() -> Self {
        let is_capable = std::env::var_os("TERM").is_some_and(|term| term != "dumb");
        Self { is_terminal: is_capable && io::stderr().is_terminal(), shown: Duration::ZERO }
    }

    pub fn show(&mut self, progress: Progress) {
        let erase = if self.is_terminal { ERASE } else { "" };
        let text = match progress {
            Progress::Recorded(record) => {
                if matches!(record.event, Event::Task(_)) {
                    self.shown = Duration::ZERO;
                }
                let line = line(&record.event).map(|line| format!("  {}\n", clip(&one_line(&line), 240)));
                format!("{erase}{}", line.unwrap_or_default())
            }
            Progress::Waiting { on, so_far } => {
                let pause = if self.is_terminal { Duration::from_secs(1) } else { HEARTBEAT };
                if so_far < self.shown + pause {
                    return;
                }
                self.shown = so_far;
                format!(
                    "{erase}    {on} running for {}{}",
                    duration(so_far),
                    if self.is_terminal { "" } else { "\n" }
                )
            }
        };
        // The task goes on whether or not anyone is watching.
        let _ = io::stderr().write_all(text.as_bytes());
    }
}

fn line(event: &Event) -> Option<String> {
    match event {
        // The command's own error says these.
        Event::Task(step) if matches!(**step, Step::Ended(_) | Step::Interrupted { .. }) => None,
        Event::Task(step) => Some(step.to_string()),
        Event::Decided(call) if call.tool.is_task_step() || call.tool.is_task_gate() || call.is_routine() => {
            None
        }
        Event::Decided(call) => Some(match (call.verdict, &call.arguments) {
            (Effect::Allow, Content::Inline(json)) => {
                format!("  {} {}", call.tool.bare(), clip(json.raw(), 100))
            }
            (Effect::Allow, Content::Stored { .. }) => format!("  {}", call.tool.bare()),
            (verdict, _) => {
                format!("  {verdict} {}: {}", call.tool.bare(), Finding::reasons(&call.findings, verdict))
            }
        }),
        Event::Requested(asked) if !asked.call.tool.is_task_gate() => {
            Some(format!("  `lodestar approve show {}` has the held call", asked.request))
        }
        _ => None,
    }
}
