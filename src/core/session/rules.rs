//! The rules in force, kept up to date with what the user has accepted.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::SessionError;
use crate::core::config::{Mode, Setup};
use crate::core::gate::Rulebook;
use crate::core::log::event::{RulesApplied, RulesKept};
use crate::core::log::state::State;
use crate::core::log::{Event, Locked};
use crate::core::model::{ActorId, Digest, Door, Grade, Time, ToolName};
use crate::core::util::files::Stamp;

/// A burst of calls looks at the files once. No command that changes them is quicker than this.
const RECHECK_AFTER: Duration = Duration::from_micros(500);

pub struct Rules {
    setup: Setup,
    book: Rulebook,
    digest: Digest,
    watched: Vec<(PathBuf, Stamp)>,
    checked: Instant,
    /// Why a change was not taken up, masked: it may quote the value that was refused.
    kept: Option<String>,
    notice: Option<String>,
    /// The grades that the door's program gave its tools.
    given: BTreeMap<ToolName, Grade>,
}

impl Rules {
    pub fn new(setup: Setup) -> Result<Self, SessionError> {
        setup.project.identity.remember(&setup.home)?;
        let book = Rulebook::new(&setup)?;
        let pins = serde_json::to_string(&book.approvers).unwrap_or_default();
        let digest = Digest::of(format!("{}{pins}", setup.digest()));
        let watched = stamped(setup.watched());
        let kept = setup.kept().map(|reason| book.scanner.redact_text(&reason).into_owned());
        let (checked, given) = (Instant::now(), BTreeMap::new());
        Ok(Self { notice: kept.clone(), kept, setup, book, digest, watched, checked, given })
    }

    pub fn setup(&self) -> &Setup {
        &self.setup
    }

    pub fn book(&self) -> &Rulebook {
        &self.book
    }

    pub(super) fn digest(&self) -> Digest {
        self.digest
    }

    pub(super) fn learn_credential(&mut self, name: &str, value: &str) {
        self.book.scanner.learn_credential(name, value);
    }

    pub(super) fn inherit_credentials(&mut self, earlier: &mut Self) {
        self.book.scanner.inherit(&mut earlier.book.scanner);
    }

    pub(super) fn give_grade(&mut self, tool: ToolName, grade: Grade) {
        self.book.give_grade(&tool, &grade);
        self.given.insert(tool, grade);
    }

    pub(super) fn take_notice(&mut self) -> Option<String> {
        self.notice.take()
    }

    /// Takes up whatever was accepted or signed since the last call.
    pub(super) fn refresh(&mut self) -> Result<(), SessionError> {
        if self.checked.elapsed() < RECHECK_AFTER {
            return Ok(());
        }
        if self.watched.iter().any(|(path, stamp)| Stamp::of(path) != *stamp) {
            // Stamped before reading, so that a change made meanwhile is seen next time.
            let watched = stamped(self.setup.watched());
            let mut fresh = Self::new(self.setup.reloaded()?)?;
            if fresh.setup.digest() != self.setup.digest() && fresh.notice.is_none() {
                fresh.notice = Some("the rules were reloaded".to_owned());
            }
            if watched.iter().map(|(path, _)| path).eq(fresh.watched.iter().map(|(path, _)| path)) {
                fresh.watched = watched;
            }
            fresh.inherit_credentials(self);
            std::mem::take(&mut self.given)
                .into_iter()
                .for_each(|(tool, grade)| fresh.give_grade(tool, grade));
            *self = fresh;
        }
        self.checked = Instant::now();
        Ok(())
    }

    /// Puts these rules on record, unless they are already.
    pub(super) fn record(
        &self,
        log: &mut Locked<State>,
        actor: &ActorId,
        door: Door,
    ) -> Result<(), SessionError> {
        if !log.state().knows_rules(self.digest) {
            let applied = RulesApplied {
                door: door.to_string(),
                digest: self.digest,
                config: self.setup.config_path().map(|path| self.book.scanner.redact_path(path)),
                policy: self.book.policy.label(),
                packs: self.setup.packs.labels(),
                project_root: self.book.scanner.redact_path(&self.setup.places.project),
                cwd: self.book.scanner.redact_path(&self.setup.cwd),
                observing: self.book.mode == Mode::Observe,
                scope: self.book.scope.clone(),
                sensitivity: self.book.sensitivity,
                approvers: self.book.approvers.clone(),
                secrets: self.book.scanner.hints(),
            };
            log.append(actor, Time::now(), Event::RulesApplied(applied))?;
        }
        if let Some(reason) = self.kept.as_ref().filter(|_| self.kept != log.state().rules_kept) {
            log.append(actor, Time::now(), Event::RulesKept(RulesKept { reason: reason.clone() }))?;
        }
        Ok(())
    }
}

fn stamped(paths: Vec<PathBuf>) -> Vec<(PathBuf, Stamp)> {
    paths.iter().map(|path| (path.clone(), Stamp::of(path))).collect()
}
