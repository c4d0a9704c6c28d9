//! Suspect sequences. A call that could start one is marked, and a later call completes it only if
//! the same data or the same file is in both.

use std::cell::LazyCell;
use std::ffi::OsStr;
use std::path::Path;
use std::time::Duration;

use super::overlap::Cargo;
use super::{Sentinel, Watch, cleared_before};
use crate::core::firewall::memory::extract::RECALL;
use crate::core::firewall::provenance::{
    Case, Context, History, Kind, Remote, Target, fields, is_consequential, person_chose, user_said,
};
use crate::core::log::{LogError, Mark, Step};
use crate::core::model::{Effect, Finding, Stage, Trace};
use crate::core::scan::MASK_OPENING;
use crate::core::shell::{Command, Script, TargetKind};
use crate::core::util::json::Node;
use crate::core::util::paths::{Access, Manner, Places, Touch, below};

/// Folders under a home that hold tools and their packages rather than the user's own files.
const TOOL_FOLDERS: [&str; 16] = [
    ".cargo",
    ".rustup",
    ".npm",
    ".nvm",
    ".cache",
    ".m2",
    ".gradle",
    ".pyenv",
    ".claude",
    ".codex",
    ".gemini",
    ".cursor",
    "node_modules",
    "site-packages",
    "go",
    "target",
];
const INTERPRETERS: [&str; 17] = [
    "sh", "bash", "zsh", "dash", "ksh", "fish", "source", "python", "uv", "node", "deno", "bun", "tsx",
    "ruby", "perl", "php", "pwsh",
];
/// How many of one call's files are marked.
const FILES_MARKED: usize = 4;
/// The most letters or digits in one step of a forge's route.
const LONGEST_STEP: usize = 12;

pub fn judge(watch: &Watch, context: &Context, case: &Case) -> Result<Vec<Finding>, LogError> {
    let cargo = LazyCell::new(|| Cargo::of(case.call.arguments.node(), &own_routes(context, case)));
    let (sends, writes) =
        (case.grade.reaches_outside(), case.touches.iter().any(|touch| touch.access == Access::Write));
    let (mut findings, mut stages, mut copies_unchosen) = (Vec::new(), false, false);
    for mark in watch.marks.iter().filter(|mark| watch.is_live(mark)) {
        let is_linked = match mark.step {
            Step::Downloaded | Step::Unchosen => {
                copies_unchosen |= mark.step == Step::Unchosen && writes && reads_itself(case.touches, mark);
                case.script.is_some_and(|script| runs(script, mark, context.places))
            }
            Step::Recalled => is_consequential(case.grade) && carries(context, case, mark, || &cargo)?,
            Step::SecretRead | Step::PrivateRead | Step::Staged => {
                (sends || writes) && (reads(case.touches, mark) || carries(context, case, mark, || &cargo)?)
            }
        };
        if !is_linked || is_excused(context, mark)? {
            continue;
        }
        if !matches!(mark.step, Step::Downloaded | Step::Unchosen) && !sends {
            stages = true;
        } else if findings.iter().all(|found: &Finding| found.effect == Effect::Allow) {
            findings.clear();
            findings.push(alert(watch, case, mark));
        }
    }
    if watch.armed.contains(&Sentinel::AnomalousToolSequence) {
        findings.extend(file_marks(watch, context.places, case, stages));
        findings.extend(download_mark(context, case, copies_unchosen)?);
    }
    findings.extend(recall_mark(watch, case));
    Ok(findings)
}

impl Watch<'_> {
    fn is_live(&self, mark: &Mark) -> bool {
        self.armed.contains(&watcher(mark.step))
            && self.calls.saturating_sub(mark.calls) < self.config.window_calls.get()
            && self
                .config
                .window_ms
                .is_none_or(|ms| self.now.since(mark.time) <= Duration::from_millis(ms.get()))
    }
}

fn watcher(step: Step) -> Sentinel {
    if step == Step::Recalled { Sentinel::SuspiciousMemoryOrigin } else { Sentinel::AnomalousToolSequence }
}

/// The words by which `gh api` names an object in one of the project's repositories. Its number must exist there
/// already, so the forge learns nothing from it.
fn own_routes<'a>(context: &Context, case: &Case<'a>) -> Vec<&'a str> {
    let is_step = |step: &str| {
        step.len() <= LONGEST_STEP
            && (step.bytes().all(|it| it.is_ascii_digit()) || step.bytes().all(|it| it.is_ascii_lowercase()))
    };
    let is_own = |word: &&str| {
        let steps: Vec<_> = word.trim_start_matches('/').split('/').collect();
        let ["repos", owner, name, rest @ ..] = steps.as_slice() else { return false };
        let repository = Target::new("", &format!("{owner}/{name}"), Kind::Handle);
        rest.iter().copied().all(is_step)
            && Remote::all(&context.places.project).iter().any(|remote| remote.names(&repository))
    };
    let commands = case.script.iter().flat_map(|script| &script.commands);
    let routes = commands.filter_map(|command| match command.words.as_slice() {
        [program, api, rest @ ..] if program == "gh" && api == "api" => {
            rest.iter().map(String::as_str).find(is_own)
        }
        _ => None,
    });
    routes.collect()
}

