//! The writes to forges and registries that a shell call's words foretell. Each is narrowed by all that the
//! words say, since any other program on the line could try to use the signature first.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value, json};

use super::Facts;
use crate::core::firewall::provenance::Remote;
use crate::core::model::hosts::Host;
use crate::core::model::{Call, EffectTool, Forecast};
use crate::core::shell::{Command, UNKNOWN};
use crate::core::util::document::Document;
use crate::core::util::remote::Address;
use crate::core::util::repository::tree_around;
use crate::core::util::{files, words};

/// With one of these, a command writes nothing.
const IDLE: [&str; 5] = ["--dry-run", "--web", "--help", "-h", "--version"];
/// The options of `gh api` that take no value.
const API_SWITCHES: [&str; 6] = ["-i", "--include", "--paginate", "--silent", "--slurp", "--verbose"];
/// A source archive and a wheel.
const PYTHON_FILES: usize = 2;

words!(
    /// Whose credential a request carries when it is sent.
    Login {
        Users = "yours",
        /// One that the command came by itself.
        Own = "its own",
        None = "none",
    }
);

/// What the gate needs of an effect that is one HTTP request. The paths and addresses in its body are only
/// text: the request touches no file, and reaches one host.
pub(super) struct Request {
    pub host: Host,
    /// The kind and place of each secret in what is not shown.
    pub secrets: Vec<String>,
}

impl Request {
    pub fn of(call: &Call) -> Option<Self> {
        let tools = [EffectTool::Read, EffectTool::Borrow, EffectTool::Write, EffectTool::Publish];
        let arguments = tools.into_iter().any(|tool| call.tool.is(tool)).then(|| call.arguments.node())?;
        let secrets = arguments.get("secrets").into_iter().flat_map(|all| all.items());
        let secrets = secrets.filter_map(|secret| Some(secret.text()?.into_owned())).collect();
        Some(Self { host: Host::parse(&arguments.get_text("host")?)?, secrets })
    }
}

/// The one spelling of a Python package's name.
pub fn python_name(name: &str) -> String {
    let parts: Vec<_> = name.split(['-', '_', '.']).filter(|part| !part.is_empty()).collect();
    parts.join("-").to_lowercase()
}

pub(super) fn forecasts(facts: &Facts, project: &Path) -> Vec<Forecast> {
    let commands = facts.shell.as_ref().map_or(&[][..], |shell| &shell.script.commands);
    // As in `npm version patch && npm publish`.
    let sets_version =
        commands.iter().flat_map(|command| &command.words).any(|word| word.contains("version"));
    let of = |command: &Command| {
        let folder =
            command.setting.first().filter(|first| first.starts_with('/')).map_or(project, Path::new);
        Line { words: &command.words, folder, sets_version }.forecasts()
    };
    commands
        .iter()
        .filter(|command| !command.words.iter().any(|word| IDLE.contains(&&**word)))
        .flat_map(of)
        .collect()
}

#[derive(Clone, Copy)]
struct Line<'a> {
    words: &'a [String],
    folder: &'a Path,
    sets_version: bool,
}

impl<'a> Line<'a> {
    fn forecasts(self) -> Vec<Forecast> {
        let mut all: Vec<_> = self.after("gh api").and_then(Self::api).into_iter().collect();
        let rules = include_str!("writes.txt").lines().filter(|line| !line.starts_with('#'));
        for (start, rule) in rules.filter_map(|line| line.split_once(": ")) {
            let Some(rest) = self.after(start) else { continue };
            let written = match rule.strip_prefix("publish ") {
                Some(service) => rest.publish(service),
                None => rest.write(rule),
            };
            all.extend(written.into_iter().flatten());
        }
        all
    }

    fn after(self, start: &str) -> Option<Self> {
        let (own, words) = self.words.split_at_checked(start.split(' ').count())?;
        own.iter().eq(start.split(' ')).then_some(Self { words, ..self })
    }

    fn write(self, rule: &str) -> Option<Vec<Forecast>> {
        let mut terms = rule.split(' ');
        let (mut wanted, mut count) = (json!({"kind": terms.next()?}), 1);
        let mut repository = match self.value("-R|--repo") {
            Some(named) => {
                json!({"repository": named.split_once('/').filter(|(host, _)| host.contains('.')).map_or(named, |it| it.1)})
            }
            None => json!({"is_remote": true}),
        };
        for term in terms {
            match (term, term.split_once('>')) {
                ("anywhere", _) => repository = json!({}),
                ("each-file", _) => count = self.files().count(),
                ("numbered", _) => {
                    wanted.as_object_mut()?.extend(self.number().map(|it| ("number".into(), it.into())))
                }
                (_, Some((options, path))) => {
                    self.value(options)
                        .into_iter()
                        .try_for_each(|value| put(&mut wanted, path, value.into()))?;
                }
                _ if let Some(path) = term.strip_prefix('!') => put(&mut wanted, path, Value::Null)?,
                _ => drop(self.position(term)?),
            }
        }
        wanted.as_object_mut()?.append(repository.as_object_mut()?);
        Some(vec![forecast(EffectTool::Write, wanted)?; count])
    }

