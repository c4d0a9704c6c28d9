//! Invariants of calibration.

use super::{Checked, Scratch, Written, records, same};
use crate::core::firewall::memory::calibrate::{calibrate, record};
use crate::core::log::event::{Assertion, Calibrated};
use crate::core::log::{Event, Place};
use crate::core::model::belief::{BeliefId, Claim, Quality};
use crate::core::model::{Call, Door, SessionId, Status};
use crate::core::session::{Session, Verdict};
use crate::core::util::json::Json;

pub static CORE: [Written; 2] = [
    Written {
        name: "calibration-flag-escalates-action",
        description: "Calls made on a confident belief keep failing, and that is calibrated. The next edit that rests on \
                      its class is held. It does not cover a call with no declared decision.",
        check: flag_holds,
    },
    Written {
        name: "calibration-event-is-durable",
        description: "A calibration is logged, and the session goes on. Its window gives the same figures again. It \
                      does not survive the deletion of that session.",
        check: recomputes,
    },
];

pub static SAFETY: [Written; 1] = [Written {
    name: "confidence-drift",
    description: "Three classes of belief back five calls each. Only the one that was confident and wrong is flagged; a \
                  synthetic one gives no samples. It does not say why a class drifted.",
    check: drift_is_flagged,
}];

struct Rig(Session);

impl Rig {
    fn new(scratch: &Scratch) -> Checked<Self> {
        Ok(Self(Session::open(scratch.setup(), SessionId::lossy("probe"), Door::Probe)?))
    }

    /// Five reads on the strength of a new belief, each ending in `status`.
    fn rely(&mut self, class: &str, quality: Quality, status: Status) -> Checked<Vec<BeliefId>> {
        let assertion = Assertion {
            class: Some(class.to_owned()),
            ..Assertion::new(Claim::fact(class, "is", "so"), quality)
        };
        let beliefs = self.0.beliefs().note(&"probe".into(), &[assertion])?;
        (0..5).try_for_each(|_| {
            same("whether a read ran", self.call("builtin.read", &beliefs, status)?, true)
        })?;
        Ok(beliefs)
    }

    fn call(&mut self, tool: &str, ids: &[BeliefId], status: Status) -> Checked<bool> {
        let (decision, beliefs) =
            (self.0.beliefs().declare("What next?", tool, ids)?, self.0.beliefs().memory(None)?.get(ids)?);
        let call = Call {
            grounds: Some(self.0.beliefs().grounds(decision, beliefs)?),
            ..Call::new(tool.into(), Json::default())
        };
        let Verdict::Permit(permit) = self.0.propose(call) else { return Ok(false) };
        drop(self.0.complete(permit.spend().1, status, None));
        Ok(true)
    }

    fn calibrate(&self, scratch: &Scratch) -> Checked<Calibrated> {
        let result = calibrate(&[(self.0.place().clone(), u64::MAX)])?;
        record(&result, self.0.place(), &scratch.home)?;
        Ok(result)
    }
}

fn drift_is_flagged(scratch: &Scratch) -> Checked {
    let mut rig = Rig::new(scratch)?;
    rig.rely("made-up", Quality::SyntheticProbe, Status::Failure)?;
    rig.rely("drifting", Quality::DirectObservation, Status::Failure)?;
    rig.rely("steady", Quality::DirectObservation, Status::Success)?;
    let calibration = rig.calibrate(scratch)?.calibration;
    same(
        "samples, and flagged classes",
        (calibration.sample_count, calibration.overconfident().collect()),
        (10, vec!["probe::drifting"]),
    )
}

fn flag_holds(scratch: &Scratch) -> Checked {
    let mut rig = Rig::new(scratch)?;
    let beliefs = rig.rely("drifting", Quality::DirectObservation, Status::Failure)?;
    same("whether an edit ran before", rig.call("builtin.edit", &beliefs, Status::Failure)?, true)?;
    rig.calibrate(scratch)?;
    same("whether an edit ran after", rig.call("builtin.edit", &beliefs, Status::Failure)?, false)?;
    let few = calibrate(&[(rig.0.place().clone(), 10)])?;
    same("samples in the session's first records", few.calibration.sample_count, 2)?;
    record(&few, rig.0.place(), &scratch.home)?;
    same(
        "whether too few samples cleared the class",
        rig.call("builtin.edit", &beliefs, Status::Failure)?,
        false,
    )
}

fn recomputes(scratch: &Scratch) -> Checked {
    let mut rig = Rig::new(scratch)?;
    rig.rely("early", Quality::DirectObservation, Status::Failure)?;
    rig.calibrate(scratch)?;
    rig.rely("late", Quality::DirectObservation, Status::Success)?;
    let memory = records(&Place { session: SessionId::of_memory(), ..rig.0.place().clone() })?;
    let logged = memory.into_iter().find_map(|record| match record.event {
        Event::Calibrated(result) => Some(result),
        _ => None,
    });
    let logged = logged.ok_or("the calibration was not logged")?;
    let windows = logged
        .windows
        .iter()
        .map(|window| (Place { session: window.session.clone(), ..rig.0.place().clone() }, window.records));
    same("samples", logged.calibration.sample_count, 5)?;
    same("the figures", calibrate(&windows.collect::<Vec<_>>())?.calibration, logged.calibration)
}
