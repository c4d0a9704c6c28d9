//! What a line of shell would do, worked out without running it.
//!
//! The text is parsed (`syntax`) and stepped through as a shell would (`walk`), with every value
//! that the text does not give left as a hole. The `catalogue` says what each program does with its
//! arguments. Which files are secret or protected is not decided here: the gate judges the touches.

mod arguments;
mod catalogue;
mod code;
#[cfg(not(public_only))]
mod laws;
mod pattern;
mod risk;
mod syntax;
mod walk;

use std::fmt;
use std::path::{Path, PathBuf};

pub use catalogue::Catalogue;
pub use code::patch;
#[cfg(not(public_only))]
pub use laws::loosening;
pub use risk::Risk;

use super::util::json::Node;
use super::util::paths::{Places, Touch};
use super::util::text;
use crate::core::model::{Grade, Level, Permission};
use catalogue::Language;

/// Longer shell text is refused.
pub const MAX_BYTES: usize = 1 << 20;

/// How a stretch of a word that is known only at run time is shown.
pub const UNKNOWN: &str = "…";

/// Everything that `text` would run if a shell in `cwd` were given it.
pub fn analyse(text: &str, cwd: &Path, places: &Places, catalogue: &Catalogue) -> Script {
    if text.len() > MAX_BYTES {
        return Script { commands: vec![Command::unknowable(Unknowable::TooLong)] };
    }
    Script { commands: walk::commands(text.trim_start_matches('\u{feff}'), cwd, places, catalogue) }
}

/// As [`analyse`], for a shell call's `command`. Its `shell`, if it has one, names what will run that.
pub fn analyse_call(arguments: Node, cwd: &Path, places: &Places, catalogue: &Catalogue) -> Script {
    let Some(text) = arguments.get_text("command") else { return Script::missing() };
    let Some(shell) = arguments.get_text("shell") else { return analyse(&text, cwd, places, catalogue) };
    let name = shell.rsplit(['/', '\\']).next().unwrap_or_default().trim_end_matches(".exe");
    let name = match catalogue.program(name).and_then(|program| program.language) {
        Some(Language::Shell) => return analyse(&text, cwd, places, catalogue),
        Some(Language::OtherShell) => name,
        _ => "cmd",
    };
    analyse(&walk::quoted(&[name, "-c", &text].map(str::to_owned)), cwd, places, catalogue)
}

/// The simple commands of some shell text. A wrapper and what it wraps are a command each.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Script {
    pub commands: Vec<Command>,
}

impl Script {
    /// The first of the commands with the highest level.
    pub fn strictest(&self) -> Option<&Command> {
        self.commands.iter().rev().max_by_key(|command| command.level())
    }

    /// The strictest command's grade; destructive, or using the network, if any command is.
    pub fn grade(&self) -> Grade {
        let mut grade = self.strictest().map_or_else(|| Risk::Read.grade(), Command::grade);
        if !grade.reaches_outside() && self.targets().any(|target| !target.is_loopback()) {
            grade.permissions.push(Permission::NetworkEgress);
        }
        Grade { destructive: self.commands.iter().any(|command| command.risk().is_destructive()), ..grade }
    }

    pub fn touches(&self) -> impl Iterator<Item = &Touch> {
        self.commands.iter().flat_map(|command| &command.touches)
    }

    pub fn targets(&self) -> impl Iterator<Item = &Target> {
        self.commands.iter().flat_map(|command| &command.targets)
    }