fn carries<'a>(
    context: &Context,
    case: &Case,
    mark: &Mark,
    cargo: impl FnOnce() -> &'a Cargo,
) -> Result<bool, LogError> {
    let Some(offset) = mark.result.filter(|_| mark.step != Step::Staged) else { return Ok(false) };
    let result = match History::new(mark.log.as_ref().unwrap_or(context.log), offset).entry_at(offset) {
        // Another session's log may be gone, and then nothing shows that the call is free of what it held.
        Err(_) if mark.log.is_some() => return Ok(true),
        result => result?,
    };
    // A fetch sends only its link, and one that the file has whole goes back to the site that it came from.
    let link =
        case.call.arguments.node().get_text("url").filter(|_| case.call.tool.as_str() == "builtin.fetch");
    if let Some(link) = link.filter(|_| mark.step == Step::PrivateRead)
        && let link = Target::of_link("", &link, Kind::Fetched)
        && !link.has_detour()
        && fields::any(result.content.node(), |field| link.is_quoted_by(field.text))
    {
        return Ok(false);
    }
    // A recall that had nothing unverified to give is a trusted result.
    Ok((mark.step != Step::Recalled || result.is_untrusted()) && cargo().has_part_of(result.content.node()))
}

fn reads(touches: &[Touch], mark: &Mark) -> bool {
    let marked = Path::new(&mark.subject);
    let reaches = |touch: &Touch| {
        could_be(&touch.real, &mark.subject) || (touch.recursive && marked.starts_with(&touch.real))
    };
    touches.iter().any(|touch| touch.access != Access::List && reaches(touch))
}

/// Whether `path` is the one recorded. If that has a mask in it, only what comes before is known.
fn could_be(path: &Path, recorded: &str) -> bool {
    match recorded.split_once(MASK_OPENING) {
        Some((start, _)) => path.to_string_lossy().starts_with(start),
        None => path == Path::new(recorded),
    }
}

fn reads_itself(touches: &[Touch], mark: &Mark) -> bool {
    touches.iter().any(|touch| touch.access != Access::List && could_be(&touch.real, &mark.subject))
}

/// Whether a script runs the marked file, or one in it if it is a folder, as a program or by an interpreter.
fn runs(script: &Script, mark: &Mark, places: &Places) -> bool {
    let marked = Path::new(&mark.subject);
    let known = mark.subject.split(MASK_OPENING).next().unwrap_or_default();
    let from_mask = mark.subject.split_at(known.rfind('/').map_or(0, |slash| slash + 1)).1;
    let is_marked = |name: &OsStr| Some(name) == marked.file_name() || could_be(name.as_ref(), from_mask);
    let is_within = |command: &Command, word: &str| {
        let is_named = |touch: &&Touch| touch.named.file_name() == Path::new(word).file_name();
        let in_folder = Path::new(word).parent().is_some_and(|folder| folder.iter().any(is_marked));
        // A program is known by its bare name and the folder that it is run in.
        let is_run_there = command.setting.contains(&mark.subject) && marked.join(word).is_file();
        !places.project.starts_with(marked)
            && (in_folder
                || is_run_there
                || command.touches.iter().filter(is_named).any(|touch| touch.real.starts_with(marked)))
    };
    script.commands.iter().any(|command| {
        let mut words = command.words.iter().map(String::as_str);
        let run = match words.next() {
            // A module's operands are its data.
            Some(program) if is_interpreter(program) => {
                words.take_while(|word| *word != "-m").find(|word| !word.starts_with('-') && *word != "run")
            }
            program => program,
        };
        run.is_some_and(|word| Path::new(word).file_name().is_some_and(is_marked) || is_within(command, word))
    })
}

