//! Drawing calibration samples from logs, and reading back the latest result.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};

use crate::core::home::Home;
use crate::core::log::event::{Calibrated, Window};
use crate::core::log::{self, Event, Fold, Log, LogError, Place, Reader, Record};
use crate::core::model::belief::Quality;
use crate::core::model::calibration::{Samples, Stated};
use crate::core::model::{ActionId, ActorId, Effect, SessionId, Status, Time, ToolName};

/// Sets what was believed when each call was made against how it ended. Of each session, only as
/// many records are read as its number says, so a logged result can be worked out again.
pub fn calibrate(sessions: &[(Place, u64)]) -> Result<Calibrated, LogError> {
    let (mut samples, mut windows) = (Samples::default(), Vec::new());
    for (place, limit) in sessions {
        let (mut reader, mut calls) = (Reader::open(place)?, Calls::default());
        while reader.tip().records < *limit
            && let Some(record) = reader.read()?
        {
            calls.apply(record.event, &mut samples);
        }
        windows.push(Window { session: place.session.clone(), records: reader.tip().records });
    }
    Ok(Calibrated { windows, calibration: samples.calibration() })
}

#[derive(Default)]
struct Calls {
    open: HashMap<ActionId, Vec<Stated>>,
    /// The tools that are believed to work, having been seen to.
    working: HashSet<ToolName>,
}

impl Calls {
    fn apply(&mut self, event: Event, samples: &mut Samples) {
        match event {
            Event::Decided(decided) if decided.verdict != Effect::Deny => {
                let works = || Stated {
                    class: format!("tool:{}", decided.tool),
                    confidence: Quality::ToolResult.weight(),
                };
                let stated = decided.stated.unwrap_or_else(|| {
                    self.working.contains(&decided.tool).then(works).into_iter().collect()
                });
                self.open.insert(decided.action, stated);
            }
            Event::Completed(completed) => {
                let stated = self.open.remove(&completed.action).unwrap_or_default();
                let succeeded = match completed.status {
                    Status::Success => true,
                    Status::Failure => false,
                    Status::Unknown | Status::Ended => return,
                };
                stated.into_iter().for_each(|stated| samples.add(stated, succeeded));
                self.working.extend(succeeded.then_some(completed.tool));
            }
            _ => {}
        }
    }
}

/// The classes that the project's calibrations have found overconfident, and not since cleared.
pub fn overconfident(session: &Place) -> Result<Vec<String>, LogError> {
    let place = Place { session: SessionId::of_memory(), ..session.clone() };
    Ok(if place.records().exists() { log::fold::<Flags>(&place)?.0 } else { Vec::new() })
}

#[derive(Default, Serialize, Deserialize)]
struct Flags(Vec<String>);

impl Fold for Flags {
    const SNAPSHOT: &'static str = "flags";

    /// Only a run with enough samples of a class can clear it.
    fn apply(&mut self, record: &Record) {
        if let Event::Calibrated(latest) = &record.event {
            let calibration = &latest.calibration;
            self.0
                .retain(|class| calibration.classes.get(class).is_none_or(|metrics| !metrics.enough_samples));
            self.0.extend(calibration.overconfident().map(str::to_owned));
        }
    }
}

/// Adds a result to the memory of the project that `session` belongs to.
pub fn record(result: &Calibrated, session: &Place, home: &Home) -> Result<(), LogError> {
    let mut log =
        Log::<Flags>::open(Place { session: SessionId::of_memory(), ..session.clone() }, home.clone())?;
    log.lock()?.append(
        &ActorId::lossy("lodestar"),
        Time::now(),
        Event::Calibrated(Box::new(result.clone())),
    )?;
    log.seal()
}
