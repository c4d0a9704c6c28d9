//! What to tell an agent whose command failed because of the sandbox. It is a guess from the output, so it
//! names only what really is out of reach, and says nothing of any other failure.

use std::path::{Path, PathBuf};

use crate::core::gate::ASKING;
use crate::core::util::paths::layout::{Access, Layout};
use crate::core::util::{paths, text};

/// How much of the end of the output is read.
const READ: usize = 8 << 10;
/// Some programs name a file this many lines before they say what was wrong with it.
const NEARBY: usize = 3;
const MAX_CAUSES: usize = 3;

const READ_ONLY: [&str; 5] = ["read-only file system", "erofs", "resource busy", "ebusy", "os error 30"];
const DENIED: [&str; 4] = ["permission denied", "eacces", "not permitted", "not writable"];
const MISSING: [&str; 4] = ["no such file", "enoent", "not found", "does not exist"];
const FULL: [&str; 2] = ["no space left", "enospc"];
/// How git says that a checkout has passed over a file. It may still exit 0.
const PASSED_OVER: [&str; 2] = ["error: unable to unlink old '", "error: unable to create file "];
const NOT_CLEANED: &str = "warning: failed to remove ";

/// What a sandbox keeps from its commands.
pub struct Limitations<'a> {
    pub layout: &'a Layout,
    pub home: &'a Path,
    /// The names of variables.
    pub withheld: &'a [String],
}

