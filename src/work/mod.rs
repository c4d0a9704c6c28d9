//! A bounded coding task: a builder changes a copy, the controller derives and verifies the
//! candidate, a reviewer judges it, and a person signs for exactly that.
//!
//! Workers are never believed. Every fact about a task is one that the controller found for itself
//! and wrote to the task's log.

pub mod approval;
mod cleaner;
mod controller;
mod copy;
mod decoy;
pub mod drills;
pub mod evidence;
pub mod file;
mod forge;
mod inspect;
mod installed;
mod listing;
pub mod plan;
mod prompts;
pub mod publish;
pub mod receipt;
mod record;
mod registries;
mod remote;
mod rules;
mod set_up;
mod source;
mod steps;
mod store;
mod submodules;
pub mod summary;
mod verdict;
pub mod workers;

use std::path::PathBuf;

pub use controller::{Controller, Progress};
pub use inspect::Violation;
pub use record::{Tasks, Tracked};

use crate::core::approval::signing::KeyError;
use crate::core::config::ConfigError;
use crate::core::log::LogError;
use crate::core::model::{Refusal, SessionId};
use crate::core::session::SessionError;
use crate::core::util::document::DocumentError;
use crate::core::util::files::FileError;
use crate::core::util::git::GitError;
use crate::sandbox::SandboxError;
use crate::setup::install::InstallError;
use approval::Denial;

#[derive(Debug, thiserror::Error)]
pub enum WorkError {
    /// The task, as it was asked for, makes no sense.
    #[error("{0}")]
    Usage(String),
    /// Something that the task needs is not there, or is not as it must be.
    #[error("{0}")]
    Unable(String),
    #[error(transparent)]
    Git(#[from] GitError),
    #[error("{} is not a Git work tree that can be used ({said}); name one with `--repo`", .folder.display())]
    NoRepository { folder: PathBuf, said: String },
    #[error("{} is dirty: it has uncommitted changes ({}); commit, stash or ignore them first", .repository.display(), some_of(.files))]
    Dirty { repository: PathBuf, files: Vec<String> },
    #[error("{0} is being run by another process; `lodestar work status {0}` shows how far it is")]
    Busy(SessionId),
    #[error("it was told to stop")]
    Interrupted,
    #[error("no task has been run; `lodestar demo work` shows one")]
    NoTasks,
    #[error(transparent)]
    Violation(#[from] Violation),
    #[error("{0}")]
    Refused(Box<Refusal>),
    #[error(transparent)]
    Denied(#[from] Denial),
    #[error(transparent)]
    Sandbox(#[from] SandboxError),
    #[error(transparent)]
    Run(#[from] crate::sandbox::bridge::RunError),
    #[error(transparent)]
    Install(#[from] InstallError),
    #[error(transparent)]
    Session(#[from] SessionError),
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Document(#[from] DocumentError),
    #[error(transparent)]
    Log(#[from] LogError),
    #[error(transparent)]
    File(#[from] FileError),
    #[error(transparent)]
    Key(#[from] KeyError),
}

/// The first few of some names, and how many more there are.
fn some_of(names: &[String]) -> String {
    let (shown, rest) = names.split_at(names.len().min(5));
    let shown = crate::core::util::text::one_line(&shown.join(", ")).into_owned();
    if rest.is_empty() { shown } else { format!("{shown} and {} more", rest.len()) }
}
