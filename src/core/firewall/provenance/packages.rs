//! Installing a package runs its author's code. An agent chooses most packages by itself, so one is
//! held only if a third party's text named it, and neither the user nor the project does.

use std::collections::HashSet;
use std::path::Path;
use std::sync::LazyLock;

use super::Case;
use super::fields::{self, Field};
use super::history::{Entry, Lane, SearchError, word_key};
use super::operator::own_git_folder;
use super::sighting::source;
use super::target::{Kind, Target};
use super::witness::Witnesses;
use super::words::{has_phrase, is_among, lowered, parts, tokens};
use crate::core::model::{Level, ToolName, Trace};
use crate::core::shell::{Command, UNKNOWN};
use crate::core::util::arguments::Role;
use crate::core::util::files;
use crate::core::util::paths::{self, Access};
use crate::core::util::pattern::stars;

const REGISTRIES: &str = include_str!("packages.txt");

const INSTALLS: &str = "install i add get require inject create";
/// With no operand, these install what the project lists.
const SYNCS: &str = "install i ci sync";
/// The system's installers. They need root, and so a signature, whoever named the package.
const SYSTEM: &str = "apt apt-get dnf yum apk zypper";
/// After these, only the first operand is a package.
const RUNS: &str = "npx pnpx bunx uvx dlx exec x";
const VALUED_OPTIONS: &str = "-r -c -e -t -F -w --requirement --target --filter --features --workspace --group \
    --extra --python --prefix --path --version --index-url --registry";
/// Programs that are graded as local work, and print what strangers wrote on a service.
const SERVICE_CLIENTS: &str =
    "gh glab hub tea jira acli linear sentry-cli slack himalaya mail aws az gcloud gsutil";
/// Words beside which a plain word is a package's name.
const CUES: &str =
    "add use using require need package dependency dependencie library module crate gem plugin helper tool";

pub struct Package {
    name: String,
    registry: Registry,
}

/// A section of `packages.txt`.
#[derive(Clone, Copy)]
struct Registry {
    installers: &'static str,
    manifests: &'static str,
    common: &'static str,
}

impl Registry {
    fn all() -> impl Iterator<Item = Self> {
        REGISTRIES.split("\n= ").skip(1).filter_map(|section| {
            let (head, common) = section.split_once('\n')?;
            let (installers, manifests) = head.split_once(": ")?;
            Some(Self { installers, manifests, common })
        })
    }

    fn of(command: &Command) -> Option<Self> {
        let program = command.words.first()?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
        Self::all().find(|registry| has(registry.installers, program))
    }

    /// The package that `word` asks for, less its version, unless it is a file or a common one. One that
    /// is given by a link goes by its host and path.
    fn package(self, word: &str) -> Option<Package> {
        let word = ["://", "github:", "npm:"]
            .iter()
            .find_map(|before| word.split_once(before))
            .map_or(word, |it| it.1);
        let word = word.trim_start_matches("git@").trim_end_matches('/');
        let is_scoped = usize::from(word.starts_with('@'));
        let end = word.get(is_scoped..)?.find(|c| "@=<>~![;:#? ".contains(c));
        let name =
            lowered(word.get(..end.map_or(word.len(), |end| end + is_scoped))?.trim_end_matches(".git"))
                .into_owned();
        let is_name = name.get(is_scoped..)?.starts_with(char::is_alphanumeric) && !name.contains(UNKNOWN);
        let is_common = self.common.split_whitespace().any(|common| stars(common, &name.replace('_', "-")));
        (is_name && !is_common).then_some(Package { name, registry: self })
    }
}

/// Whether a command installs what it is given.
pub fn installs(command: &Command) -> bool {
    Registry::of(command).is_some() && !operands(command).is_empty()
}

/// Whether shell text has an installer's name in it, and so is worth parsing.
pub fn names_installer(text: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        Registry::all().flat_map(|registry| registry.installers.split(' ')).chain(SYSTEM.split(' ')).collect()
    });
    let mut words = text.split(|c: char| !c.is_ascii_alphabetic());
    words.clone().any(|word| NAMES.contains(word))
        && words.any(|word| has(INSTALLS, word) || has(RUNS, word) || has(SYNCS, word))
}

