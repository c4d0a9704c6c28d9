//! The manual is true: its transcripts run, its links lead somewhere, and the tests that it names exist.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

use crate::family::{commands, takes};
use crate::rig::{LODESTAR, Ran, Rig};

/// In a transcript's commands, this stands for the oldest request that is waiting.
const REQUEST: &str = "3fa9";

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn files(folder: &Path, extension: &str) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { files(&path, extension) } else { vec![path] })
        .filter(|path| path.extension().is_some_and(|own| own == extension))
        .collect()
}

fn pages() -> Vec<PathBuf> {
    let mut pages = files(&root().join("docs"), "md");
    pages.extend(
        ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "SECURITY.md"].map(|name| root().join(name)),
    );
    pages
}

fn events(page: &Path) -> Vec<Event<'static>> {
    let text = fs::read_to_string(page).unwrap();
    Parser::new_ext(&text, Options::ENABLE_TABLES).map(Event::into_static).collect()
}

/// The text of each heading or code block that `is_wanted`.
fn texts(page: &Path, is_wanted: impl Fn(&Tag) -> bool) -> Vec<String> {
    let (mut texts, mut open) = (Vec::new(), None);
    for event in events(page) {
        match event {
            Event::Start(tag) if is_wanted(&tag) => open = Some(String::new()),
            Event::Text(text) | Event::Code(text) => open.iter_mut().for_each(|open| *open += &text),
            Event::End(TagEnd::Heading(_) | TagEnd::CodeBlock) => texts.extend(open.take()),
            _ => {}
        }
    }
    texts
}

/// Commands, each with what it prints.
type Steps = Vec<(String, String)>;

/// That of a page's `console` blocks.
fn transcript(page: &Path) -> Steps {
    let is_console =
        |tag: &Tag| matches!(tag, Tag::CodeBlock(CodeBlockKind::Fenced(kind)) if &**kind == "console");
    steps(page, &texts(page, is_console).concat())
}

/// Each block that is marked `console MACHINE`, with that name.
pub fn transcript_by_machine(page: &Path) -> Vec<(String, Steps)> {
    let machine = |tag: &Tag| match tag {
        Tag::CodeBlock(CodeBlockKind::Fenced(kind)) => kind.strip_prefix("console ").map(str::to_owned),
        _ => None,
    };
    let names = events(page).into_iter().filter_map(|event| match event {
        Event::Start(tag) => machine(&tag),
        _ => None,
    });
    names.zip(texts(page, |tag| machine(tag).is_some()).iter().map(|text| steps(page, text))).collect()
}

/// A command follows `$ `, and goes on over lines that start with `> `.
fn steps(page: &Path, text: &str) -> Steps {
    let mut steps = Steps::new();
    for line in text.split_inclusive('\n') {
        match (line.split_at_checked(2), steps.last_mut()) {
            (Some(("$ ", command)), _) => steps.push((command.into(), String::new())),
            (Some(("> ", more)), Some((command, _))) => *command += more,
            (_, Some((_, output))) => *output += line,
            (_, None) => panic!("{}: a transcript starts with a command", page.display()),
        }
    }
    steps
}

/// An empty home and project.
pub struct Machine {
    pub rig: Rig,
    pub variables: Vec<(&'static str, String)>,
}

impl Machine {
    pub fn new() -> Self {
        let rig = Rig::new();
        fs::write(rig.home.join(".gitconfig"), "[user]\nname = Test\nemail = test@example.com\n").unwrap();
        let folder = Path::new(LODESTAR).parent().unwrap();
        let path = format!("{}:{}", folder.display(), std::env::var("PATH").unwrap());
        Self { rig, variables: vec![("PATH", path)] }
    }

