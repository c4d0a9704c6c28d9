//! `cd` and its kin, and whether they can fail.

use std::path::Path;

use super::Walker;
use super::variables::{Value, Variable};
use crate::core::shell::syntax::HOLE;
use crate::core::util::paths::Access;

/// The key of `pushd`'s stack, whose top is last.
const STACK: &str = "folder stack";

impl Walker<'_> {
    /// `cd`, `pushd` or `popd`.
    pub(super) fn enter(&mut self, name: &str, words: &[String]) {
        let before = self.here();
        let from = self.folders.clone();
        let operands = match words {
            [option, rest @ ..] if option == "--" || (name == "cd" && option == "-L") => rest,
            _ => words,
        };
        let mut stack = match name {
            "pushd" | "popd" => self.parameter(STACK),
            _ => Vec::new(),
        };
        let to = match (name, operands) {
            ("cd", []) => self.parameter("HOME").concat(),
            ("popd", []) => stack.pop().unwrap_or(HOLE.into()),
            ("cd", [dash]) if dash == "-" => self.parameter("OLDPWD").concat(),
            ("cd", [option, folder]) if option == "-P" && !folder.contains("..") => folder.clone(),
            ("cd" | "pushd", [folder]) if !folder.starts_with(['-', '+']) => folder.clone(),
            _ => {
                self.variables.add(STACK, Value::Lost);
                stack.clear();
                HOLE.into()
            }
        };
        if name == "pushd" {
            stack.extend(self.choose("PWD", from.clone()).filter(|_| to != HOLE.to_string()));
        }
        if matches!(name, "pushd" | "popd") {
            self.variables.put(STACK, Variable::new(Value::Words(stack.into())));
            // They print the stack.
            self.doubts += 1;
        }
        self.change_folder(&to);
        let is_searched = !to.starts_with('/') && !matches!(to.split('/').next(), Some("." | ".."));
        if is_searched && self.variables.variable("CDPATH").values.iter().any(may_be_set) {
            self.may_be_in(vec![HOLE.into()]);
        }
        let left = from.into_iter().map(|folder| Variable::new(Value::of(folder))).reduce(Variable::or);
        left.into_iter().for_each(|left| self.variables.put("OLDPWD", left));
        self.variables.put("PWD", Variable::new(Value::Inherited));
        // In Bash, `cd a/..` needs `a`.
        let is_direct = !to.trim_start_matches(['.', '/']).contains("..");
        self.spend(self.folders.len() * self.disturbed.len());
        let is_sure = is_direct && self.folders.iter().all(|folder| self.will_exist(Path::new(folder)));
        self.failure = Some(if is_sure { before.never() } else { before });
    }

    /// Whether the folder is there or has surely been made, and the script has not written it since.
    fn will_exist(&self, folder: &Path) -> bool {
        let made = self.variables.variable(&format!("made {}", folder.display()));
        let since = made.words().filter(|_| made.is_listed).filter_map(|it| it.concat().parse().ok()).min();
        let is_disturbed = |(path, is_deep): &(std::path::PathBuf, bool)| {
            path == folder || (*is_deep && folder.starts_with(path))
        };
        !self.disturbed.iter().skip(since.unwrap_or(0)).any(is_disturbed)
            && (since.is_some() || self.made.contains(folder) || folder.is_dir())
    }

    /// Notes what the commands from `start` on do to folders that the script may enter later.
    pub(super) fn note_writes(&mut self, start: usize) {
        let touches = self.commands.iter().skip(start).flat_map(|command| &command.touches);
        let written: Vec<_> = touches
            .filter(|it| it.access == Access::Write)
            .map(|it| (it.named.clone(), it.recursive))
            .collect();
        self.spend(self.commands.len() - start + written.len() * (8 + self.disturbed.len() / 8));
        let words = match self.commands.get(start..) {
            Some([only]) if self.folders.len() == 1 => only.words.as_slice(),
            _ => &[],
        };
        let (is_mkdir, with_parents) =
            (words.first().is_some_and(|name| name == "mkdir"), words.iter().any(|word| word == "-p"));
        for (path, is_deep) in written {
            let is_made = is_mkdir
                && !path.ancestors().any(Path::is_file)
                && (with_parents || path.parent().is_some_and(|parent| self.will_exist(parent)));
            let key = format!("made {}", path.display());
            // A folder that is surely there already stays so.
            if is_mkdir && self.will_exist(&path) {
                continue;
            }
            self.disturbed.push((path, is_deep));
            if is_made && self.process.loops == 0 {
                self.variables.put(&key, Variable::new(Value::of(self.disturbed.len().to_string())));
            }
        }
    }
}

pub fn may_be_set(value: &Value) -> bool {
    !matches!(value, Value::Unset | Value::Inherited) && *value != Value::of("")
}
