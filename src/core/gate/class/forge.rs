//! Comments, pull requests and the like on a forge, as a command's words or as the broker's request.

use std::path::Path;

use serde::Deserialize as _;
use serde::de::IntoDeserializer as _;
use serde::de::value::{Error, StrDeserializer};

use super::words::Section;
use super::{Case, Classed, Unclassed, branches, push};
use crate::core::approval::{Class, WriteKind};
use crate::core::config::Service;
use crate::core::gate::writes::Login;
use crate::core::gate::{LFS_UPLOAD, routes};
use crate::core::model::Level;
use crate::core::shell::{Command, UNKNOWN};
use crate::core::util::document::Document;
use crate::core::util::paths::Access;

/// A line that has one of these may point the forge's program at another repository.
const REDIRECTING: [&str; 6] = ["GH_REPO", "GH_HOST", "GITLAB_", "GIT_DIR", "gh-resolved", "set-default"];
/// These fields close a thing or open it again, or have a request taken for another, or for another person's.
const BEYOND: [&str; 5] = ["state", "stateInput", "state_event", "_method", "sudo"];
/// The order in which `gh` prefers remotes.
const PREFERRED: [&str; 3] = ["upstream", "github", "origin"];

pub(super) fn of_effect(case: &Case) -> Classed<Class> {
    let effect = case.facts.call.arguments.node();
    let text = |key| effect.get_text(key).unwrap_or_default();
    if text("kind") == LFS_UPLOAD {
        return push::to_branches(case, &text("address"), &[]);
    }
    let kind = kind(&text("kind"))?;
    if effect.get("may_do_more").is_some() {
        return Err(Unclassed::Kind);
    }
    if text("login") != Login::Users.word() || effect.get("unscanned").is_some() {
        return Err(Unclassed::Unsettled);
    }
    write(kind, &text("host"), &text("repository"))
}

pub(super) fn of_command(case: &Case, command: &Command) -> Classed<Vec<Class>> {
    let line = Line::of(command).ok_or(Unclassed::Kind)?;
    let (kinds, named) = if line.is_api { line.request(case)? } else { line.subcommand()? };
    let is_more = |(option, value): &(String, &str)| match value.split_once('=') {
        Some((name, value)) if line.lists.has("fields", option) => does_more(name, value),
        _ => does_more(if option == "-l" { "label" } else { option }, value),
    };
    if line.options.iter().any(is_more) {
        return Err(Unclassed::Kind);
    }
    // GitLab takes orders from a comment's text, so there that must be known in any case.
    let is_seen = case.is_brokered() && line.program == "gh";
    if !is_seen && !line.is_written_out(case) {
        return Err(Unclassed::Unsettled);
    }
    let (host, repository) = line.repository(case, named).ok_or(Unclassed::Unsettled)?;
    kinds.into_iter().map(|kind| write(kind, &host, &repository)).collect()
}

/// Whether a standing grant can cover a write of this kind, in the words of `routes.txt`.
pub fn has_class(word: &str) -> bool {
    kind(word).is_ok()
}

/// Whether a field or an option takes a write beyond what its class says, as one that closes an issue does.
pub fn does_more(name: &str, value: &str) -> bool {
    let name = name.split('[').next().unwrap_or_default();
    let is_order = || Section::of("bots").words("orders").any(|order| value.to_lowercase().contains(order));
    BEYOND.contains(&name)
        || (name == "confidential" && value != "true")
        || (name.contains("label") && is_order())
        || orders_bot(value)
}

fn kind(word: &str) -> Classed<WriteKind> {
    let word: StrDeserializer<Error> = word.into_deserializer();
    WriteKind::deserialize(word).map_err(|_| Unclassed::Kind)
}

/// A forge's API and its git are at one host, but for a prefix or a port.
fn write(kind: WriteKind, host: &str, repository: &str) -> Classed<Class> {
    let host = host.split(':').next().unwrap_or_default();
    let repository = format!("{}/{repository}", host.strip_prefix("api.").unwrap_or(host)).to_lowercase();
    let is_name = |part: &str| {
        !part.bytes().all(|byte| byte == b'.')
            && part.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte))
    };
    match repository.split('/').all(is_name) {
        true => Ok(Class::Write { kind, repository }),
        false => Err(Unclassed::Unsettled),
    }
}

/// As `/merge` does on GitLab, and `@dependabot merge` on GitHub.
fn orders_bot(text: &str) -> bool {
    text.lines().any(|line| {
        let mut words = line.split_whitespace();
        match words.next().and_then(|first| first.split_at_checked(1)) {
            Some(("/", order)) => {
                !order.is_empty() && order.chars().all(|c| c.is_ascii_alphabetic() || "-_".contains(c))
            }
            Some(("@", _)) => {
                words.take(3).any(|word| Section::of("bots").has("orders", &word.to_lowercase()))
            }
            _ => false,
        }
    })
}

