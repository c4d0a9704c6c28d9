//! The states that a shell may be in, and walking a command once for each of them.

use super::variables::Variables;
use super::{Stream, Walker};
use crate::core::shell::Unknowable;
use crate::core::shell::syntax::HOLE;

/// How many working folders are kept in mind after `cd`s that may have failed.
const MAX_FOLDERS: usize = 4;

/// How many ways one command may be read.
const MAX_READINGS: usize = 128;

/// All that may hold at one place in a script.
#[derive(Clone, PartialEq)]
pub struct State {
    variables: Variables,
    folders: Vec<String>,
    is_unreached: bool,
}

impl State {
    /// What holds after either of two ways through the script.
    pub fn or(mut self, other: Self) -> Self {
        if self.is_unreached != other.is_unreached {
            return if self.is_unreached { other } else { self };
        }
        self.variables.join(&other.variables);
        add_folders(&mut self.folders, other.folders);
        self
    }

    pub fn add_to(self, states: &mut Option<Self>) {
        *states = Some(match states.take() {
            Some(earlier) => earlier.or(self),
            None => self,
        });
    }

    pub fn never(self) -> Self {
        Self { is_unreached: true, ..self }
    }
}

fn add_folders(folders: &mut Vec<String>, more: Vec<String>) {
    for folder in more {
        if !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    if folders.len() > MAX_FOLDERS {
        folders.retain(|folder| *folder != HOLE.to_string());
        folders.truncate(MAX_FOLDERS - 1);
        folders.push(HOLE.into());
    }
}

/// What belongs to one process of the shell, and so starts anew in a subshell.
#[derive(Default)]
pub struct Process {
    /// The depth of its script's own lines.
    pub top: Option<usize>,
    /// How many loops, function calls and parts that may not run are around the current command.
    pub loops: usize,
    pub calls: usize,
    pub branches: usize,
    /// The states in which it left a turn of a loop, a function, and a line that had an error.
    pub broke: Option<State>,
    pub returned: Option<State>,
    pub aborted: Option<State>,
    traps: Vec<Trap>,
}

struct Trap {
    text: String,
    /// Whether the script may go on after it.
    interrupts: bool,
    /// Every state since it was set, as it may run in any.
    seen: State,
}

/// One of `count` possibilities, taken for the whole of a reading.
pub struct Choice {
    subject: String,
    count: usize,
    taken: usize,
}

impl Walker<'_> {
    pub(super) fn here(&self) -> State {
        let (variables, folders) = (self.variables.clone(), self.folders.clone());
        State { variables, folders, is_unreached: self.is_unreached }
    }

    pub(super) fn resume(&mut self, state: State) {
        State { variables: self.variables, folders: self.folders, is_unreached: self.is_unreached } = state;
    }

    pub(super) fn join(&mut self, other: impl Into<Option<State>>) {
        if let Some(other) = other.into() {
            self.resume(self.here().or(other));
        }
    }

    pub(super) fn may_be_in(&mut self, folders: Vec<String>) {
        add_folders(&mut self.folders, folders);
    }

    /// The state if the last command failed. The walker's own is that in which it succeeded.
    pub(super) fn failed(&mut self) -> State {
        self.failure.take().unwrap_or_else(|| self.here())
    }

    pub(super) fn cannot_fail(&mut self) {
        self.failure = Some(self.here().never());
    }

    /// Goes on whether the last command failed or not.
    pub(super) fn settle(&mut self) {
        let failure = self.failure.take();
        self.join(failure);
    }

    /// After an error in an expansion or an assignment, Bash goes on with the script's next line.
    pub(super) fn may_abort(&mut self) {
        self.here().add_to(&mut self.process.aborted);
    }

    pub(super) fn subshell<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let (before, site, failure) = (self.here(), self.site, self.failure.take());
        let inner =
            Process { calls: self.process.calls, branches: self.process.branches, ..Process::default() };
        let outer = std::mem::replace(&mut self.process, inner);
        let output = walk(self);
        self.doubts += usize::from(self.process.aborted.is_some());
        self.run_traps();
        self.resume(before);
        (self.site, self.failure, self.process) = (site, failure, outer);
        output
    }

    /// Walks what may not run, after which whatever it changed could be either way.
    pub(super) fn perhaps<T>(&mut self, walk: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.here();
        let output = walk(self);
        self.settle();
        self.join(before);
        output
    }

    /// Marks output that may not be printed, or not once, or not whole.
    pub(super) fn doubtful(&mut self, output: Stream) -> Stream {
        let Stream::Text(text) = &output else { return output };
        self.doubts += usize::from(text.contains(|c| c != HOLE));
        if text.is_empty() || text.ends_with(['\n', HOLE]) || text.contains("/**/") {
            return output;
        }
        // What is printed next may or may not be on the same line.
        self.has_lost = true;
        Stream::of(format!("{text}{HOLE}\n"))
    }

    /// One of `options`. The command is walked again with each of the others.
    pub(super) fn choose<T>(&mut self, subject: &str, options: Vec<T>) -> Option<T> {
        let count = options.len();
        let made = self.choices.iter().find(|choice| choice.subject == subject && choice.count == count);
        let taken = made.map(|choice| choice.taken);
        if taken.is_none() && count > 1 {
            self.spend(self.choices.len());
            self.choices.push(Choice { subject: subject.to_owned(), count, taken: 0 });
        }
        options.into_iter().nth(taken.unwrap_or(0))
    }

    /// Whether this reading is the second of two.
    pub(super) fn or_else(&mut self, subject: &str) -> bool {
        self.choose(subject, vec![false, true]) == Some(true)
    }

    /// Whether this reading is zsh's. A client runs the user's own shell, which may be either.
    pub(super) fn as_zsh(&mut self) -> bool {
        self.or_else("the shell")
    }

    /// Walks one command, once for each way of making the choices that it meets.
    pub(super) fn readings(&mut self, walk: impl Fn(&mut Self) -> Stream) -> Stream {
        let (before, outer, start) = (self.here(), std::mem::take(&mut self.choices), self.commands.len());
        let (mut outputs, mut succeeded, mut failed) = (Vec::new(), None, None);
        let branches = self.process.branches;
        for reading in 1.. {
            self.spend(4 * self.variables.len());
            let first = self.commands.len();
            let output = self.deeper(&walk);
            if reading == 1 && self.choices.is_empty() {
                self.choices = outer;
                return output;
            }
            self.drop_repeats(start, first);
            outputs.extend((!outputs.contains(&output)).then_some(output));
            self.failed().add_to(&mut failed);
            self.here().add_to(&mut succeeded);
            while self.choices.pop_if(|choice| choice.taken + 1 == choice.count).is_some() {}
            let Some(next) = self.choices.last_mut() else { break };
            next.taken += 1;
            if reading == MAX_READINGS || self.fuel == 0 {
                self.give_up(Unknowable::TooComplex);
                break;
            }
            self.resume(before.clone());
            self.process.branches = branches + 1;
        }
        self.resume(succeeded.unwrap_or(before));
        (self.failure, self.choices, self.process.branches) = (failed, outer, branches);
        if outputs.len() > 1 {
            self.doubts += 1;
            outputs = outputs.into_iter().map(|output| self.doubtful(output)).collect();
        }
        Stream::joined(outputs)
    }

    /// Drops the commands from `first` on that are already there between `start` and `first`.
    pub(super) fn drop_repeats(&mut self, start: usize, first: usize) {
        let mut new = self.commands.split_off(first);
        if self.spend(new.len() * (first - start)) {
            new.retain(|command| !self.commands.iter().skip(start).any(|old| old == command));
        }
        self.commands.append(&mut new);
    }

    pub(super) fn trap(&mut self, text: &str, interrupts: bool) {
        if !self.process.traps.iter().any(|trap| trap.text == text && trap.interrupts == interrupts) {
            self.process.traps.push(Trap { text: text.to_owned(), interrupts, seen: self.here() });
        }
    }

    pub(super) fn show_traps(&mut self) {
        let mut traps = std::mem::take(&mut self.process.traps);
        self.spend(traps.len() * (16 + 4 * self.variables.len()));
        for trap in &mut traps {
            trap.seen = trap.seen.clone().or(self.here());
        }
        self.process.traps = traps;
    }

    pub(super) fn run_traps(&mut self) {
        self.show_traps();
        for Trap { text, interrupts, seen } in std::mem::take(&mut self.process.traps) {
            self.doubts += 1;
            self.resume(seen.clone());
            let after = self.subshell(|walker| {
                walker.deeper(|walker| walker.in_place(&text, &Stream::Nothing));
                seen.clone().or(walker.here())
            });
            // It could change the shell between any two of the commands already walked.
            if text.contains(HOLE) && self.has_lost || interrupts && after != seen {
                self.give_up(Unknowable::Computed);
            }
        }
    }
}
