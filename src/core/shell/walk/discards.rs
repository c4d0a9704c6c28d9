//! Which of git's held commands destroy nothing but files and refs of their own repository, and which of those.

use super::invoke::Invocation;
use super::{Site, Stream, Walker};
use crate::core::shell::syntax::HOLE;
use crate::core::shell::{Command, Loss, Sweep};

/// They change refs alone.
const OF_REFS: [&str; 3] = ["branch", "tag", "stash"];
/// They overwrite tracked files: those that they name, or else any.
const OF_FILES: [&str; 8] =
    ["checkout", "switch", "restore", "reset", "rebase", "rm", "read-tree", "submodule"];
/// The settings that such a command may be given. Another could turn it on other files, or turn off a hook.
const HARMLESS_SETTINGS: [&str; 9] = [
    "user.",
    "core.editor",
    "sequence.editor",
    "core.pager",
    "core.autocrlf",
    "advice.",
    "color.",
    "rebase.",
    "commit.gpgsign",
];
const REDIRECTING: [&str; 5] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_NAMESPACE"];

impl Walker<'_> {
    /// Marks such a command, and gives it a sweep for each folder that it may run in.
    pub(super) fn discards(&mut self, call: &Invocation, command: &mut Command) {
        let Invocation { arguments, .. } = call;
        let Some(verb) = arguments.operands.first().filter(|_| command.risk().is_local_loss()) else {
            return;
        };
        let is_harmless = |setting: &str| {
            HARMLESS_SETTINGS.iter().any(|start| setting.to_ascii_lowercase().starts_with(start))
        };
        let is_plain =
            arguments.options.iter().filter(|option| option.at < verb.at).all(|option| {
                match option.name.as_str() {
                    "-c" => option.value.is_some_and(is_harmless),
                    name => ["-C", "--no-pager", "-P", "--no-optional-locks"].contains(&name),
                }
            });
        let takes_files = OF_FILES.contains(&verb.text);
        if !(takes_files || OF_REFS.contains(&verb.text) || verb.text == "clean")
            || !is_plain
            || self.site != Site::Here
            || self.folders.iter().any(|folder| folder.contains(HOLE))
            || REDIRECTING.iter().any(|name| self.variables.has(name))
            || (verb.text == "rebase" && !self.rebase_commands(call))
        {
            return;
        }
        if command.loss == Loss::Unknown {
            command.loss = Loss::InRepository;
        }
        if verb.text == "clean" {
            return;
        }
        let (named, after): (Vec<_>, Vec<_>) =
            arguments.operands.iter().skip(1).partition(|it| arguments.separator.is_none_or(|at| it.at < at));
        let has_only_paths = matches!(verb.text, "restore" | "rm") && named.iter().all(|it| !it.doubtful);
        let paths: Vec<_> = named.iter().filter(|_| has_only_paths).chain(&after).map(|it| it.text).collect();
        let is_narrowed = matches!(verb.text, "checkout" | "restore" | "rm")
            && (has_only_paths || verb.text == "checkout")
            && !paths.iter().any(|path| path.contains(HOLE))
            && !arguments.options.iter().any(|option| option.name.starts_with("--pathspec"));
        let words = named
            .iter()
            .filter(|_| !has_only_paths)
            .map(|it| it.text)
            .chain(arguments.values(&["--onto", "--source"]));
        let is_previous = |word: &str| if word == "-" { "@{-1}".to_owned() } else { word.to_owned() };
        let revisions: Vec<_> = words.map(|word| (!word.contains(HOLE)).then(|| is_previous(word))).collect();
        // After the subcommand `-C` takes a branch, which has been taken for a folder to go to.
        let branch =
            arguments.options.iter().find(|it| it.name == "-C" && it.at > verb.at).and_then(|it| it.value);
        command.sweeps.extend(self.folders.iter().map(|folder| Sweep {
            folder: branch.and_then(|branch| folder.strip_suffix(branch)).unwrap_or(folder).into(),
            pathspecs: paths.iter().filter(|_| is_narrowed).map(|path| (*path).to_owned()).collect(),
            revisions: revisions.clone(),
            changes: takes_files,
            ..Sweep::default()
        }));
    }

    /// Walks what `rebase -x` runs, which the catalogue takes for an operand. False if that cannot be found.
    fn rebase_commands(&mut self, call: &Invocation) -> bool {
        let words = call.arguments.words;
        call.arguments.options.iter().filter(|option| option.name == "-x").all(|option| {
            let is_last_letter =
                words.get(option.at).is_some_and(|word| word.find('x') == Some(word.len() - 1));
            let text = words.get(option.at + 1).filter(|_| is_last_letter);
            text.map(|text| self.subshell(|walker| walker.script(text, &Stream::Nothing))).is_some()
        })
    }
}
