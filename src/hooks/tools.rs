//! One vocabulary for every client's tools and arguments, so that one policy serves them all.

use std::borrow::Cow;
use std::path::Path;

use super::Client;
use super::adapters::{Tool, Unreadable, Use};
use crate::core::model::{Call, ServerName, ToolName, hosts};
use crate::core::shell::patch;
use crate::core::util::arguments::meet;
use crate::core::util::json::{Json, Node, quote};

const NAMES: &str = include_str!("tools.txt");

/// Stands in [`NAMES`] for a tool that takes a patch.
const PATCH: &str = "patch";

/// The shared name of each argument, and the clients' own.
const ARGUMENTS: [(&str, &[&str]); 5] = [
    (
        "path",
        &[
            "file_path",
            "filePath",
            "notebook_path",
            "dir_path",
            "absolute_path",
            "target_file",
            "dirPath",
            "paths",
            "download_path",
        ],
    ),
    ("url", &["urls"]),
    (
        "content",
        &["new_string", "newString", "new_source", "contents", "file_text", "new_str", "code", "newCode"],
    ),
    ("old_content", &["old_string", "oldString", "old_str"]),
    ("replace_all", &["replaceAll", "allow_multiple"]),
];

/// Where a shell call runs, if not in the client's working folder.
const SHELL_FOLDERS: [&str; 5] = ["workdir", "dir_path", "directory", "working_directory", "cwd"];

pub fn is_known(client: Client, name: &str) -> bool {
    shared_name(client, name, Json::default().node()).is_some()
}

fn shared_name(client: Client, name: &str, input: Node) -> Option<&'static str> {
    let (_, section) = NAMES.split_once(&format!("\n[{client}]\n"))?;
    let fits = |own: &str| match own.strip_prefix(name) {
        Some(rest) => {
            rest.is_empty() || rest.strip_prefix('?').is_some_and(|condition| meet(input, condition))
        }
        None => false,
    };
    let mut lines =
        section.lines().take_while(|line| !line.is_empty()).filter_map(|line| line.split_once(": "));
    lines.find(|(_, own)| own.split(' ').any(fits)).map(|(shared, _)| shared)
}

impl Use<'_> {
    pub(super) fn is_shell(&self, client: Client) -> bool {
        matches!(&self.tool, Tool::Builtin(own) if shared_name(client, own, self.input.node()) == Some("shell"))
    }

    /// The call as config, policy and log know it, unless its server is behind a proxy.
    pub(super) fn call(&self, client: Client, cwd: &Path) -> Result<Call, Unreadable> {
        let (input, mut cwd) = (self.input.node(), cwd.to_owned());
        let (tool, arguments) = match &self.tool {
            Tool::Mcp { server, tool } => {
                (ToolName::mcp(&ServerName::lossy(server), tool), self.input.clone())
            }
            Tool::Builtin(own) => match shared_name(client, own, input) {
                // Under a shared name it would have that tool's grade.
                None => (ToolName::builtin(&format!("other.{own}")), self.input.clone()),
                Some(PATCH) => patched(input)?,
                Some("shell") => {
                    cwd.extend(SHELL_FOLDERS.iter().find_map(|key| input.get_text(key)).as_deref());
                    (ToolName::SHELL.into(), shell(own, input)?)
                }
                Some(name) => (ToolName::builtin(name), Arguments::shared(name, input).finish()?),
            },
        };
        Ok(Call {
            call_id: self.id.as_deref().map(str::to_owned),
            cwd: Some(cwd),
            ..Call::new(tool, arguments)
        })
    }
}

fn patched(input: Node) -> Result<(ToolName, Json), Unreadable> {
    let text = ["command", "patchText", "input", "patch"].iter().find_map(|key| input.get_text(key));
    let text = text.ok_or(Unreadable::Missing("command"))?;
    let mut arguments = Arguments::default();
    arguments.add("path", &patch::files(&text));
    arguments.add("content", &[&text]);
    Ok((ToolName::builtin(if patch::only_adds(&text) { "write" } else { "edit" }), arguments.finish()?))
}