    /// Runs a page's commands. In their output `[..]` is any text, a line of `...` is any lines, and a
    /// failure ends in `[exit N]`.
    pub fn follow(&self, page: &Path, steps: Steps) {
        for (mut command, expected) in steps {
            if command.contains(REQUEST) {
                command = command.replace(REQUEST, &self.rig.request());
            }
            let mut shell = self.rig.program("sh");
            shell.envs(self.variables.clone()).args(["-c", &format!("exec 2>&1\n{command}")]);
            let Ran { code, mut out, .. } = Ran::of(&mut shell, "");
            if code != 0 {
                out += &format!("[exit {code}]\n");
            }
            let step = format!("{}: $ {command}", page.display());
            // A closing `...` would take in the exit code too.
            assert_eq!(code != 0, expected.contains("[exit "), "{step}{out}");
            if let Err(error) = snapbox::Assert::new().try_eq(Some(&step), out.into(), expected.into()) {
                panic!("{step}{error}");
            }
        }
    }
}

fn needs_sandbox((command, _): &(String, String)) -> bool {
    ["work run", "guard run"].iter().any(|words| command.contains(words))
}

/// Each stops before its first command that needs the sandbox.
#[test]
fn every_transcript_runs_as_it_is_printed() {
    assert!(transcript(&root().join("docs/getting-started.md")).len() > 10);
    std::thread::scope(|scope| {
        for page in pages() {
            let steps = transcript(&page).into_iter().take_while(|step| !needs_sandbox(step)).collect();
            scope.spawn(move || Machine::new().follow(&page, steps));
        }
    });
}

#[test]
#[ignore = "needs user namespaces and Landlock"]
fn every_transcript_that_uses_the_sandbox_runs_to_its_end() {
    let confined: Vec<_> =
        pages().into_iter().filter(|page| transcript(page).iter().any(needs_sandbox)).collect();
    assert!(!confined.is_empty());
    confined.iter().for_each(|page| Machine::new().follow(page, transcript(page)));
}

/// As GitHub makes them.
fn anchors(page: &Path) -> Vec<String> {
    let is_kept = |letter: char| letter.is_alphanumeric() || "-_ ".contains(letter);
    let headings = texts(page, |tag| matches!(tag, Tag::Heading { .. }));
    headings
        .iter()
        .map(|text| text.to_lowercase().replace(|letter| !is_kept(letter), "").replace(' ', "-"))
        .collect()
}

/// The file and the anchor of each link within the repository.
fn links(page: &Path) -> Vec<(PathBuf, String)> {
    let targets = events(page).into_iter().filter_map(|event| match event {
        Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => Some(dest_url),
        _ => None,
    });
    targets
        .filter(|target| !target.contains("://"))
        .map(|target| {
            let (file, anchor) = target.split_once('#').unwrap_or((&target, ""));
            (if file.is_empty() { page.to_owned() } else { page.with_file_name(file) }, anchor.to_owned())
        })
        .collect()
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let mut broken = Vec::new();
    for page in pages() {
        for (file, anchor) in links(&page) {
            if !file.exists() || !(anchor.is_empty() || anchors(&file).contains(&anchor)) {
                broken.push(format!("{}: {}#{anchor}", page.display(), file.display()));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

#[test]
fn the_readme_links_to_every_page() {
    let readme = root().join("README.md");
    let linked = links(&readme);
    let mut missing = pages();
    missing.retain(|page| *page != readme && !linked.iter().any(|(file, _)| file == page));
    assert!(missing.is_empty(), "{missing:?}");
}

/// The code in the last cell of each row of each table.
fn last_cells(page: &Path) -> Vec<Vec<String>> {
    let (mut rows, mut cell) = (Vec::new(), Vec::new());
    for event in events(page) {
        match event {
            Event::Start(Tag::TableCell) => cell.clear(),
            Event::Code(code) => cell.push(code.into_string()),
            Event::End(TagEnd::TableRow) => rows.push(std::mem::take(&mut cell)),
            _ => {}
        }
    }
    rows
}

#[test]
fn each_defence_in_the_threat_model_names_tests_or_probes_that_exist() {
    let sources = ["src", "tests/cli"].iter().flat_map(|folder| files(&root().join(folder), "rs"));
    let code: String = sources.map(|file| fs::read_to_string(file).unwrap()).collect();
    let names = code.split("#[test]").skip(1).filter_map(|test| test.split_once("fn ")?.1.split_once('('));
    let for_clients = code.split("\nfor_each_client!(").filter_map(|test| test.split([':', ')', ' ']).next());
    let tests: Vec<_> = names.map(|(name, _)| name).chain(for_clients).collect();
    let probes = Rig::new().run("harness list --json").ok();

    let defences = last_cells(&root().join("docs/threat-model.md"));
    assert!(!defences.is_empty() && defences.iter().all(|names| !names.is_empty()), "{defences:?}");
    let mut unknown = defences.concat();
    unknown.retain(|name| !tests.contains(&name.as_str()) && !probes.contains(&format!("\"{name}\"")));
    assert_eq!(unknown, [""; 0]);
}

/// The flags in `code` that the command which it starts with does not take.
fn unknown_flags(code: &str, commands: &BTreeMap<String, clap::Command>) -> Vec<String> {
    let line = code.trim_start_matches("$ ").trim_start_matches("lodestar ");
    let named = commands.iter().find(|(name, _)| line.starts_with(&format!("{name} ")));
    let Some((name, command)) = named else { return Vec::new() };
    let words = line.split([' ', '[', ']']).take_while(|word| !["--", "|", "&&", "#"].contains(word));
    let flags = words.filter_map(|word| word.strip_prefix("--"));
    flags.filter(|flag| !takes(command, flag)).map(|flag| format!("{name} --{flag}")).collect()
}

/// The changelog is left out, since it names what is gone.
#[test]
fn every_flag_that_is_shown_with_a_command_is_one_of_its_own() {
    let (commands, mut unknown) = (commands(), Vec::new());
    assert_eq!(unknown_flags("lodestar report --all --nope", &commands), ["report --nope"]);
    for page in pages().iter().filter(|page| !page.ends_with("CHANGELOG.md") && !page.ends_with("cli.md")) {
        let inline = events(page).into_iter().filter_map(|event| match event {
            Event::Code(code) => Some(code.into_string()),
            _ => None,
        });
        for code in inline.chain(texts(page, |tag| matches!(tag, Tag::CodeBlock(_)))) {
            unknown.extend(code.lines().flat_map(|line| unknown_flags(line, &commands)));
        }
    }
    assert_eq!(unknown, [""; 0]);
}