/// The words of `gh` or `glab`, sorted.
struct Line<'a> {
    command: &'a Command,
    program: &'a str,
    is_api: bool,
    lists: Section,
    /// A switch has an empty value.
    options: Vec<(String, &'a str)>,
    operands: Vec<&'a str>,
}

impl<'a> Line<'a> {
    fn of(command: &'a Command) -> Option<Self> {
        let (program, rest) = command.words.split_first()?;
        let is_api = program == "gh" && rest.first()? == "api";
        let lists = Section::of(if is_api { "gh api" } else { program });
        let leading = command.setting.iter().skip_while(|word| word.starts_with('/'));
        let (mut words, mut options, mut operands) = (leading.chain(rest), Vec::new(), Vec::new());
        while let Some(word) = words.next() {
            let (name, joined) = if word.starts_with("--") {
                word.split_once('=').map_or((word.clone(), None), |(name, value)| (name.into(), Some(value)))
            } else if let Some(letters) = word.strip_prefix('-').filter(|letters| !letters.is_empty()) {
                let (letter, joined) = letters.split_at_checked(1)?;
                let joined = Some(joined.strip_prefix('=').unwrap_or(joined)).filter(|it| !it.is_empty());
                (format!("-{letter}"), joined)
            } else {
                operands.push(word.as_str());
                continue;
            };
            let value = match (lists.has("values", &name), joined) {
                (true, Some(value)) => value,
                // If the option is a switch after all, what follows it must not be missed.
                (true, None) => {
                    words.next().filter(|it| !it.starts_with("-R") && !it.starts_with("--repo"))?
                }
                (false, _) if !lists.has("switches", &name) => return None,
                (false, Some(_)) if !name.starts_with("--") => return None,
                (false, joined) => joined.unwrap_or_default(),
            };
            options.push((name, value));
        }
        lists.gives("values").then_some(Self { command, program, is_api, lists, options, operands })
    }