impl Limitations<'_> {
    /// `output` is that of a command which was started in `cwd`.
    pub fn advice(&self, output: &str, has_failed: bool, cwd: &Path) -> Option<String> {
        let output = output.get(output.ceil_char_boundary(output.len().saturating_sub(READ))..)?;
        let lines: Vec<_> = output.lines().collect();
        if let Some(stale) = self.passed_over(&lines, cwd).or_else(|| self.not_cleaned(&lines, cwd)) {
            return Some(stale);
        }
        let lines = Some(lines).filter(|_| has_failed)?;
        let mut causes: Vec<(String, Option<&str>)> = Vec::new();
        let known = include_str!("advice.txt").lines().filter_map(|line| line.split_once(" => "));
        let is_said =
            |signs: &str| lines.iter().any(|line| signs.split(" & ").all(|sign| line.contains(sign)));
        let rights = known.filter(|(signs, _)| is_said(signs)).map(|(_, cause)| (cause.to_owned(), None));
        let words = || output.split(|c: char| !c.is_alphanumeric() && c != '_');
        let variables = self.withheld.iter().filter(|name| words().any(|word| word == *name));
        let variables = variables
            .map(|name| (format!("the variable {name} is kept from the sandbox"), Some("allow_env")));
        let files = (0..lines.len()).filter_map(|at| self.cause_at(&lines, at, cwd));
        for cause in rights.chain(files).chain(variables) {
            if !causes.contains(&cause) && causes.len() < MAX_CAUSES {
                causes.push(cause);
            }
        }
        let saving = causes.iter().find_map(|(_, setting)| *setting);
        let saving = saving.map(|key| {
            format!(" Or the user can allow it for good, with `sandbox.{key}` in Lodestar's config.")
        });
        let causes = Some(causes.iter().map(|(cause, _)| cause.as_str()).collect::<Vec<_>>())
            .filter(|all| !all.is_empty())?;
        Some(format!(
            "This command ran in Lodestar's sandbox, and {}. If it needs that, run it again with the comment \
             `{ASKING}` at its end, which asks the user.{}",
            text::one_line(&causes.join("; ")),
            saving.unwrap_or_default()
        ))
    }

    /// Git names files from the top of the work tree.
    fn passed_over(&self, lines: &[&str], cwd: &Path) -> Option<String> {
        let top = crate::core::util::repository::tree_around(cwd)?;
        let named = lines.iter().filter_map(|line| {
            let rest = PASSED_OVER.iter().find_map(|start| line.strip_prefix(start))?;
            Some(top.join(rest.rsplit_once(": ")?.0.trim_end_matches('\'')))
        });
        let stale: Vec<_> =
            named.filter(|path| self.is_frozen(path)).map(|path| path.display().to_string()).collect();
        let stale =
            shlex::try_join(stale.iter().map(String::as_str)).ok().filter(|stale| !stale.is_empty())?;
        let stale = text::one_line(&stale);
        let is_id = |id: &&str| id.chars().all(|c| c.is_ascii_hexdigit());
        let goal = lines.iter().find_map(|line| Some(line.strip_prefix("Updating ")?.split_once("..")?.1));
        let mend = match goal.filter(is_id) {
            // A fast-forward has written the other files, and would now refuse to overwrite them.
            Some(goal) => format!(
                "To finish the merge, run `git read-tree -mi HEAD {goal} && git checkout-index -f -- {stale} && \
                 git merge --ff-only {goal} {ASKING}`, which asks the user."
            ),
            None => format!(
                "Before you commit, run `git restore -- {stale} {ASKING}`, which asks the user; if git gave up, \
                 remove the new files that it left, and run its command with that comment instead."
            ),
        };
        Some(format!(
            "Git could not update {stale}, which Lodestar's sandbox freezes because it is obeyed outside. {mend}"
        ))
    }

    /// `git clean` goes on past a frozen file, and only then fails.
    fn not_cleaned(&self, lines: &[&str], cwd: &Path) -> Option<String> {
        let mut named =
            lines.iter().filter_map(|line| Some(line.strip_prefix(NOT_CLEANED)?.rsplit_once(": ")?.0));
        let is_frozen = |name: &&str| {
            let path = cwd.join(name);
            self.layout.frozen.iter().any(|frozen| path.starts_with(frozen) || frozen.starts_with(&path))
        };
        let name = named.find(is_frozen)?.trim_end_matches('/');
        Some(format!(
            "Git left {0}, which Lodestar's sandbox freezes because it is obeyed outside, and removed the rest. \
             With `-e {0}`, `git clean` passes over it and succeeds.",
            text::one_line(name)
        ))
    }

    /// What line `at` fails for, and the setting that would allow it.
    fn cause_at(&self, lines: &[&str], at: usize, cwd: &Path) -> Option<(String, Option<&'static str>)> {
        let lower = lines.get(at)?.to_lowercase();
        let says = |signs: &[&str]| signs.iter().any(|sign| lower.contains(sign));
        let (is_read_only, is_denied, is_missing, is_full) =
            (says(&READ_ONLY), says(&DENIED), says(&MISSING), says(&FULL));
        let first = if is_read_only || is_denied { at.saturating_sub(NEARBY) } else { at };
        let near = lines.get(first..=at).filter(|_| is_read_only || is_denied || is_missing || is_full)?;
        near.iter().rev().flat_map(|line| self.paths_in(line, cwd)).find_map(|path| {
            let (shown, access) = (path.display(), self.layout.access(&path));
            let is_private = matches!(access, Access::Empty | Access::Devices);
            if is_full {
                return is_private.then(|| (format!("{shown} is in a folder that it keeps in memory"), None));
            }
            if (access.hides() || (is_private && !path.starts_with("/dev/shm") && !is_usual_device(&path)))
                && path.exists()
            {
                return Some((
                    format!("{shown} is hidden there"),
                    Some(if is_private { "allow_write" } else { "allow_read" }),
                ));
            }
            let is_pinned = is_read_only
                && self.layout.frozen.iter().any(|frozen| frozen.starts_with(&path))
                && lower.contains("busy");
            if is_pinned || (self.is_frozen(&path) && is_read_only) {
                return Some((
                    format!("{shown} is frozen there, since what is in it is obeyed outside"),
                    Some("allow_write"),
                ));
            }
            let is_users = || path.ancestors().find(|part| part.exists()).is_some_and(may_write);
            // The program that failed is often named first.
            let is_program = path.parent().is_some_and(|folder| folder.ends_with("bin")) && path.is_file();
            (*access == Access::Read
                && (is_read_only || lower.contains("not writable"))
                && !is_program
                && is_users())
            .then(|| (format!("{shown} is read-only there"), Some("allow_write")))
        })
    }

    fn is_frozen(&self, path: &Path) -> bool {
        let is_among = |all: &[PathBuf]| all.iter().any(|frozen| path.starts_with(frozen));
        // One that was absent is frozen as it appears.
        self.layout.is_opened(path)
            && (is_among(&self.layout.absent)
                || (*self.layout.access(path) == Access::Read && is_among(&self.layout.frozen)))
    }

    /// The words that look like paths, and whatever is quoted, the last first.
    fn paths_in(&self, line: &str, cwd: &Path) -> Vec<PathBuf> {
        let quoted = line.split(['\'', '"', '`', '‘', '’']).skip(1).step_by(2);
        let words = line.split(|c: char| c.is_whitespace() || "'\"`‘’:,()[]=".contains(c));
        let words = words
            .filter(|word| word.contains('/') || word.starts_with('.'))
            .map(|word| word.trim_end_matches('.'));
        let named = words.chain(quoted).filter(|word| !word.is_empty() && !word.starts_with("//"));
        let place =
            |word: &str| word.strip_prefix("~/").map_or_else(|| cwd.join(word), |rest| self.home.join(rest));
        let mut found: Vec<_> = named.take(32).map(|word| paths::real(&place(word))).collect();
        found.reverse();
        found
    }
}

