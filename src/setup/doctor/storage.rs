//! What bounds this project's logs and snapshots, and what those bounds have removed.

use super::{Notes, Standing};
use crate::core::config::Setup;
use crate::core::util::text::size;
use crate::prune::Retention;

pub fn check(setup: &Setup, notes: &mut Notes) {
    let retention = Retention::of(setup);
    let status = retention.status();
    if let Some(failure) = &status.failure {
        notes.warning(
            format_args!("old logs could not be pruned: {failure}"),
            "run `lodestar log prune --to-bound` to try again",
        );
    }
    let bound =
        retention.bound().ok().flatten().filter(|bound| bound.prunes && status.bytes > bound.max_bytes);
    if let Some(warning) = retention.warning() {
        notes.warning(warning, "`lodestar log export --format ndjson SESSION` saves a copy of one");
    } else if let Some(bound) = bound {
        let (bytes, most) = (size(status.bytes), size(bound.max_bytes));
        let message =
            format!("the logs took {bytes}, past their bound of {most}, but are recent or still needed");
        notes.add(Standing::Note, message, None);
    }
    for account in retention.account().into_iter().chain(crate::undo::forgotten(setup)) {
        notes.add(Standing::Note, account, None);
    }
}
