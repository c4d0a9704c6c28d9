//! What a session did to its project: files and commits. The log names them. The diffs are in the
//! snapshots, which only the machine that ran it has.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{Detail, Excerpt, setup_of};
use crate::core::gate::Rulebook;
use crate::core::home::Home;
use crate::core::log::event::{Changed, Commit, How, Occupant, RulesApplied};
use crate::core::log::{self, Event, Place};
use crate::core::model::Time;
use crate::core::util::text::count;
use crate::undo::diff::{File, learn_settings};
use crate::undo::history::{self, Net};
use crate::undo::{Part, Tree, shown};

/// A command can make files without end. Past this many, the log's names are only counted.
const MAX_NAMED: usize = 10_000;

#[derive(Clone, Debug, Serialize)]
pub struct Work {
    /// Sorted by path.
    pub files: Vec<File>,
    /// How many more there are.
    pub files_left_out: u64,
    pub commits: Excerpt<Commit>,
    /// Programs that ran whole in a sandbox. No snapshot is taken of what they do by themselves.
    pub programs: Excerpt<Program>,
    /// Why the files may not be all, or not all the agent's.
    pub caveats: Vec<String>,
    #[serde(skip)]
    named: BTreeMap<String, How>,
    /// Changes that the log counts and does not name.
    #[serde(skip)]
    unnamed: u64,
    /// Calls whose changes are in doubt.
    #[serde(skip)]
    doubted: u64,
    #[serde(skip)]
    is_on_record: bool,
}

#[derive(Clone, Debug, Serialize)]
pub struct Program {
    pub command: String,
    /// How, if it has.
    pub ended: Option<String>,
}

impl Work {
    pub(super) fn new(detail: Detail) -> Self {
        let (files, caveats, named) = Default::default();
        let (commits, programs) = (Excerpt::new(detail.rows), Excerpt::new(detail.rows));
        Self {
            files,
            files_left_out: 0,
            commits,
            programs,
            caveats,
            named,
            unnamed: 0,
            doubted: 0,
            is_on_record: false,
        }
    }

    pub(super) fn apply(&mut self, event: &Event) {
        match event {
            Event::Changed(changed) => self.add(changed),
            Event::SandboxEntered(entered) if entered.occupant == Some(Occupant::Agent) => self
                .programs
                .add(self.programs.total(), Program { command: entered.command.clone(), ended: None }),
            Event::SandboxLeft(left) => {
                let latest = self.programs.iter_mut().last().filter(|program| program.ended.is_none());
                latest.into_iter().for_each(|program| program.ended = Some(left.ended.clone()));
            }
            _ => {}
        }
    }

    fn add(&mut self, Changed { changes, .. }: &Changed) {
        self.is_on_record = true;
        self.doubted += u64::from(changes.doubt.is_some());
        self.unnamed += changes.total.saturating_sub(changes.files.len() as u64);
        changes.commits.iter().for_each(|commit| self.commits.add(self.commits.total(), commit.clone()));
        for file in changes.files.iter().filter(|file| !file.is_gits_own()) {
            let how = match (self.named.remove(&file.path), file.how) {
                (Some(How::Added), How::Removed) => continue,
                (Some(How::Added), _) => How::Added,
                (Some(How::Removed), How::Added) => How::Modified,
                (_, how) => how,
            };
            if self.named.len() < MAX_NAMED {
                self.named.insert(file.path.clone(), how);
            } else {
                self.unnamed += 1;
            }
        }
    }

    /// Lists the files as the log names them.
    pub(super) fn finish(mut self, detail: Detail) -> Self {
        self.list(Vec::new(), 0, detail);
        self
    }

