//! Posting the batches of one export while a person waits, and telling them how it went.

use std::time::Duration;

use serde::Serialize;

use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Exit, Ui};
use crate::core::util::text::count;
use crate::export::{Accepted, Backoff, Body, Failure, Poster};

pub struct Delivery {
    poster: Poster,
    /// How long one batch may wait to be tried again, in all.
    patience: Duration,
    /// What is being counted.
    noun: &'static str,
    totals: Totals,
    last_remark: String,
}

#[derive(Serialize)]
struct Totals {
    endpoint: String,
    accepted: u64,
    rejected: u64,
}

impl Delivery {
    pub fn new(poster: Poster, patience: Duration, noun: &'static str) -> Self {
        let totals = Totals { endpoint: poster.endpoint().to_string(), accepted: 0, rejected: 0 };
        Self { poster, patience, noun, totals, last_remark: String::new() }
    }

    pub fn send(&mut self, ui: &mut Ui, body: Body) -> Result<(), CommandError> {
        let Accepted { rejected, remark } = self.post(ui, body).map_err(|failure| {
            let Totals { endpoint, accepted, .. } = &self.totals;
            let so_far = count(*accepted, self.noun);
            CommandError::failed(format_args!("cannot export to {endpoint}: {failure}"))
                .hint(format_args!("it has taken {so_far}; the log is unchanged, so this can be run again"))
        })?;
        let size = match body {
            Body::Traces(request) => request.spans(),
            Body::Lines(lines) => lines.lines().count(),
        } as u64;
        self.totals.rejected += rejected.min(size);
        self.totals.accepted += size.saturating_sub(rejected);
        if !remark.is_empty() && remark != self.last_remark {
            ui.warn(format_args!("{} says: {remark}", self.totals.endpoint));
            self.last_remark = remark;
        }
        Ok(())
    }

    fn post(&self, ui: &mut Ui, body: Body) -> Result<Accepted, Failure> {
        let (mut backoff, mut waited) = (Backoff::default(), Duration::ZERO);
        loop {
            let outcome = self.poster.post(body);
            let Err(Failure::Transient { cause, retry_after }) = &outcome else { return outcome };
            let delay = backoff.next(*retry_after);
            waited += delay;
            if waited > self.patience {
                return outcome;
            }
            ui.note(format_args!(
                "{}: {cause}; trying again in {:.1}s",
                self.totals.endpoint,
                delay.as_secs_f32()
            ));
            std::thread::sleep(delay);
        }
    }

    /// Fails if anything was rejected.
    pub fn finish(self, ui: &mut Ui, json: bool) -> Result<(), CommandError> {
        ui.show(JsonFlag { json }, &self.totals, |ui, Totals { endpoint, accepted, rejected }| {
            let lost = if *rejected > 0 { format!("; it rejected {rejected} more") } else { String::new() };
            ui.line(format_args!("Sent {} to {endpoint}{lost}.", count(*accepted, self.noun)))
        })?;
        if self.totals.rejected > 0 { Err(CommandError::quiet(Exit::Failed)) } else { Ok(()) }
    }
}
