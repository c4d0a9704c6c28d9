//! Lists, conditions and loops: which states reach each command.

use super::state::State;
use super::variables::Value;
use super::{Stream, Walker};
use crate::core::shell::Unknowable;
use crate::core::shell::syntax::{Chain, HOLE, Kind, List, Pipeline, Word};

/// A loop's states have stopped growing well before this many turns.
const MAX_TURNS: usize = 24;

impl Walker<'_> {
    pub(super) fn list(&mut self, list: &List, input: &Stream) -> Stream {
        let output = self.condition(list, input);
        self.settle();
        output
    }

    /// A list whose success and failure are kept apart.
    fn condition(&mut self, list: &List, input: &Stream) -> Stream {
        let mut outputs = Vec::new();
        for chain in list {
            self.settle();
            let first = self.commands.len();
            outputs.push(match chain.background {
                true => self.subshell(|walker| walker.branch(|walker| walker.chain(chain, input))),
                false => self.chain(chain, input),
            });
            if chain.background {
                self.commands.iter_mut().skip(first).for_each(|command| command.in_background = true);
            }
            if chain.ends_line && self.process.top == Some(self.depth) {
                self.settle();
                let aborted = self.process.aborted.take();
                self.join(aborted);
            }
        }
        Stream::joined(outputs)
    }

    /// Walks a part of the script that not every run goes through.
    fn branch(&mut self, walk: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let is_unreached = self.is_unreached;
        self.process.branches += 1;
        let output = walk(self);
        self.process.branches -= 1;
        if is_unreached { Stream::Nothing } else { self.doubtful(output) }
    }

    fn chain(&mut self, chain: &Chain, input: &Stream) -> Stream {
        let mut outputs = Vec::new();
        let mut is_sure = true;
        for (index, pipeline) in chain.pipelines.iter().enumerate() {
            if index == 0 {
                outputs.push(self.pipeline(pipeline, input));
                continue;
            }
            let (succeeded, failed) = (self.here(), self.failed());
            is_sure &= !pipeline.on_failure && failed == failed.clone().never();
            if pipeline.on_failure {
                self.resume(failed);
                outputs.push(self.branch(|walker| walker.pipeline(pipeline, input)));
                self.failure = Some(self.failed());
                self.resume(succeeded.or(self.here()));
            } else {
                let walk = |walker: &mut Self| walker.pipeline(pipeline, input);
                outputs.push(if is_sure { walk(self) } else { self.branch(walk) });
                self.failure = Some(self.failed().or(failed));
            }
        }
        Stream::joined(outputs)
    }

    fn pipeline(&mut self, pipeline: &Pipeline, input: &Stream) -> Stream {
        let output = match pipeline.stages.as_slice() {
            [] => Stream::Nothing,
            [only] => self.node(only, input),
            [first @ .., last] => {
                let was_piped = std::mem::replace(&mut self.is_piped, true);
                let piped =
                    first.iter().fold(input.clone(), |input, it| self.subshell(|w| w.node(it, &input)));
                self.is_piped = was_piped;
                // zsh runs the last stage in the shell itself.
                let output = self.perhaps(|walker| walker.node(last, &piped));
                // A filter is taken to pass on all its input. Of a pattern, any part is still that pattern.
                if output.text().contains('*') { output } else { self.doubtful(output) }
            }
        };
        if pipeline.negated {
            self.settle();
        }
        output
    }

    pub(super) fn kind(&mut self, kind: &Kind, input: &Stream) -> Stream {
        match kind {
            Kind::Simple { assignments, words } => self.simple(assignments, words, input),
            Kind::Declaration { words, assignments } => self.declaration(words, assignments),
            Kind::Subshell(list) => self.subshell(|walker| walker.list(list, input)),
            Kind::Group(list) => self.condition(list, input),
            Kind::If { arms, otherwise } => self.conditional(arms, otherwise, input),
            Kind::Case { words, arms } => {
                words.iter().for_each(|word| drop(self.perhaps(|walker| walker.string(word))));
                let arm = |arm| self.perhaps(|walker| walker.branch(|walker| walker.list(arm, input)));
                Stream::joined(arms.iter().map(arm).collect())
            }
            Kind::While { condition, body, until } => self.while_loop(condition, body, *until, input),
            Kind::For { name, items, body } => self.for_loop(name, items, body, input),
            Kind::Function { name, body } => self.define(name, body),
        }
    }

    fn conditional(&mut self, arms: &[(List, List)], otherwise: &List, input: &Stream) -> Stream {
        let (mut outputs, mut ends) = (Vec::new(), None);
        for (condition, commands) in arms {
            outputs.push(self.branch(|walker| walker.condition(condition, input)));
            let failed = self.failed();
            outputs.push(self.branch(|walker| walker.list(commands, input)));
            self.here().add_to(&mut ends);
            self.resume(failed);
        }
        outputs.push(self.branch(|walker| walker.list(otherwise, input)));
        self.resume(ends.into_iter().fold(self.here(), |last, earlier| earlier.or(last)));
        Stream::joined(outputs)
    }

    fn while_loop(&mut self, condition: &List, body: &List, until: bool, input: &Stream) -> Stream {
        let mut ends: Option<State> = None;
        let output = self.repeat(|walker| {
            let asked = walker.condition(condition, input);
            let (succeeded, failed) = (walker.here(), walker.failed());
            let (goes_on, ended) = if until { (failed, succeeded) } else { (succeeded, failed) };
            ended.add_to(&mut ends);
            walker.resume(goes_on);
            Stream::joined(vec![asked, walker.list(body, input)])
        });
        self.join(ends);
        output
    }

    fn for_loop(&mut self, name: &str, items: &[Word], body: &List, input: &Stream) -> Stream {
        let mut items: Vec<_> = items.iter().flat_map(|item| self.fields(item)).collect();
        items.extend(items.is_empty().then(|| HOLE.to_string()));
        let (mut outputs, mut ends) = (Vec::new(), None);
        for item in items {
            let turn = |walker: &mut Self| {
                walker.store(name, Value::of(&item));
                let output = walker.list(body, input);
                walker.process.broke.clone().into_iter().for_each(|left| left.add_to(&mut ends));
                output
            };
            // A hole or a wildcard stands for any number of items.
            outputs.push(if item.contains([HOLE, '*', '?', '[']) {
                self.repeat(turn)
            } else {
                self.turn(turn)
            });
        }
        self.join(ends);
        Stream::joined(outputs)
    }

    /// One turn of a loop. Where `break` or `continue` left it, any loop around it may go on.
    fn turn(&mut self, walk: impl FnOnce(&mut Self) -> Stream) -> Stream {
        let outer = self.process.broke.take();
        self.process.loops += 1;
        let output = self.deeper(walk);
        self.process.loops -= 1;
        let left = std::mem::replace(&mut self.process.broke, outer);
        if let Some(left) = left.clone().filter(|_| self.process.loops > 0) {
            left.add_to(&mut self.process.broke);
        }
        self.join(left);
        output
    }

    /// Any number of turns: they are walked until one starts in no state that the last did not.
    fn repeat(&mut self, mut walk: impl FnMut(&mut Self) -> Stream) -> Stream {
        let start = self.commands.len();
        for _ in 0..MAX_TURNS {
            let (before, first) = (self.here(), self.commands.len());
            let output = self.branch(|walker| walker.turn(&mut walk));
            self.drop_repeats(start, first);
            self.resume(before.clone().or(self.here()));
            if self.here() == before {
                return output;
            }
        }
        self.give_up(Unknowable::TooComplex);
        Stream::unknown()
    }

    /// `exit`, `return`, `break` or `continue`. Where one has no meaning, Bash complains and goes on.
    pub(super) fn jump(&mut self, name: &str, words: &[String]) {
        let (here, process) = (self.here(), &mut self.process);
        let leaves = match name {
            "exit" => true,
            "return" => {
                here.add_to(&mut process.returned);
                process.calls > 0
            }
            _ => {
                here.add_to(&mut process.broke);
                process.loops > 0
            }
        };
        self.doubts += usize::from(!self.is_unreached);
        self.is_unreached |= leaves && words.len() < 2 && !words.iter().any(|word| word.starts_with("--"));
    }
}