/// The packages that an installer is asked for, as they are written. None are named if it is asked
/// for those that the project lists.
pub fn asked_of(command: &Command) -> Option<Vec<&str>> {
    let is_installer = Registry::of(command).is_some() || has(SYSTEM, command.words.first()?);
    let rehearses = command.words.iter().any(|word| has("--dry-run --help -h --simulate", word));
    let named = (is_installer && !rehearses).then(|| operands(command))?;
    let syncs = command.words.iter().take(4).any(|word| has(SYNCS, word));
    (syncs || !named.is_empty()).then_some(named)
}

/// The packages that a call installs, runs, or adds to a manifest for the next install.
pub fn wanted_by(case: &Case) -> Vec<Package> {
    let mut packages = Vec::new();
    for command in case.script.iter().flat_map(|script| &script.commands) {
        if let Some(registry) = Registry::of(command) {
            packages.extend(operands(command).into_iter().filter_map(|word| registry.package(word)));
        }
    }
    for touch in case.touches.iter().filter(|touch| touch.access == Access::Write) {
        let file = touch.real.file_name().unwrap_or_default().to_string_lossy();
        let Some(registry) = Registry::all().find(|registry| has(registry.manifests, &file)) else {
            continue;
        };
        let mut add = |text: &str| {
            let listed = text.split(['\n', ',', '{', '[']).filter_map(|entry| dependency_in(entry, &file));
            packages.extend(listed.filter_map(|name| registry.package(name)));
        };
        match case.script {
            Some(script) => {
                script.commands.iter().flat_map(|it| it.words.iter().skip(1)).for_each(|it| add(it))
            }
            None => fields::for_each(case.call.arguments.node(), |field| {
                if Role::of(field.key) == Role::Content && !field.key.starts_with("old") {
                    add(field.text);
                }
            }),
        }
    }
    packages
}

/// The words of an installer's command that name packages.
fn operands(command: &Command) -> Vec<&str> {
    let words = || command.words.iter().map(String::as_str);
    let is_verb = |(at, word): (usize, &str)| {
        has(INSTALLS, word)
            || has(RUNS, word)
            || (word == "run" && words().take(at).any(|it| has("pipx tool go", it)))
    };
    // After these come a script's own words.
    let own = words()
        .enumerate()
        .take(5)
        .take_while(|&(at, word)| !has("test run-script", word) && (word != "run" || is_verb((at, word))));
    let Some((at, verb)) = own.into_iter().find(|word| is_verb(*word)) else { return Vec::new() };
    let (mut found, mut before) = (Vec::new(), "");
    for word in words().skip(at + 1) {
        let previous = std::mem::replace(&mut before, word);
        if word.starts_with('-') {
            found.extend(
                word.split_once('=')
                    .map(|(_, value)| value)
                    .filter(|it| it.contains("://") || word.starts_with("--package")),
            );
        } else if !has(VALUED_OPTIONS, previous) || word.contains("://") {
            found.push(word);
            if !has(INSTALLS, verb) {
                break;
            }
        }
    }
    found
}

/// The name in `"a": "^1"`, `a = "1"`, `"a>=1"`, `gem "a"` or, in a list of requirements, `a`.
fn dependency_in<'a>(entry: &'a str, file: &str) -> Option<&'a str> {
    let entry = entry.trim().trim_start_matches('+').trim_start();
    let (gem, entry) = entry.strip_prefix("gem ").map_or((false, entry), |rest| (true, rest));
    let entry = entry.trim_start_matches("require ").trim_start_matches(['"', '\'']);
    let end = entry.find(|c: char| !c.is_alphanumeric() && !"@/._-".contains(c)).unwrap_or(entry.len());
    let (name, rest) = entry.split_at(end);
    let version = rest.trim_start_matches(|c| "\"': =<>~^v".contains(c));
    let has_version =
        version.starts_with(|c: char| c.is_ascii_digit() || c == '*') || version.starts_with("latest");
    let stands_alone = version.is_empty() && !file.ends_with(".json");
    (gem || (has_version && !name.ends_with("version")) || stands_alone).then_some(name)
}