fn is_usual_device(path: &Path) -> bool {
    let usual = ["null", "zero", "full", "random", "urandom", "tty", "pts", "ptmx"];
    usual.iter().any(|name| path.starts_with(Path::new("/dev").join(name)))
}

fn may_write(path: &Path) -> bool {
    rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::util::paths::layout::Rule;

    /// `~` in the output stands for a home with the project `app` in it.
    fn advice(output: &str, has_failed: bool) -> Option<String> {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap();
        for file in ["app/.git/HEAD", "app/.husky/pre-push", ".ssh/id", "notes/a"] {
            crate::core::util::files::replace(&home.join(file), b"").unwrap();
        }
        let rules = [
            ("", Access::Read),
            ("app", Access::Write),
            ("app/.husky", Access::Frozen),
            (".ssh", Access::Hidden),
        ];
        let layout = Layout::of(
            &rules.map(|(path, access)| Rule { path: home.join(path).components().collect(), access }),
        );
        let limits = Limitations { layout: &layout, home: &home, withheld: &["API_TOKEN".to_owned()] };
        let (shown, cwd) = (home.to_str().unwrap(), home.join("app"));
        limits.advice(&output.replace('~', shown), has_failed, &cwd).map(|note| note.replace(shown, "~"))
    }

    #[test]
    fn what_was_out_of_reach_is_named_with_the_way_to_ask() {
        for (output, cause) in [
            ("touch: cannot touch '../notes/new': Read-only file system", "~/notes/new is read-only"),
            (
                "error: failed to create `~/.tool/db`\n\nCaused by:\n  Read-only file system (os error 30)",
                "~/.tool/db is read-only",
            ),
            ("Error: EROFS: read-only file system, open '~/notes/a b'", "~/notes/a b is read-only"),
            ("cat: ~/.ssh/id: No such file or directory", "`sandbox.allow_read`"),
            (
                "sh: 1: cannot create .husky/pre-push: Read-only file system",
                "~/app/.husky/pre-push is frozen",
            ),
            ("rm: cannot remove '.husky': Device or resource busy", "~/app/.husky is frozen"),
            ("OSError: [Errno 18] Invalid cross-device link: '/tmp/a' -> 'a'", "separate mounts"),
            ("KeyError: 'API_TOKEN'", "`sandbox.allow_env`"),
            ("sudo: The \"no new privileges\" flag is set", "sudo cannot"),
            ("dial unix /var/run/docker.sock: connect: no such file or directory", "Docker's socket"),
        ] {
            let note = advice(output, true).unwrap_or_default();
            assert!(note.contains(cause) && note.contains("`# outside-sandbox`"), "{output}: {note}");
            assert_eq!(advice(output, false), None);
        }
        let stale = advice("error: unable to unlink old '.husky/pre-push': Read-only file system", false);
        assert!(stale.unwrap().contains("`git restore -- ~/app/.husky/pre-push # outside-sandbox`"));
    }

    #[test]
    fn an_ordinary_failure_gets_no_note() {
        for output in [
            "FAILED tests/test_a.py::test_one - assert 1 == 2",
            "cat: ~/notes/none: No such file or directory",
            "cat: ~/.ssh/none: No such file or directory",
            "sh: ./build.sh: Permission denied",
            "bash: ~/notes/a: Permission denied",
            "MY_API_TOKEN_FILE is not set",
            "EBUSY: resource busy or locked, rmdir 'dist'",
            "",
        ] {
            assert_eq!(advice(output, true), None, "{output}");
        }
    }
}
