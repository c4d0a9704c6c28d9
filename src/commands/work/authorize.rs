//! `work verify-authorization` and `work authorize`.

use serde::Serialize;

use super::TaskArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::log::LogError;
use crate::core::log::task::Action;
use crate::work::approval::{Denial, Reason};
use crate::work::{Controller, WorkError};

#[derive(clap::Args)]
pub struct Args {
    /// Such as merge or publish
    #[arg(value_name = "ACTION")]
    wanted: String,
    #[command(flatten)]
    task: TaskArgs,
    #[command(flatten)]
    format: JsonFlag,
}

/// An answer for a program to act on.
#[derive(Serialize)]
pub struct Answer<T> {
    status: &'static str,
    #[serde(flatten)]
    detail: T,
}

impl<T> Answer<T> {
    pub fn verified(detail: T) -> Self {
        Self { status: "VERIFIED", detail }
    }
}

/// Whatever keeps an approval from being checked is a denial, and is also printed for `--json`.
pub fn checked<T>(ui: &mut Ui, format: JsonFlag, result: Result<T, WorkError>) -> Result<T, CommandError> {
    let denial: Denial = match result {
        Ok(value) => return Ok(value),
        Err(WorkError::Denied(denial)) => denial,
        Err(error @ WorkError::Log(LogError::Damaged { .. } | LogError::BadContent(_))) => {
            Reason::Tampered.because(error)
        }
        Err(error @ (WorkError::NoTasks | WorkError::Refused(_))) => Reason::NotApproved.because(error),
        Err(error) => return Err(error.into()),
    };
    if format.json {
        ui.json(&Answer { status: "DENIED", detail: &denial })?;
    }
    Err(WorkError::from(denial).into())
}

impl Args {
    /// A name that is misspelt was never approved.
    fn action(&self) -> Result<Action, WorkError> {
        Ok(self.wanted.parse().map_err(|why| Reason::ActionNotApproved.because(why))?)
    }
}

pub fn verify(ui: &mut Ui, home: &Home, args: &Args) -> Result<(), CommandError> {
    let found = args.task.find(home)?.and_then(|tracked| tracked.authorization(home, &args.action()?));
    let answer = Answer::verified(checked(ui, args.format, found)?);
    Ok(ui.show(args.format, &answer, |ui, Answer { status, detail }| {
        let (binding, by) =
            (&detail.binding, detail.approvals.iter().map(|grant| grant.body.approver.as_str()));
        ui.line(format_args!("{status}: {} of {}", detail.action, binding.task))?;
        ui.fields([
            ("commit", binding.commit.to_string()),
            ("tree", binding.tree.to_string()),
            ("target", format!("{} at {}", binding.target.branch, binding.target_head)),
            ("approved", format!("by {}, until {}", by.collect::<Vec<_>>().join(", "), detail.expires)),
        ])
    })?)
}

/// The receipt is JSON with or without the flag, since it is for a file.
pub fn authorize(ui: &mut Ui, home: &Home, args: &Args) -> Result<(), CommandError> {
    let issued = args.task.find(home)?.and_then(|tracked| {
        let action = args.action()?;
        tracked.authorization(home, &action)?;
        Controller::take(home, tracked, &mut |_| {})?.authorize(&action)
    });
    let receipt = checked(ui, args.format, issued)?;
    ui.json(&receipt)?;
    if !args.format.json {
        ui.note(format_args!(
            "This is the one receipt for {}. It expires at {}.",
            receipt.body.action, receipt.body.expires
        ));
    }
    Ok(())
}
