//! What a call may change and destroy in the project, and how a snapshot bears on its verdict. A snapshot
//! lifts the hold on what it can take back, and what it cannot is held.

use std::path::{Path, PathBuf};

use super::{Facts, Findings, Moment, Rulebook, judge};
use crate::core::config::Mode;
use crate::core::model::{BuiltinRule, Effect, Finding, Level, Stage};
use crate::core::shell::{Command, Script, Sweep};
use crate::core::util::json::Node;
use crate::core::util::paths::{self, Access, Manner, Touch, Zone};
use crate::core::util::text::clip;

/// The arguments by which clients say that a command goes on after its call.
const IN_BACKGROUND: [&str; 3] = ["run_in_background", "is_background", "isBackground"];
/// What they start may have rights that a snapshot lacks.
const RAISING: [&str; 6] = ["sudo", "doas", "pkexec", "run0", "su", "runuser"];

/// What a call may write.
#[derive(Debug)]
pub struct Writes {
    /// The tool, and its command or files. It is not masked.
    pub label: String,
    pub named: Vec<PathBuf>,
    /// Where its commands run.
    pub folders: Vec<PathBuf>,
    /// Whether it can write no others.
    pub is_exact: bool,
    /// Whether it leaves a job running.
    pub has_job: bool,
    /// Whether it was let through only because it can be undone.
    pub needs_snapshot: bool,
    /// Whether it is a command that Lodestar will start.
    pub is_confined: bool,
}

/// What a call would destroy.
#[derive(Debug)]
pub struct Losses {
    /// Those of its git commands that are held unless they can be undone.
    pub sweeps: Vec<Sweep>,
    /// What it deletes, and the very large files that it overwrites.
    pub paths: Vec<PathBuf>,
    /// What it deletes wherever it finds it, each as `FOLDER/**/NAME`.
    pub searches: Vec<PathBuf>,
}

/// Whether a snapshot has all that a call would destroy.
#[derive(Default)]
pub enum Cover {
    /// It destroys nothing, or no snapshots are taken.
    #[default]
    Unasked,
    Lacking(String),
    /// With the facts of the call as one that can be undone.
    Stored(Box<Facts>),
}

impl Cover {
    /// `take` takes the snapshot, and says what it lacks.
    pub fn of(
        book: &Rulebook,
        facts: &Facts,
        take: impl FnOnce(&Losses) -> Option<Result<(), String>>,
    ) -> Self {
        let Some(losses) = losses(book, facts) else { return Self::Unasked };
        match take(&losses) {
            Some(Err(why)) => Self::Lacking(book.scanner.redact_text(&why).into_owned()),
            Some(Ok(())) if !losses.sweeps.is_empty() => {
                Self::Stored(Facts::undoable(book, facts.call.clone()).into())
            }
            _ => Self::Unasked,
        }
    }

    /// As [`judge`], with the facts that the findings rest on. A call is taken for one that can be undone
    /// only if it then runs: otherwise a person is asked as before, and sees all that it does.
    pub fn judge(self, book: &Rulebook, facts: Facts, moment: &Moment) -> (Facts, Findings) {
        let mut judged = judge(book, &facts, moment);
        match self {
            Self::Stored(undoable) if judged.effect() != Effect::Allow && judged.yields_to_snapshot() => {
                let mut lifted = judge(book, &undoable, moment);
                if lifted.effect() == Effect::Allow {
                    let reason =
                        "a snapshot has what it discards or rewrites, so `lodestar undo` can take it back";
                    lifted.findings.push(Finding::new(
                        Stage::Floor,
                        Effect::Allow,
                        BuiltinRule::Undoable,
                        reason,
                    ));
                    return (*undoable, lifted);
                }
            }
            Self::Lacking(why) => {
                let is_of_loss = |it: &&mut Finding| {
                    it.stage == Stage::Floor
                        && commands(&facts).any(|command| command.is_undoable() && command.rule() == it.rule)
                };
                match judged.findings.iter_mut().find(is_of_loss) {
                    Some(hold) => hold.reason = format!("{}, and could not be undone: {why}", hold.reason),
                    None => {
                        let reason = format!("it destroys what could not be brought back: {why}");
                        let hold = Finding::new(Stage::Floor, Effect::Hold, BuiltinRule::NoSnapshot, reason);
                        judged.findings.push(match book.mode {
                            Mode::Enforce => hold,
                            Mode::Observe => {
                                Finding { effect: Effect::Allow, waived: Some(Effect::Hold), ..hold }
                            }
                        });
                    }
                }
            }
            Self::Stored(_) | Self::Unasked => {}
        }
        (facts, judged)
    }
}

