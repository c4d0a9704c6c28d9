//! Finding the paths among a call's arguments.

use std::borrow::Cow;
use std::path::{Path, PathBuf};

use super::{Access, Places, Touch};
use crate::core::util::arguments::Role;
use crate::core::util::json::{Kind, Node};

/// A longer value is a path only if its key says so or it starts like one.
const MAX_GUESSED: usize = 4096;

/// The most paths that one call may name, and the most bytes that they may come to in full.
pub const MAX_PATHS: usize = 100_000;
const MAX_PATH_BYTES: usize = 64 << 20;

impl Places {
    /// Every file or folder that `arguments` name, at any depth, for a tool running in `cwd` that may
    /// also take a relative path to start at one of `others`. `None` past the limit.
    ///
    /// Where tools differ on what a text names, each reading is a touch of its own, so a deny
    /// catches any of them and an allow must cover them all.
    pub fn touches(
        &self,
        arguments: Node<'_>,
        cwd: &Path,
        others: &[PathBuf],
        access: Access,
    ) -> Option<Vec<Touch>> {
        let mut found = Found::default();
        found.search(Role::Other, arguments);
        if found.paths.len() > MAX_PATHS {
            return None;
        }
        let base = found.paths.iter().find(|(role, _)| *role == Role::Base);
        let base = base.map(|(_, text)| self.touch(text, cwd, access).named);
        let mut touches = Vec::with_capacity(found.paths.len());
        let (mut moves_folder, mut room) = (false, MAX_PATH_BYTES);
        // Sources first: what they are decides what a destination receives.
        found.paths.sort_by_key(|(role, _)| *role == Role::Destination);
        for (role, text) in &found.paths {
            let first = touches.len();
            self.read(text, cwd, access, &mut touches);
            if !text.starts_with(['/', '~']) {
                let bases = others.iter().chain(base.as_ref().filter(|_| *role != Role::Base));
                bases
                    .filter(|base| *base != cwd)
                    .for_each(|base| self.read(text, base, access, &mut touches));
            }
            for touch in touches.iter_mut().skip(first) {
                touch.recursive = match role {
                    Role::Source => touch.real.is_dir(),
                    Role::Destination => moves_folder && !touch.real.is_dir(),
                    _ => found.recursive,
                };
                moves_folder |= touch.recursive;
                room = room.checked_sub(touch.named.as_os_str().len())?;
            }
        }
        Some(touches)
    }

    fn read(&self, text: &str, cwd: &Path, access: Access, touches: &mut Vec<Touch>) {
        let tidied = text.trim().trim_matches(['"', '\'']);
        let home = ["$HOME/", "${HOME}/"].into_iter().find_map(|name| tidied.strip_prefix(name));
        let others = [
            (tidied != text).then(|| tidied.to_owned()),
            home.map(|rest| format!("~/{rest}")),
            tidied.contains('\\').then(|| tidied.replace('\\', "/")),
            tidied.split_once('\0').map(|(head, _)| head.to_owned()),
        ];
        for text in [text].into_iter().chain(others.iter().flatten().map(String::as_str)) {
            let touch = self.touch(text, cwd, access);
            // Node and Go drop `link/..` as text, where the kernel follows the link first.
            let tidy_first =
                text.contains("..").then(|| self.real(&touch.named)).filter(|real| *real != touch.real);
            touches.extend(tidy_first.map(|real| Touch { real, ..touch.clone() }));
            touches.push(touch);
        }
    }
}

#[derive(Default)]
struct Found<'a> {
    paths: Vec<(Role, Cow<'a, str>)>,
    /// Whether the call says `recursive: true`.
    recursive: bool,
}

impl<'a> Found<'a> {
    fn search(&mut self, role: Role, value: Node<'a>) {
        match value.kind() {
            _ if !value.has_string() => {}
            Kind::Object => {
                for (key, value) in value.members() {
                    let name = key.text().unwrap_or_default();
                    self.recursive |= name.eq_ignore_ascii_case("recursive") && value.as_bool() == Some(true);
                    if value.has_string() {
                        self.search(Role::of(&name), value);
                    }
                    if name.contains('/') && !role.is_text() {
                        self.consider(Role::Other, name);
                    }
                }
            }
            Kind::Array => value.items().for_each(|item| self.search(role, item)),
            Kind::String if !role.is_text() => self.consider(role, value.text().unwrap_or_default()),
            Kind::String | Kind::Null | Kind::Bool | Kind::Number => {}
        }
    }

    fn consider(&mut self, role: Role, text: Cow<'a, str>) {
        if self.paths.len() > MAX_PATHS {
            return;
        }
        let trimmed = text.trim();
        if trimmed.get(..5).is_some_and(|scheme| scheme.eq_ignore_ascii_case("file:")) {
            self.paths.extend(file_url_paths(trimmed).map(|path| (role, Cow::Owned(path))));
            // To a tool that takes no URLs, `file:` is a folder, which `..` leaves again.
            if !climbs(trimmed) {
                return;
            }
        }
        let is_path = match role {
            Role::Path | Role::Base => !is_url(trimmed),
            // A `source` is as often a program's text.
            Role::Source | Role::Destination => {
                !is_url(trimmed) && (!trimmed.contains('\n') || climbs(trimmed))
            }
            Role::Address | Role::Other => looks_like_path(trimmed, role),
            Role::Content | Role::Prose | Role::Code => false,
        };
        if is_path {
            self.paths.push((role, text));
        }
    }
}

/// What a URL parser makes of it, and what is left by merely cutting off the scheme.
fn file_url_paths(url: &str) -> impl Iterator<Item = String> {
    let decode = |path: &str| percent_encoding::percent_decode_str(path).decode_utf8_lossy().into_owned();
    let parsed = url::Url::parse(url).ok().map(|url| decode(url.path()));
    let rest = url.get(5..).unwrap_or_default();
    let rest = rest.strip_prefix("//localhost").or(rest.strip_prefix("//")).unwrap_or(rest);
    let cut = Some(decode(rest)).filter(|cut| Some(cut) != parsed.as_ref());
    parsed.into_iter().chain(cut)
}

/// `x://../../secret` is a path to a tool that takes only paths.
fn is_url(text: &str) -> bool {
    text.split_once("://").is_some_and(|(scheme, _)| !scheme.contains('/')) && !climbs(text)
}

fn climbs(text: &str) -> bool {
    text.contains("/../")
}

fn looks_like_path(text: &str, role: Role) -> bool {
    if !text.bytes().any(|byte| matches!(byte, b'/' | b'.')) {
        return text == "~";
    }
    if ["/", "~/", "./", "../", "$HOME/", "${HOME}/"].iter().any(|start| text.starts_with(start)) {
        return !text.contains('\n');
    }
    if role == Role::Address
        || text.len() > MAX_GUESSED
        || text.contains(|c: char| c.is_whitespace() || c == ':')
    {
        return false;
    }
    let is_hidden =
        |name: &str| name.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_alphabetic));
    let has_extension =
        |name: &str| name.rsplit_once('.').is_some_and(|(_, end)| end.starts_with(char::is_alphabetic));
    text.split('/').any(is_hidden)
        || climbs(text)
        || text.rsplit_once('/').is_some_and(|(_, name)| has_extension(name))
}
