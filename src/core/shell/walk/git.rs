//! What `git` does that depends on its settings, or on the repository.

use super::invoke::Invocation;
use super::{Site, Stream, Walker};
use crate::core::shell::arguments::Arguments;
use crate::core::shell::catalogue::Role;
use crate::core::shell::syntax::HOLE;
use crate::core::shell::{Command, Risk, Sweep};
use crate::core::util::files;

const OTHER_STASH_VERBS: [&str; 11] =
    ["list", "show", "pop", "apply", "branch", "drop", "clear", "create", "store", "export", "import"];

impl Walker<'_> {
    pub(super) fn git(&mut self, call: &Invocation, command: &mut Command) {
        let Invocation { arguments, .. } = call;
        let operands: Vec<_> = arguments.after(0).collect();
        let start = arguments.operands.first().map_or(usize::MAX, |first| first.at);
        let global = arguments.options.iter().filter(|option| option.name == "-c" && option.at < start);
        for (key, value) in global.filter_map(|option| option.value?.split_once('=')) {
            if self.fuel == 0 {
                return;
            }
            let is_called = key.strip_prefix("alias.") == operands.first().copied();
            let more =
                arguments.words.get(start.saturating_add(1)..).filter(|_| is_called).unwrap_or_default();
            self.git_setting(key, &format!("{value} {}", super::expand::quoted(more)));
        }
        match operands.as_slice() {
            ["config", .., key, value] => {
                arguments.values(&["--file"]).for_each(|file| self.touch(command, file, Role::Edit));
                self.git_setting(key, value);
            }
            ["checkout" | "switch", ..] => self.checkout(call, command),
            ["stash" | "clean", ..] if !call.rehearses() => self.sweep(arguments, command),
            ["archive" | "format-patch" | "diagnose" | "bugreport", ..] => {
                arguments.values(&["-o"]).for_each(|file| self.touch(command, file, Role::Overwrite));
            }
            ["clone", _, folder] => self.fill(command, folder),
            ["apply" | "am", ..] if !arguments.has(&["--check", "--stat"]) => self.patch(call, command),
            ["show" | "cat-file", objects @ ..] => {
                for (_, file) in objects.iter().filter_map(|object| object.split_once(':')) {
                    self.touch(command, file, Role::Read);
                }
            }
            _ => {}
        }
        self.discards(call, command);
    }

    fn sweep(&mut self, arguments: &Arguments, command: &mut Command) {
        // Git takes any start of a long option that is not another's too.
        let has = |short: &str, long: &str| {
            let fits = |name: &str| name == short || (name.len() > 2 && long.starts_with(name));
            arguments.options.iter().any(|option| fits(&option.name))
        };
        let (named, after): (Vec<_>, Vec<_>) =
            arguments.operands.iter().partition(|it| arguments.separator.is_none_or(|at| it.at < at));
        // After an option, a word is no subcommand of `stash`.
        let has_verb = matches!(named.as_slice(), [first, second, ..] if second.at == first.at + 1);
        let named: Vec<_> = named.iter().map(|operand| operand.text).collect();
        let (is_stash, paths): (_, &[&str]) = match named.as_slice() {
            ["clean", paths @ ..] => (false, paths),
            ["stash", "push", paths @ ..] => (true, paths),
            ["stash", verb, ..] if has_verb && OTHER_STASH_VERBS.contains(verb) => return,
            ["stash", ..] => (true, &[]),
            _ => return,
        };
        let (untracked, ignored) = match is_stash {
            true if named.get(1).is_some_and(|verb| verb.contains(HOLE)) => (true, true),
            true => (has("-u", "--include-untracked") || has("-a", "--all"), has("-a", "--all")),
            false => (!arguments.has(&["-X"]), arguments.has(&["-x", "-X"])),
        };
        let paths = paths.iter().copied().chain(after.iter().map(|operand| operand.text));
        let mut pathspecs: Vec<_> = paths.map(|path| path.replace(HOLE, "*")).collect();
        pathspecs.extend((!is_stash && pathspecs.is_empty()).then(|| ".".to_owned()));
        let is_moved = arguments.has(&["--work-tree", "--git-dir"]);
        // The value of an option that is cut short has been taken for a path.
        let has_stray_value = arguments.options.iter().any(|it| it.completed && it.value.is_some());
        if is_moved || has_stray_value || has("", "--pathspec-from-file") {
            pathspecs.clear();
        }
        if self.site == Site::Here {
            command.sweeps.extend(self.folders.iter().map(|folder| {
                Sweep {
                    folder: if is_moved || folder.contains(HOLE) {
                        self.places.project.clone()
                    } else {
                        folder.into()
                    },
                    pathspecs: pathspecs.clone(),
                    changes: is_stash,
                    untracked,
                    ignored,
                    spared: arguments
                        .values(&["-e", "--exclude"])
                        .filter(|it| !it.contains(HOLE))
                        .map(str::to_owned)
                        .collect(),
                    revisions: Vec::new(),
                }
            }));
        }
    }

    /// Aliases and some settings are commands.
    fn git_setting(&mut self, key: &str, value: &str) {
        let key = key.to_ascii_lowercase();
        let runs =
            ["pager", "editor", "command", "fsmonitor", "external"].iter().any(|end| key.ends_with(end));
        let text = match value.strip_prefix('!') {
            Some(text) => text.to_owned(),
            None if key.starts_with("alias.") => format!("git {value}"),
            None if runs => value.to_owned(),
            None => return,
        };
        self.subshell(|walker| walker.script(&text, &Stream::Nothing));
    }

    /// `checkout` overwrites files if it is given any, and `-B` moves a branch that exists.
    fn checkout(&mut self, call: &Invocation, command: &mut Command) {
        let Invocation { arguments, .. } = call;
        if command.risk() != Risk::Local || call.rehearses() || self.is_in_scratch(arguments) {
            return;
        }
        let Some(verb) = arguments.operands.first() else { return };
        // Before the subcommand `-C` takes a folder, so its branch is parsed as a value.
        let created = arguments.options.iter().find(|option| option.name == "-C" && option.at > verb.at);
        let Some(name) = created.and_then(|option| option.value).or(arguments.after(1).next()) else {
            return;
        };
        let own = |names: &[&str]| {
            arguments
                .options
                .iter()
                .any(|option| option.at > verb.at && names.contains(&option.name.as_str()))
        };
        if own(&["-B", "-C", "--force-create"]) && self.has_ref(&format!("refs/heads/{name}")) {
            command.raise(Risk::HistoryRewrite, Some(name));
        }
        let keeps = own(&["-b", "-B", "--orphan", "--detach", "--ours", "--theirs", "-t", "--track"]);
        if verb.text == "checkout"
            && !keeps
            && (arguments.operands.len() > 2 || self.is_file_not_branch(name))
        {
            command.raise(Risk::DiscardWork, None);
        }
    }

    fn is_file_not_branch(&mut self, name: &str) -> bool {
        let is_extension = |end: &str| {
            (1..=5).contains(&end.len()) && end != "x" && end.bytes().all(|b| b.is_ascii_lowercase())
        };
        let looks_so = name.ends_with(['/', '.'])
            || name.contains('*')
            || name.rsplit_once('.').is_some_and(|(_, end)| is_extension(end));
        let kinds = ["heads", "tags", "remotes", "remotes/origin"];
        (looks_so || self.likeliest(name).exists())
            && !kinds.iter().any(|kind| self.has_ref(&format!("refs/{kind}/{name}")))
    }

    /// Whether the project's repository has this ref: loose, packed, or checked out and still empty.
    fn has_ref(&mut self, name: &str) -> bool {
        let git = self.places.project.join(".git");
        let lists = |file| {
            let text = files::ordinary_text(&git.join(file)).unwrap_or_default();
            self.spend(text.len() / 16) && text.split_whitespace().any(|word| word == name)
        };
        !name.contains("..") && (git.join(name).is_file() || ["HEAD", "packed-refs"].into_iter().any(lists))
    }
}