/// A tool that is named for PowerShell says so in `shell`, since its text has another grammar.
fn shell(tool: &str, input: Node) -> Result<Json, Unreadable> {
    let mut arguments = Arguments::of(input);
    arguments.0.retain(|(key, _)| !SHELL_FOLDERS.contains(&&**key));
    if tool.eq_ignore_ascii_case("powershell") {
        arguments.0.retain(|(key, _)| key != "shell");
        arguments.add("shell", &["powershell"]);
    }
    arguments.finish()
}

/// Keys, and the JSON of their values.
#[derive(Default)]
struct Arguments<'a>(Vec<(Cow<'a, str>, Cow<'a, str>)>);

impl<'a> Arguments<'a> {
    fn of(input: Node<'a>) -> Self {
        Self(
            input
                .members()
                .map(|(key, value)| (key.text().unwrap_or_default(), value.raw().into()))
                .collect(),
        )
    }

    /// An argument keeps its own name where the shared one is taken, so that none is lost.
    fn shared(tool: &str, input: Node<'a>) -> Self {
        let mut arguments = Self::of(input);
        for (shared, own) in ARGUMENTS {
            arguments.rename(own, shared);
        }
        match tool {
            "read" => arguments.rename(&["include"], "path"),
            // VS Code edits several files in one call.
            "edit" if !arguments.has("path") => {
                let edits = input.get("replacements").into_iter().flat_map(Node::items);
                let paths: Vec<_> = edits.filter_map(|edit| edit.get_text("filePath")).collect();
                arguments.add("path", &paths.iter().map(|path| &**path).collect::<Vec<_>>());
            }
            // Gemini CLI takes the addresses to fetch from the prose.
            "fetch" if !arguments.has("url") => {
                let prompt = input.get_text("prompt").unwrap_or_default();
                arguments
                    .add("url", &hosts::urls_in(&prompt).filter_map(|at| prompt.get(at)).collect::<Vec<_>>());
            }
            _ => {}
        }
        arguments
    }

    fn has(&self, key: &str) -> bool {
        self.0.iter().any(|(own, _)| own == key)
    }

    fn rename(&mut self, from: &[&str], to: &'static str) {
        if !self.has(to)
            && let Some((key, _)) = self.0.iter_mut().find(|(key, _)| from.contains(&&**key))
        {
            *key = to.into();
        }
    }

    /// One text stands alone, and several make a list.
    fn add(&mut self, key: &'static str, texts: &[&str]) {
        let list = texts.iter().map(|text| quote(text)).collect::<Vec<_>>().join(",");
        match texts.len() {
            0 => {}
            1 => self.0.push((key.into(), list.into())),
            _ => self.0.push((key.into(), format!("[{list}]").into())),
        }
    }

    fn finish(self) -> Result<Json, Unreadable> {
        let mut text = String::with_capacity(
            self.0.iter().map(|(key, value)| key.len() + value.len() + 4).sum::<usize>() + 2,
        );
        text.push('{');
        for (index, (key, value)) in self.0.into_iter().enumerate() {
            text.extend([if index == 0 { "" } else { "," }, &quote(&key), ":", &value]);
        }
        text.push('}');
        Json::parse(text).map_err(|_| Unreadable::Input)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::config::Config;
    use crate::core::config::grades::Grades;

    #[test]
    fn every_shared_name_has_a_grade() {
        let grades = Grades::new(&Config::builtin());
        let lines = NAMES.lines().filter(|line| !line.starts_with('#'));
        for (name, _) in lines.filter_map(|line| line.split_once(": ")).filter(|(name, _)| *name != PATCH) {
            assert!(grades.of(&ToolName::builtin(name)).is_some(), "{name}");
        }
    }

    #[test]
    fn no_argument_is_lost_where_two_have_one_shared_name() {
        let input = Json::parse(r#"{"path":"a","file_path":"b","oldString":"c"}"#).unwrap();
        let shared = Arguments::shared("edit", input.node()).finish().unwrap();
        assert_eq!(shared.raw(), r#"{"path":"a","file_path":"b","old_content":"c"}"#);
    }
}