impl Findings {
    /// Whether the call may be judged again as one that can be undone. A config's denial stands. A pack's
    /// rule is asked again, so that a pack can deny what needs a signature and leave the rest to run.
    pub(super) fn yields_to_snapshot(&self) -> bool {
        self.findings
            .iter()
            .all(|it| it.effect != Effect::Deny || (it.stage == Stage::Policy && it.pack.is_some()))
    }
}

impl Facts {
    /// `None` for a call that changes no file.
    pub(super) fn writes(&self) -> Option<Writes> {
        if !self.grade.changes_files() {
            return None;
        }
        let (tool, arguments) = (&self.call.tool, self.call.arguments.node());
        let written = || self.touches.iter().filter(|touch| touch.access == Access::Write);
        let named: Vec<_> = written().flat_map(|touch| [itself(touch), touch.real.clone()]).collect();
        let files = || {
            written()
                .take(3)
                .filter_map(|it| Some(it.named.file_name()?.to_string_lossy()))
                .collect::<Vec<_>>()
                .join(", ")
        };
        let what =
            arguments.get_text("command").filter(|_| self.shell.is_some()).unwrap_or_else(|| files().into());
        Some(Writes {
            label: format!("{tool} {}", clip(what.trim(), 200)).trim_end().to_owned(),
            is_exact: !named.is_empty()
                && ["builtin.write", "builtin.edit", "builtin.delete"].contains(&tool.as_str()),
            has_job: commands(self).any(|command| command.in_background && command.level() >= Level::L3)
                || IN_BACKGROUND.iter().any(|key| arguments.get(key).and_then(Node::as_bool) == Some(true)),
            needs_snapshot: self.is_undoable,
            is_confined: self.call.is_confined,
            folders: commands(self).flat_map(Command::folders).map(|folder| paths::real(&folder)).collect(),
            named,
        })
    }
}

fn commands(facts: &Facts) -> impl Iterator<Item = &Command> {
    facts.shell.iter().flat_map(|shell| &shell.script.commands)
}

/// Where a touch leads, short of a link that it names.
fn itself(touch: &Touch) -> PathBuf {
    let link = touch.named.parent().zip(touch.named.file_name()).filter(|_| touch.named != touch.real);
    link.map_or_else(|| touch.real.clone(), |(folder, name)| paths::real(folder).join(name))
}

fn losses(book: &Rulebook, facts: &Facts) -> Option<Losses> {
    if !facts.grade.changes_files() || facts.grade.level == Level::L5 {
        return None;
    }
    let script = facts.shell.as_ref().map(|shell| &shell.script);
    let liftable = script.filter(|script| !book.undo.hold_discards && may_be_lifted(book, script));
    let is_move = |command: &&Command| is_verb(command, "mv");
    let removes = |touch: &Touch| touch.manner == Manner::Removes;
    // What is moved within the project is not lost, unless it may then be deleted under its new name.
    let deletes = commands(facts)
        .filter(|it| !is_move(it))
        .any(|it| it.is_undoable() || it.touches.iter().any(removes));
    let keeps_sources = |command: &Command| {
        let mut written = command.touches.iter().filter(|touch| touch.access == Access::Write);
        !deletes && is_move(&command) && written.all(|touch| book.places.zone(&touch.real) == Zone::Project)
    };
    let mut touches: Vec<_> = script.map_or(&facts.touches[..], |_| &[]).iter().collect();
    for command in commands(facts) {
        let keeps_sources = keeps_sources(command);
        touches.extend(command.touches.iter().filter(|touch| !(keeps_sources && removes(touch))));
    }
    touches.retain(|touch| touch.access == Access::Write);
    let lost = |touch: &Touch| match removes(touch) || facts.call.tool.as_str() == "builtin.delete" {
        true => Some(itself(touch)).filter(|path| path.symlink_metadata().is_ok()),
        false => {
            let is_huge = touch.real.metadata().is_ok_and(|it| it.len() > book.undo.max_file_size.bytes());
            (is_huge && script.is_some() && touch.manner == Manner::Changes).then(|| touch.real.clone())
        }
    };
    // Its commands run in each submodule, and were read as if they ran where it does.
    let roams = deletes
        && commands(facts).any(|it| is_verb(it, "submodule") && it.words.iter().any(|it| it == "foreach"));
    let searches =
        touches.iter().filter(|touch| removes(touch) && touch.real.iter().any(|name| name == "**"));
    let losses = Losses {
        sweeps: liftable.map(sweeps).unwrap_or_default(),
        paths: touches
            .iter()
            .copied()
            .filter_map(lost)
            .chain(roams.then(|| book.places.project.clone()))
            .collect(),
        searches: searches.map(|touch| touch.real.clone()).collect(),
    };
    (!losses.sweeps.is_empty() || !losses.paths.is_empty() || !losses.searches.is_empty()).then_some(losses)
}