    /// `gh api` gives the very request.
    fn api(self) -> Option<Forecast> {
        let has_fields = self.position("-f|-F|--field|--raw-field|--input").is_some();
        let method =
            self.value("-X|--method").unwrap_or(if has_fields { "POST" } else { "GET" }).to_uppercase();
        let before = [""].into_iter().chain(self.words.iter().map(String::as_str));
        let takes_value =
            |word: &str| word.starts_with('-') && !word.contains('=') && !API_SWITCHES.contains(&word);
        let mut operands =
            before.zip(self.words).filter(|(before, word)| !takes_value(before) && !word.starts_with('-'));
        let mut path = operands.next()?.1.trim_start_matches('/').to_owned();
        if path.contains("{owner}/{repo}") {
            path = path.replace("{owner}/{repo}", &self.own_repository()?);
        }
        let mut wanted = json!({"method": method, "path": path});
        if path == "graphql" {
            put(
                &mut wanted,
                "query",
                self.words.iter().find_map(|word| word.strip_prefix("query="))?.into(),
            )?;
        }
        forecast(EffectTool::Write, wanted)
    }

    /// The remote that `gh` takes for the project's.
    fn own_repository(self) -> Option<String> {
        let remotes = Remote::all(tree_around(self.folder)?);
        let named = |name: &&str| remotes.iter().find(|remote| remote.name == *name);
        let remote = ["upstream", "github", "origin"].iter().find_map(named)?;
        Some(Address::parse(&remote.url, self.folder)?.repository()?.to_owned())
    }

    fn publish(self, service: &str) -> Option<Vec<Forecast>> {
        let read = |name: &str| Document::text_if_ordinary(&self.folder.join(name)).unwrap_or_default();
        let (package, version, count) = match service {
            "npm" => {
                let manifest: Value = serde_json::from_str(&read("package.json")).ok()?;
                let field = |name| manifest.get(name)?.as_str().map(str::to_owned);
                (field("name")?, field("version"), 1)
            }
            "cargo" if let Some(named) = self.value("-p|--package") => (named.to_owned(), None, 1),
            "cargo" => {
                let manifest = read("Cargo.toml");
                (in_toml(&manifest, "package", "name")?, in_toml(&manifest, "package", "version"), 1)
            }
            _ => {
                let (manifest, built) =
                    (read("pyproject.toml"), files::list(&self.folder.join("dist")).unwrap_or_default());
                let wheels: Vec<_> = built
                    .iter()
                    .filter_map(|path| path.file_name()?.to_str()?.strip_suffix(".whl"))
                    .collect();
                let of_wheel = || Some(wheels.first()?.split('-').next()?.to_owned());
                let name = python_name(&in_toml(&manifest, "project", "name").or_else(of_wheel)?);
                let is_plain =
                    |version: &String| version.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
                (
                    name,
                    in_toml(&manifest, "project", "version").filter(is_plain),
                    PYTHON_FILES.max(wheels.len() + 1),
                )
            }
        };
        let mut wanted = json!({"kind": "publish", "service": service, "package": package});
        wanted
            .as_object_mut()?
            .extend(version.filter(|_| !self.sets_version).map(|it| ("version".into(), it.into())));
        Some(vec![forecast(EffectTool::Publish, wanted)?; count])
    }

    /// Where the last of `a|b` is among the words.
    fn position(self, options: &str) -> Option<usize> {
        let is_one = |word: &String| options.split('|').any(|option| word.split('=').next() == Some(option));
        self.words.iter().rposition(is_one)
    }

    /// An option's value, if the text gives all of it.
    fn value(self, options: &str) -> Option<&'a str> {
        let at = self.position(options)?;
        let joined = self.words.get(at)?.split_once('=').map(|(_, value)| value);
        joined.or_else(|| self.words.get(at + 1).map(String::as_str)).filter(|value| !value.contains(UNKNOWN))
    }

    fn number(self) -> Option<&'a str> {
        let is_number = |word: &&str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit());
        let last_part = |word: &'a String| {
            if word.starts_with("https://") { word.rsplit('/').next() } else { Some(&**word) }
        };
        self.words.iter().filter_map(last_part).map(|word| word.trim_start_matches('#')).find(is_number)
    }

    fn files(self) -> impl Iterator<Item = PathBuf> {
        let before = [""].into_iter().chain(self.words.iter().map(String::as_str));
        let operands =
            before.zip(self.words).filter(|(before, _)| !before.ends_with("-file") && *before != "-F");
        operands.map(move |(_, word)| self.folder.join(word)).filter(|path| path.is_file())
    }
}

/// It goes with the user's own login, and all of it has been scanned.
fn forecast(tool: EffectTool, wanted: Value) -> Option<Forecast> {
    let Value::Object(mut arguments) = wanted else { return None };
    arguments.extend([("login".into(), Login::Users.word().into()), ("unscanned".into(), Value::Null)]);
    Some(Forecast { tool: tool.into(), arguments })
}

fn put(wanted: &mut Value, path: &str, value: Value) -> Option<()> {
    let path = format!("body.{}{path}", if path.starts_with('.') { "variables.input" } else { "" });
    let place = path.split('.').try_fold(wanted, |within, key| {
        Some(within.as_object_mut()?.entry(key).or_insert_with(|| Map::new().into()))
    });
    *place? = value;
    Some(())
}

/// A plain string in a table. One that is written in another way is missed, and then foretells less.
fn in_toml(text: &str, table: &str, key: &str) -> Option<String> {
    let lines = text.lines().map(str::trim).skip_while(|line| *line != format!("[{table}]")).skip(1);
    let mut settings =
        lines.take_while(|line| !line.starts_with('[')).filter_map(|line| line.split_once('='));
    let (_, value) = settings.find(|(name, _)| name.trim() == key)?;
    Some(value.trim().strip_prefix(['"', '\''])?.split(['"', '\'']).next()?.to_owned())
}