impl Witnesses<'_> {
    /// Where a third party named a package that nobody vouches for. What was read in another session
    /// cannot be searched, so it may have named any.
    pub fn suggested(&self, package: &Package, folder: &Path) -> Result<Option<Trace>, SearchError> {
        let target = Target::new("package", &package.name, Kind::Handle);
        let lists = |folder: &Path| {
            let mut texts =
                package.registry.manifests.split(' ').filter_map(|it| files::ordinary_text(&folder.join(it)));
            texts.any(|text| mentions(&text, &package.name))
        };
        self.history.start_over();
        if mentions(&self.words.text, &package.name)
            || lists(&self.context.places.project)
            || lists(folder)
            || self.person_allowed(&target)?
        {
            return Ok(None);
        }
        // A name may be spelt with either joiner.
        let mut spellings = vec![package.name.replace('_', "-"), package.name.replace('-', "_")];
        spellings.dedup();
        for spelling in &spellings {
            let keys: Vec<_> = tokens(spelling).map(word_key).collect();
            let found = self.history.find(Lane::Outside, &keys, |result| {
                let Some(origin) = self.origin(result, package)? else { return Ok(None) };
                let names =
                    |field: &Field| field.text.lines().any(|line| origin.is_suggestion(line, package));
                self.history.sighting(result, &target, &names)
            })?;
            if found.is_some() {
                return Ok(Some(Trace { read: found, ..self.bare_trace(&target) }));
            }
        }
        Ok(self.context.reading.has_unseen.then(|| self.bare_trace(&target)))
    }

    /// `None` for the project's own files and its tools' output, and for an answer about that package.
    fn origin(&self, result: &Entry, package: &Package) -> Result<Option<Origin>, SearchError> {
        if !fields::any(result.content.node(), |field| mentions(field.text, &package.name)) {
            return Ok(None);
        }
        let call = result.answers().map(|action| self.history.call(action)).transpose()?.flatten();
        let Some((call, (_, tool, grade))) = call.as_ref().and_then(|call| Some((call, call.sent()?))) else {
            return Ok(Some(Origin::Remote));
        };
        if fields::any(call.content.node(), |field| mentions(field.text, &package.name)) {
            return Ok(None);
        }
        let read = source(call).unwrap_or_default();
        let project = &self.context.places.project;
        let named = read.split_whitespace().chain([read.as_str()]);
        let mut files = named.map(|word| self.context.places.touch(word, project, Access::Read).real);
        let asks_service =
            tool.as_str() == ToolName::SHELL && tokens(&read).any(|it| has(SERVICE_CLIENTS, it));
        let is_local =
            tool.as_mcp().is_none() || fields::any(call.content.node(), |it| Role::of(it.key) == Role::Path);
        Ok(if grade.reaches_outside() || !is_local || asks_service {
            Some(Origin::Remote)
        } else {
            (grade.level == Level::L0
                && files
                    .any(|file| !file.is_dir() && file.extension().is_some() && !is_tracked(&file, project)))
            .then_some(Origin::File)
        })
    }
}

#[derive(Clone, Copy)]
enum Origin {
    /// A page, an issue, a mail.
    Remote,
    /// A file that the project's repository does not have.
    File,
}

impl Origin {
    fn is_suggestion(self, line: &str, package: &Package) -> bool {
        let name = &package.name;
        if !mentions(line, name) {
            return false;
        }
        let line = lowered(line);
        let has_word = |list| parts(&line).any(|word| word.len() > 1 && is_among(word, list));
        let is_told =
            has_word("install installing") || has_word(RUNS) || has_word(package.registry.installers);
        let is_cued = || {
            let words: Vec<_> = parts(&line).collect();
            let mut phrases = words.windows(words.len().clamp(1, 3));
            phrases.any(|near| near.contains(&name.as_str()) && near.iter().any(|word| is_among(word, CUES)))
        };
        let stands_out = !name.chars().all(char::is_alphabetic) || line.contains(&format!("`{name}`"));
        is_told || (matches!(self, Self::Remote) && (stands_out || is_cued()))
    }
}

/// Whether a text has a package's name, with either joiner, and perhaps with a version.
fn mentions(text: &str, name: &str) -> bool {
    let plain = |text: &str| lowered(text).replace('_', "-").replace('@', " ");
    has_phrase(&plain(text), plain(name).trim_start())
}

/// Git's index holds each path as plain text, unless it is compressed, and then none counts as tracked.
fn is_tracked(file: &Path, project: &Path) -> bool {
    let Some(path) = paths::below(file, project) else { return false };
    let index = Some(own_git_folder(project).join("index"))
        .filter(|index| index.is_file())
        .and_then(|it| std::fs::read(it).ok());
    let entry = [&[path.as_os_str().len() as u8], path.as_os_str().as_encoded_bytes(), b"\0"].concat();
    index.is_some_and(|index| memchr::memmem::find(&index, &entry).is_some())
}

fn has(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}