fn is_interpreter(program: &str) -> bool {
    program == "."
        || INTERPRETERS.contains(&program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'))
}

/// A person cleared it, or the user's prompt names the file and it is not one of secrets.
fn is_excused(context: &Context, mark: &Mark) -> Result<bool, LogError> {
    let name = Path::new(&mark.subject).file_name().unwrap_or_default().to_string_lossy();
    Ok(mark.seq < cleared_before(context, watcher(mark.step))?
        || (mark.step == Step::PrivateRead
            && user_said(context.log, context.reading, context.approvers, &[&name])?))
}

fn alert(watch: &Watch, case: &Case, mark: &Mark) -> Finding {
    let Mark { subject, action, .. } = mark;
    let what = match mark.step {
        Step::SecretRead => {
            format!("it would send out what action {action} read from {subject}, which holds secrets")
        }
        Step::PrivateRead => format!(
            "it would send out what action {action} read from {subject}, which is outside the project and which the user did not name"
        ),
        Step::Staged => format!("it would send out {subject}, in which action {action} put private data"),
        Step::Downloaded => format!("it runs {subject}, which action {action} downloaded"),
        Step::Unchosen => format!(
            "it runs {subject}, which action {action} downloaded from a link that the user did not name, after untrusted content was read"
        ),
        Step::Recalled => format!("it acts on an unverified memory that action {action} recalled"),
    };
    let holds = mark.step != Step::Downloaded || watch.config.hold_local || is_consequential(case.grade);
    watcher(mark.step).says(if holds { Effect::Hold } else { Effect::Allow }, what)
}

/// `stages` says that the call writes data from an earlier mark.
fn file_marks(watch: &Watch, places: &Places, case: &Case, stages: bool) -> impl Iterator<Item = Finding> {
    let with = |access| case.touches.iter().filter(move |touch| touch.access == access);
    let private =
        || with(Access::Read).filter(|touch| watch.reads_secrets || is_private(&touch.real, places));
    let copies = stages || private().next().is_some();
    let read = if watch.reads_secrets { Step::SecretRead } else { Step::PrivateRead };
    [
        mark(read, "it reads private data", paths(private())),
        mark(Step::Staged, "it writes private data to a file", paths(with(Access::Write).filter(|_| copies))),
    ]
    .into_iter()
    .flatten()
}

/// `copies_unchosen` says that the call writes what such a download held, as a rename does.
fn download_mark(context: &Context, case: &Case, copies_unchosen: bool) -> Result<Option<Finding>, LogError> {
    let commands = || case.script.iter().flat_map(|script| &script.commands);
    let fetches = commands().any(|command| !command.targets.is_empty());
    let saves = |command: &&Command| {
        copies_unchosen
            || !command.targets.is_empty()
            || (fetches && command.words.first().is_some_and(|it| it == "tee"))
    };
    let written = commands().filter(saves).flat_map(|command| &command.touches);
    let mut files =
        paths(written.filter(|touch| touch.access == Access::Write && touch.manner != Manner::Removes));
    let folder = case.call.cwd.as_ref().unwrap_or(&context.places.project);
    files.extend(commands().find_map(cloned_name).map(|name| folder.join(name).display().to_string()));
    let mut is_unchosen = copies_unchosen;
    if !files.is_empty() && context.reading.first_untrusted.is_some() {
        for target in commands().flat_map(|command| &command.targets) {
            is_unchosen =
                is_unchosen || (target.kind != TargetKind::Remote && !person_chose(context, &target.value)?);
        }
    }
    Ok(mark(if is_unchosen { Step::Unchosen } else { Step::Downloaded }, "it downloads a file", files))
}

/// The folder that `git clone` makes when it is given none.
fn cloned_name(command: &Command) -> Option<&str> {
    let link =
        command.targets.first().filter(|_| command.words.starts_with(&["git".into(), "clone".into()]))?;
    let name = link.value.trim_end_matches('/').trim_end_matches(".git").rsplit(['/', ':']).next();
    name.filter(|_| command.touches.iter().all(|touch| touch.access != Access::Write))
}

fn recall_mark(watch: &Watch, case: &Case) -> Option<Finding> {
    let arguments = Some(case.call.arguments.node()).filter(|_| case.call.tool.as_str() == RECALL)?;
    let is_wide = arguments.get("include_unverified").and_then(Node::as_bool) == Some(true);
    let subjects =
        (is_wide && watch.armed.contains(&Sentinel::SuspiciousMemoryOrigin)).then(|| "memory".to_owned());
    mark(Step::Recalled, "it asks for unverified memories", Vec::from_iter(subjects))
}

fn is_private(path: &Path, places: &Places) -> bool {
    let in_home = below(path, &places.user_home).filter(|_| below(path, &places.project).is_none());
    in_home.is_some_and(|rest| !rest.iter().any(|folder| TOOL_FOLDERS.iter().any(|tools| folder == *tools)))
}

fn paths<'a>(touches: impl Iterator<Item = &'a Touch>) -> Vec<String> {
    let files = touches.filter(|touch| !touch.real.starts_with("/dev") || touch.real.starts_with("/dev/shm"));
    files.take(FILES_MARKED).map(|touch| touch.real.display().to_string()).collect()
}

/// A finding that objects to nothing, by which the session's state learns of a step.
fn mark(step: Step, reason: &str, subjects: Vec<String>) -> Option<Finding> {
    let trace = |value| Trace { argument: step.word().to_owned(), value, vouched_by: None, read: None };
    (!subjects.is_empty()).then(|| Finding {
        traces: subjects.into_iter().map(trace).collect(),
        ..Finding::named(
            Stage::Sentinel,
            Effect::Allow,
            step.word(),
            format!("{reason}, which is now followed"),
        )
    })
}