/// Whether it is that program, or that subcommand of git's.
fn is_verb(command: &Command, verb: &str) -> bool {
    command.words.iter().take(2).any(|word| word == verb)
}

/// What a script's discards may take. Git is asked about that now, and by the time that they run, an earlier
/// command may have changed which files it tracks or ignores.
fn sweeps(script: &Script) -> Vec<Sweep> {
    let Some(last) = script.commands.iter().rposition(Command::is_undoable) else { return Vec::new() };
    let (mut all, mut has_written, mut adds, mut forces) = (Vec::new(), false, false, false);
    for command in script.commands.iter().take(last + 1) {
        all.extend(command.sweeps.iter().cloned().map(|sweep| Sweep {
            untracked: sweep.untracked || (sweep.changes && adds) || (sweep.ignored && has_written),
            ignored: sweep.ignored || (sweep.changes && forces) || (sweep.untracked && has_written),
            ..sweep
        }));
        let is_forced = command.words.iter().any(|word| word.starts_with('-') && word.contains('f'));
        has_written |= command.level() >= Level::L3;
        forces |= is_verb(command, "update-index") || (is_verb(command, "add") && is_forced);
        adds |= forces || is_verb(command, "add");
    }
    all
}

/// Whether all that holds a script could be undone, and nothing in it can turn git on other files than
/// those that are looked at now.
fn may_be_lifted(book: &Rulebook, script: &Script) -> bool {
    let sweeps = || script.commands.iter().filter(|it| it.is_undoable()).flat_map(|it| &it.sweeps);
    let redirects = |touch: &Touch| {
        let is_setting =
            ["config", "config.worktree", "commondir"].iter().any(|name| touch.named.ends_with(name));
        let is_on_the_way = || sweeps().any(|sweep| sweep.folder.starts_with(&touch.named));
        touch.access == Access::Write
            && (touch.named.ends_with(".git")
                || (is_setting && touch.named.iter().any(|name| name == ".git"))
                || (touch.named != book.places.project && is_on_the_way()))
    };
    let is_guarded = |folder: &Path, name: &String| {
        book.protected.guards(&book.places, &book.places.touch(name, folder, Access::Write))
    };
    script.commands.iter().all(|command| {
        let has = |wanted: &dyn Fn(&str) -> bool| command.words.iter().any(|word| wanted(word));
        (command.level() < Level::L4 || command.is_undoable())
            && command.words.first().is_none_or(|program| !RAISING.contains(&program.as_str()))
            && !has(&|word| {
                word.eq_ignore_ascii_case("core.worktree") || word.starts_with("--separate-git-dir")
            })
            && !command.touches.iter().any(redirects)
    }) && sweeps().all(|sweep| {
        book.places.zone(&paths::real(&sweep.folder)) == Zone::Project
            && !sweep.pathspecs.iter().any(|name| is_guarded(&sweep.folder, name))
    })
}