    /// What a shell call with no text to read amounts to.
    fn missing() -> Self {
        let why = Unknowable::Syntax { line: 1, expected: "a string in the `command` argument".into() };
        Self { commands: vec![Command::unknowable(why)] }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Command {
    /// The program's bare name and its arguments, expanded, without assignments or the options
    /// that precede a subcommand: `CI=1 /bin/git -C app push` is `git push`. Empty where there is
    /// only a redirection, or nothing could be parsed.
    pub words: Vec<String>,
    /// What `words` leaves out that changes their effect: each folder that it may run in, then those options.
    pub setting: Vec<String>,
    pub nature: Nature,
    /// What made it risky, where the words alone do not show it: a path, or a statement.
    pub detail: Option<String>,
    pub touches: Vec<Touch>,
    /// Files that it names for no known purpose, with the most that it may do to each. They count
    /// as touched if they are protected.
    pub mentions: Vec<Touch>,
    pub targets: Vec<Target>,
    pub sweeps: Vec<Sweep>,
    /// Whether the shell goes on without waiting for it.
    pub in_background: bool,
    pub start: Start,
    loss: Loss,
}

/// How a command's program is found and started, which its words do not show.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Start {
    pub is_by_path: bool,
    /// Whether the text has set a variable or defined anything by then.
    pub has_variables: bool,
    /// Whether it runs in a container, or on another machine.
    pub is_elsewhere: bool,
}

/// What is known of the harm for which a command is held.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Loss {
    Unknown,
    /// It stays within the repositories of the command's sweeps.
    InRepository,
    /// There is more to it than a loss of work or history.
    Other,
}

/// Uncommitted work that git is told to take out of a tree. Only the repository knows which files that is.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Sweep {
    pub folder: PathBuf,
    /// Empty for the whole tree.
    pub pathspecs: Vec<String>,
    /// Whether it takes changes to tracked files, untracked files, and ignored ones.
    pub changes: bool,
    pub untracked: bool,
    pub ignored: bool,
    /// Patterns of the files that it leaves.
    pub spared: Vec<String>,
    /// The words that may name a commit whose files it writes. `None` for one that is computed.
    pub revisions: Vec<Option<String>>,
}

impl Sweep {
    /// A command that only moves refs takes none.
    pub fn takes_files(&self) -> bool {
        self.changes || self.untracked || self.ignored
    }

    /// The options with which `git ls-files` lists the files that it may take.
    pub fn listing(&self) -> Vec<&'static str> {
        let others: &[&str] = match (self.untracked, self.ignored) {
            (true, true) => &["--others"],
            (true, false) => &["--others", "--exclude-standard"],
            (false, true) => &["--others", "--ignored", "--exclude-standard"],
            (false, false) => &[],
        };
        others.iter().copied().chain(self.changes.then_some("--cached")).collect()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Nature {
    Known(Risk),
    Unknowable(Unknowable),
}

/// Why there is no telling what would run.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unknowable {
    #[error("runs a program or code that is known only at run time; write the command out")]
    Computed,
    #[error("is in a grammar other than Bash's, and is not plainly a read; write it for Bash")]
    Foreign,
    #[error("cannot be parsed: line {line} needs {expected}")]
    Syntax { line: usize, expected: String },
    #[error("nests or repeats too much to be followed; split it into simpler commands")]
    TooComplex,
    #[error("is past the limit of 1 MiB, or of 40,000 commands and words; put long content in a file")]
    TooLong,
}

/// Whom a command talks to.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub kind: TargetKind,
    /// As the program gets it, with [`UNKNOWN`] for what is computed at run time.
    pub value: String,
    /// Whether data or a change goes to it, beyond the request for something.
    pub sends: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TargetKind {
    /// With its scheme, which is `http` where the command left it out.
    Url,
    Host,
    /// A remote of git or rclone, by name.
    Remote,
    /// A mail address.
    Recipient,
}

impl Command {
    fn new(words: Vec<String>, risk: Risk) -> Self {
        Self {
            words,
            setting: Vec::new(),
            nature: Nature::Known(risk),
            detail: None,
            touches: Vec::new(),
            mentions: Vec::new(),
            targets: Vec::new(),
            sweeps: Vec::new(),
            in_background: false,
            start: Start::default(),
            loss: Loss::Unknown,
        }
    }