    fn values(&self, names: &[&str]) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(|(name, _)| names.contains(&name.as_str())).map(|(_, value)| *value)
    }

    fn fields(&self) -> impl Iterator<Item = (&'a str, &'a str)> {
        let fields = self.options.iter().filter(|(name, _)| self.lists.has("fields", name));
        fields.map(|&(_, field)| field.split_once('=').unwrap_or((field, "")))
    }

    /// The kind that `writes.txt` gives first, and the repository if the words name one.
    fn subcommand(&self) -> Classed<(Vec<WriteKind>, Option<String>)> {
        let [thing, verb, rest @ ..] = self.operands.as_slice() else { return Err(Unclassed::Kind) };
        let start = format!("{} {thing} {verb}: ", self.program);
        let rule = include_str!("../writes.txt").lines().find_map(|line| line.strip_prefix(&start));
        let first = rule.filter(|_| *verb != "close").and_then(|rule| rule.split(' ').next());
        let mut kinds = vec![kind(first.ok_or(Unclassed::Kind)?)?];
        kinds.extend(self.values(&["--edit-last"]).next().map(|_| WriteKind::CommentEdit));
        let linked =
            rest.iter().filter(|operand| operand.contains("://") || operand.contains('#')).map(|link| {
                let link = link.split_once("://").map_or(*link, |(_, rest)| rest);
                ["#", "/-/", "/pull/", "/issues/"]
                    .iter()
                    .fold(link, |it, end| it.split(end).next().unwrap_or(it))
            });
        let mut named: Vec<_> =
            self.values(&["-R", "--repo"]).chain(linked).filter(|it| !it.is_empty()).collect();
        named.dedup();
        match named.as_slice() {
            [] | [_] => Ok((kinds, named.pop().map(str::to_owned))),
            _ => Err(Unclassed::Unsettled),
        }
    }

    /// The same for `gh api`, by `routes.txt`.
    fn request(&self, case: &Case) -> Classed<(Vec<WriteKind>, Option<String>)> {
        let [_, path] = self.operands.as_slice() else { return Err(Unclassed::Unsettled) };
        let path = path.strip_prefix("https://api.github.com/").unwrap_or(path).trim_start_matches('/');
        if path == "graphql" {
            // Only the broker can tell which repository an id is in. It judges the request by itself.
            let query = self.fields().find(|(name, _)| *name == "query").filter(|_| case.is_brokered());
            let (_, query) = query.ok_or(Unclassed::Unsettled)?;
            let words = || query.split(|c: char| !c.is_alphanumeric());
            let named = routes::lines(Service::GitHub, "mutation")
                .filter(|line| words().any(|word| word == line.subject))
                .map(|line| kind(line.kind));
            let kinds = named.collect::<Classed<Vec<_>>>()?;
            return if kinds.is_empty() { Err(Unclassed::Kind) } else { Ok((kinds, None)) };
        }
        if path.contains(['?', '#', '%', '\\']) || path.split('/').any(|part| part.starts_with("..")) {
            return Err(Unclassed::Unsettled);
        }
        let method = self.values(&["-X", "--method"]).last().unwrap_or("POST").to_uppercase();
        let (line, names) = routes::route(Service::GitHub, &method, path, path).ok_or(Unclassed::Kind)?;
        let may_close = self.values(&["--input"]).next().is_some()
            || self.fields().any(|(name, _)| name.contains(UNKNOWN));
        if method == "PATCH" && may_close {
            return Err(Unclassed::Kind);
        }
        let named = names.get("owner").zip(names.get("repo")).map(|(owner, repo)| format!("{owner}/{repo}"));
        let is_own = |named: &String| ["{owner}/{repo}", ":owner/:repo"].contains(&named.as_str());
        Ok((vec![kind(line.kind)?], named.filter(|named| !is_own(named))))
    }

    /// Whether all that it sends has been scanned, as the call's text or as a file that is there now.
    fn is_written_out(&self, case: &Case) -> bool {
        let takes_input = self.options.iter().any(|(name, _)| self.lists.has("files", name))
            || self.values(&["-F", "--field"]).any(|field| field.contains("=@"));
        let commands = || case.facts.shell.iter().flat_map(|shell| &shell.script.commands);
        let is_plain = |other: &Command| {
            let program = other.words.first().map_or("cat", String::as_str);
            !other.words.iter().any(|word| word.contains(UNKNOWN))
                && (["cat", "cd", "echo", "printf"].contains(&program) || other.level() == Level::L4)
        };
        let is_clean = |file: &Path| match Document::text_if_ordinary(file) {
            Some(text) => case.book.scanner.secrets_in(text.as_bytes()).is_empty() && !orders_bot(&text),
            None => !file.exists(),
        };
        let is_input_known = || {
            let text = case.facts.call.arguments.node().get_text("command").unwrap_or_default();
            let fields = self.fields().filter_map(|(_, value)| value.strip_prefix('@'));
            let named = self.options.iter().filter(|(name, _)| self.lists.has("files", name)).map(|it| it.1);
            let read = case.facts.touches.iter().filter(|touch| touch.access == Access::Read);
            let mut files = named.chain(fields).map(|name| self.folder(case).join(name));
            // A here-document is expanded unless its delimiter is quoted.
            let expands =
                text.contains(['$', '`']) && !(text.contains("<<'") && text.matches("<<").count() == 1);
            commands().all(is_plain)
                && !expands
                && !orders_bot(&text)
                && files.all(|file| is_clean(&file))
                && read.into_iter().all(|touch| is_clean(&touch.real))
        };
        !self.command.words.iter().any(|word| word.contains(UNKNOWN)) && (!takes_input || is_input_known())
    }

    fn folder<'c>(&'c self, case: &'c Case) -> &'c Path {
        let first = self.command.setting.first().filter(|first| first.starts_with('/'));
        first.map_or(&case.book.places.project, Path::new)
    }

    /// The host and path of the one that is `named`, or else of the one that the program would choose.
    fn repository(&self, case: &Case, named: Option<String>) -> Option<(String, String)> {
        let text = case.facts.call.arguments.node().get_text("command")?;
        let commands = case.facts.shell.iter().flat_map(|shell| &shell.script.commands);
        let changes_remotes = |other: &Command| {
            let words: Vec<_> = other.words.iter().map(String::as_str).collect();
            !matches!(words[..], ["git", "remote"] | ["git", "remote", "-v"])
                && (matches!(words[..], ["git", "remote" | "config", ..])
                    || other
                        .touches
                        .iter()
                        .any(|it| it.access == Access::Write && it.real.ends_with("config")))
        };
        if REDIRECTING.iter().any(|word| text.contains(word))
            || commands.into_iter().any(changes_remotes)
            || self.command.setting.iter().filter(|word| word.starts_with('/')).count() != 1
        {
            return None;
        }
        let remotes = branches::remotes(case.book, self.folder(case));
        let place = |remote: &branches::Remote| {
            Some((remote.address.host()?.to_owned(), remote.address.repository()?.to_owned()))
        };
        let chosen = || {
            let settings =
                branches::git_in(case.book, self.folder(case)).settings(r"^remote\..*-resolved$").ok()?;
            let Some((key, choice)) = settings.first() else {
                let preferred = PREFERRED.iter().find_map(|name| remotes.iter().find(|it| it.name == *name));
                return place(preferred.or(remotes.first())?);
            };
            let name = key.strip_prefix("remote.")?.rsplit_once('.').filter(|_| settings.len() == 1)?.0;
            let (host, own) = place(remotes.iter().find(|remote| remote.name == name)?)?;
            Some((host, if choice == "base" { own } else { choice.clone() }))
        };
        let Some(named) = named else { return chosen() };
        let named = named.split_once("://").map_or(&*named, |(_, rest)| rest).trim_end_matches(".git");
        match named.split_once('/').filter(|(host, _)| host.contains('.')) {
            Some((host, path)) => Some((host.to_owned(), path.to_owned())),
            None => {
                let own = remotes.iter().filter_map(place).find(|(_, path)| path.eq_ignore_ascii_case(named));
                own.or_else(|| {
                    Some((Section::of(self.program).words("host").next()?.to_owned(), named.to_owned()))
                })
            }
        }
    }
}
