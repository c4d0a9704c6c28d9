//! What a hook can do about masks, which depends on its client. The sandbox and the proxy see to their own calls.

use super::adapters::{Adapter, Outcome, Use};
use super::shells::with_command;
use crate::core::gate::Permitted;
use crate::core::model::{Call, Status, ToolName};

/// Tells the gate what this client lets a hook do for the call.
pub(super) fn fitted(adapter: &dyn Adapter, call: Call) -> Call {
    let is_shell = call.tool.as_str() == ToolName::SHELL;
    let is_masked = adapter.replaces_recorded_results()
        && (adapter.reports_all_output() || !is_shell)
        && !adapter.replace(&Outcome { status: Status::Success, output: None }, "{}").is_empty();
    Call { is_masked, unmasks: is_shell && adapter.hides_rewrites(), ..call }
}

/// The input with which an unconfined command has its service's tokens in place of their masks.
pub(super) fn input(used: &Use, call: &Permitted) -> Option<String> {
    let is_left_to_client = call.is_unmasked() && !call.is_confined && call.tool.as_str() == ToolName::SHELL;
    let command = call.outgoing().get_text("command").filter(|_| is_left_to_client)?;
    with_command(used.input.node(), |_| command.into_owned())
}
