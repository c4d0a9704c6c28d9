//! `work list`, `work status` and `work show`, which only read.

use serde::Serialize;

use super::{TaskArgs, render};
use crate::commands::logs::LogArgs;
use crate::commands::ui::JsonFlag;
use crate::commands::{CommandError, Ui};
use crate::core::home::Home;
use crate::core::log::LogError;
use crate::core::model::Time;
use crate::core::util::text::{clip, duration};
use crate::work::evidence::Evidence;
use crate::work::summary::Summary;
use crate::work::{Tasks, Tracked, WorkError};

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    pub(super) task: TaskArgs,
    #[command(flatten)]
    pub(super) format: JsonFlag,
}

#[derive(clap::Args)]
pub struct ListArgs {
    #[command(flatten)]
    logs: LogArgs,
    #[command(flatten)]
    format: JsonFlag,
}

#[derive(Serialize)]
pub struct Shown {
    #[serde(flatten)]
    summary: Summary,
    evidence: Evidence,
}

impl Shown {
    pub fn of(tracked: &Tracked, home: &Home) -> Result<Self, WorkError> {
        Ok(Self { summary: summary(tracked, home), evidence: Evidence::of(tracked)? })
    }
}

pub fn summary(tracked: &Tracked, home: &Home) -> Summary {
    Summary::of(tracked, home, tracked.is_running())
}

/// With why any others cannot be read.
pub fn summaries(home: &Home, logs: &LogArgs) -> Result<(Vec<Summary>, Vec<LogError>), CommandError> {
    let (tasks, unreadable) = Tasks { logs: &logs.everywhere(home)?, home }.all()?;
    Ok((tasks.iter().map(|tracked| summary(tracked, home)).collect(), unreadable))
}

pub fn list(ui: &mut Ui, home: &Home, args: &ListArgs) -> Result<(), CommandError> {
    let (tasks, unreadable) = summaries(home, &args.logs)?;
    unreadable.iter().for_each(|error| ui.warn(error));
    if tasks.is_empty() {
        args.logs.warn_if_none_fit(ui, home)?;
    }
    let row = |task: &Summary| {
        let age = format!("{} ago", duration(Time::now().since(task.opened)));
        [
            task.task_id.to_string(),
            task.project.to_string(),
            task.state.to_string(),
            age,
            clip(&task.goal, 60).into_owned(),
        ]
    };
    Ok(ui.show(args.format, &tasks, |ui, tasks| match tasks.as_slice() {
        [] => ui.line("No task has been run."),
        tasks => ui.table(["Task", "Project", "State", "Opened", "Goal"], tasks.iter().map(row)),
    })?)
}

pub fn status(ui: &mut Ui, home: &Home, args: &Args) -> Result<(), CommandError> {
    Ok(ui.show(args.format, &summary(&args.task.find(home)??, home), render::summary)?)
}

pub fn show(ui: &mut Ui, home: &Home, args: &Args) -> Result<(), CommandError> {
    Ok(ui.show(args.format, &Shown::of(&args.task.find(home)??, home)?, |ui, shown| {
        render::summary(ui, &shown.summary)?;
        render::evidence(ui, &shown.evidence)
    })?)
}