    /// Puts in the diffs, if this machine has them. `writers` is how many calls could have changed files.
    pub(super) fn add_diffs(
        &mut self,
        (place, home): (&Place, &Home),
        (rules, started): (&[RulesApplied], Time),
        writers: u64,
        detail: Detail,
    ) {
        let setup = rules
            .last()
            .filter(|_| writers > 0 && log::is_own(place, home))
            .and_then(|it| setup_of(it, home));
        let found = setup.and_then(|setup| Some((Tree::nearest(&setup)?, setup)));
        let why_not = match found {
            None if self.is_on_record => {
                "The snapshots of this session are not here, so there are no diffs.".to_owned()
            }
            None if writers > 0 => {
                format!(
                    "Not known: {} could change files, and no snapshot of them is here.",
                    count(writers, "call")
                )
            }
            Some((tree, setup)) if self.is_on_record => {
                let read = || -> Result<_, Box<dyn std::error::Error>> {
                    let mut book = Rulebook::new(&setup)?;
                    rules.iter().for_each(|rules| book.scanner.take_hints(&rules.secrets));
                    let net = history::of_session(tree, &place.session, started)?;
                    learn_settings(&net.store, &net.changes, &mut book.scanner)?;
                    Ok((net, book))
                };
                match read().and_then(|(net, book)| Ok(self.compare(net, &book, detail)?)) {
                    Ok(()) => return,
                    Err(error) => format!("There are no diffs, because {error}."),
                }
            }
            _ => return,
        };
        self.caveats.push(why_not);
    }

    fn compare(&mut self, net: Net, book: &Rulebook, detail: Detail) -> Result<(), crate::undo::UndoError> {
        let Net { store, mut changes, touched } = net;
        changes.retain(|change| matches!(change.part, Part::File | Part::Setting));
        let left_out = changes.split_off(changes.len().min(detail.rows.saturating_mul(2))).len();
        let mut files = File::with_diffs(&store, &changes, Some(&book.scanner))?;
        let mut earlier = String::new();
        for file in &mut files {
            if std::mem::replace(&mut earlier, file.path.clone()) == file.path {
                add_note(file, "again, after something else had changed it");
            }
            shorten(file, detail.diff_lines);
        }
        for path in &touched {
            self.named.remove(&*book.scanner.redact_text(&shown(path)));
        }
        // If the snapshots have all that the log names, they have what it only counts.
        if self.named.is_empty() && !touched.is_empty() {
            self.unnamed = 0;
        }
        self.list(files, left_out as u64, detail);
        Ok(())
    }

    fn list(&mut self, mut files: Vec<File>, left_out: u64, detail: Detail) {
        let named =
            |(path, how): (&String, &How)| File { path: path.clone(), how: *how, note: None, diff: None };
        files.extend(self.named.iter().map(named));
        files.sort_by(|one, other| one.path.cmp(&other.path));
        let more = files.split_off(files.len().min(detail.rows.saturating_mul(2))).len();
        (self.files, self.files_left_out) = (files, left_out + more as u64);
        let unnamed = format!("The log counts {} that it does not name.", count(self.unnamed, "more change"));
        let doubted = format!(
            "For {}, it is not certain that these are its changes, or all of them; `lodestar changes` says why.",
            count(self.doubted, "call")
        );
        let caveats = [(self.unnamed > 0).then_some(unnamed), (self.doubted > 0).then_some(doubted)];
        self.caveats = caveats.into_iter().flatten().collect();
    }
}

fn shorten(file: &mut File, lines: usize) {
    let Some(diff) = &mut file.diff else { return };
    let kept: usize = diff.split_inclusive('\n').take(lines).map(str::len).sum();
    // One line can be a whole file.
    let rest = diff.split_off(diff.floor_char_boundary(kept.min(lines.saturating_mul(200))));
    if !rest.is_empty() {
        add_note(file, &format!("{} left out; `--all` has them", count(rest.lines().count(), "more line")));
    }
}

fn add_note(file: &mut File, more: &str) {
    file.note = Some(file.note.take().map_or_else(|| more.to_owned(), |note| format!("{note}; {more}")));
}
