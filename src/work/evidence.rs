//! What a person reads before they decide: the diff, the tests' output, the review and the calls
//! that were stopped. All of it is read from the log, under the hashes that a grant signs.

use serde::Serialize;

use super::approval::Reason;
use super::prompts::stored;
use super::{Tracked, WorkError};
use crate::core::log::ContentReader;
use crate::core::log::task::{Change, Review, Role};
use crate::core::model::{Effect, ToolName};
use crate::core::session::Pending;
use crate::core::util::json::Json;

#[derive(Serialize)]
pub struct Evidence {
    pub goal: String,
    pub files: Vec<Change>,
    pub diff: Option<String>,
    /// The commands that were left out, and those of the last attempt.
    #[serde(rename = "setup", skip_serializing_if = "Vec::is_empty")]
    pub set_up: Vec<Output>,
    /// Of the last attempt: its builder, each check, and the reviewer.
    pub runs: Vec<Output>,
    pub review: Option<Review>,
    pub stopped_calls: Vec<StoppedCall>,
    /// What a careful reader would want pointed out.
    pub cautions: Vec<String>,
}

#[derive(Serialize)]
pub struct Output {
    pub role: Role,
    pub command: String,
    pub passed: bool,
    pub ending: String,
    pub output: String,
}

#[derive(Serialize)]
pub struct StoppedCall {
    pub tool: ToolName,
    pub arguments: Json,
    pub verdict: Effect,
    pub reason: String,
}

impl Evidence {
    pub fn of(tracked: &Tracked) -> Result<Self, WorkError> {
        let (place, task) = (&tracked.place, &tracked.task);
        let (mut runs, mut stopped_calls) = (Vec::new(), Vec::new());
        for run in task.left_out.iter().chain(&task.runs) {
            let (role, command, passed) = (run.role, run.command.clone(), run.fault.is_none());
            runs.push(Output {
                role,
                command,
                passed,
                ending: run.to_string(),
                output: stored(place, &run.output)?,
            });
        }
        for call in task.stopped.iter().cloned() {
            let arguments = ContentReader::new(place).json(&call.arguments)?;
            stopped_calls.push(StoppedCall {
                tool: call.tool,
                arguments,
                verdict: call.verdict,
                reason: call.reason,
            });
        }
        let (set_up, runs) = runs.into_iter().partition(|run: &Output| run.role == Role::SetUp);
        Ok(Self {
            set_up,
            goal: task.spec.goal.clone(),
            files: task.candidate.iter().flat_map(|candidate| candidate.files.clone()).collect(),
            diff: task.candidate.as_ref().map(|candidate| stored(place, &candidate.diff)).transpose()?,
            runs,
            review: task.review.clone(),
            stopped_calls,
            cautions: task.cautions(),
        })
    }

    /// The evidence that a request is about, if it is a task's. A request that only claims to be
    /// one, or whose evidence has changed since, is an error.
    pub fn behind(pending: &Pending) -> Result<Option<Self>, WorkError> {
        if !pending.request.call.tool.is_task_gate() {
            return Ok(None);
        }
        let is_shown_truly = |tracked: &Tracked| {
            tracked.task.gate.as_ref().is_some_and(|gate| {
                gate.call == pending.request.call && Some(gate.binding.evidence) == tracked.evidence
            })
        };
        let tracked = Tracked::read(&pending.place)?.filter(is_shown_truly);
        let forged =
            || Reason::Tampered.because("the request is not the one that its task's evidence leads to");
        Self::of(&tracked.ok_or_else(forged)?).map(Some)
    }
}