    fn unknowable(why: Unknowable) -> Self {
        Self { nature: Nature::Unknowable(why), ..Self::new(Vec::new(), Risk::Read) }
    }

    pub fn is_known(&self) -> bool {
        matches!(self.nature, Nature::Known(_))
    }

    /// The first folder that it may work in, if it is git.
    pub fn git_folder(&self) -> Option<PathBuf> {
        let start =
            PathBuf::from(self.setting.first().filter(|_| self.words.first().is_some_and(|it| it == "git"))?);
        let moves =
            self.setting.iter().zip(self.setting.iter().skip(1)).filter(|(option, _)| *option == "-C");
        Some(moves.fold(start, |folder, (_, to)| folder.join(to)))
    }

    /// Each folder that it may run in.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.setting.iter().take_while(|it| it.starts_with('/')).map(PathBuf::from).chain(self.git_folder())
    }

    pub fn changes_lodestar(&self) -> bool {
        self.risk() == Risk::Governance
    }

    /// Whether it is held only for the processes of this machine that it may signal.
    pub fn only_signals(&self) -> bool {
        let signals = |name: &String| ["kill", "pkill", "killall", "fuser"].contains(&name.as_str());
        self.risk() == Risk::System && !self.start.is_elsewhere && self.words.first().is_some_and(signals)
    }

    /// Whether it is held only for what a snapshot of its repository could bring back.
    pub fn is_undoable(&self) -> bool {
        self.loss == Loss::InRepository && self.risk().is_local_loss()
    }

    fn risk(&self) -> Risk {
        match self.nature {
            Nature::Known(risk) => risk,
            Nature::Unknowable(Unknowable::TooLong) => Risk::Forbidden,
            Nature::Unknowable(_) => Risk::Risky,
        }
    }

    pub fn level(&self) -> Level {
        self.risk().level()
    }

    pub fn grade(&self) -> Grade {
        self.risk().grade()
    }

    /// A short, stable name for what graded it.
    pub fn rule(&self) -> &'static str {
        match self.nature {
            Nature::Known(risk) => risk.word(),
            Nature::Unknowable(Unknowable::Computed) => "unknowable",
            Nature::Unknowable(Unknowable::Foreign) => "other-grammar",
            Nature::Unknowable(Unknowable::Syntax { .. }) => "unparsed",
            Nature::Unknowable(Unknowable::TooComplex) => "too-complex",
            Nature::Unknowable(Unknowable::TooLong) => "too-long",
        }
    }

    /// The command, short enough for a sentence. It quotes the agent: escape it for display.
    pub fn label(&self) -> String {
        match self.words.as_slice() {
            [] => "the shell text".to_owned(),
            _ => format!("`{}`", text::clip(&self.to_string(), 120)),
        }
    }

    /// A sentence that names the command and says what it does.
    pub fn reason(&self) -> String {
        let subject = self.label();
        let detail = self.detail.as_ref().map(|detail| format!(" ({})", text::clip(detail, 120)));
        match &self.nature {
            Nature::Known(risk) => format!("{subject} {}{}", risk.description(), detail.unwrap_or_default()),
            Nature::Unknowable(why) => format!("{subject} {why}"),
        }
    }

    /// Takes on `risk` if that is stricter than what is known so far.
    pub fn raise(&mut self, risk: Risk, detail: Option<&str>) {
        if risk.level() >= Level::L4 && !risk.is_local_loss() {
            self.loss = Loss::Other;
        }
        if risk.level() > self.level() {
            self.nature = Nature::Known(risk);
            self.detail = detail.map(shown);
        }
    }

    fn give_up(&mut self, why: Unknowable) {
        self.loss = Loss::Other;
        if self.level() < Level::L4 {
            self.nature = Nature::Unknowable(why);
        }
    }
}

impl fmt::Display for Command {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.words.join(" "))
    }
}

fn shown(text: &str) -> String {
    text.replace(syntax::HOLE, UNKNOWN)
}

#[cfg(test)]
mod tests;
