//! Whether a task may go on.

use std::time::Duration;

use super::Task;
use crate::core::log::task::Role;
use crate::core::util::text::{count, duration};

impl Task {
    /// Why the budget allows no further run, with what last went wrong.
    pub fn exhausted(&self, role: Role) -> Option<String> {
        let (budget, used) = (self.spec.budget, self.used);
        let limit = if used.duration_ms >= budget.seconds.saturating_mul(1000) {
            format!("the time budget of {} is spent", duration(Duration::from_secs(budget.seconds)))
        } else if !role.is_worker() {
            return None;
        } else if used.setbacks > budget.retries {
            "no retry is left in the budget".to_owned()
        } else if used.calls >= budget.calls {
            format!("the budget of {} is spent", count(budget.calls, "call"))
        } else {
            let (limit, _) = budget.cost_usd.zip(used.cost_usd).filter(|(limit, cost)| cost >= limit)?;
            format!("the cost budget of ${limit} is spent")
        };
        Some(match self.runs.last().and_then(|run| Some((run, run.fault.as_ref()?))) {
            Some((run, fault)) if !run.role.is_worker() => {
                format!("verification failed: `{}` {fault}, and {limit}", run.command)
            }
            Some((run, fault)) => format!("the {} {fault}, and {limit}", run.role),
            None => limit,
        })
    }
}
