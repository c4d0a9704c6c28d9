//! Searches that print or read files which no operand names. Their list is one pattern, and what is known
//! of the search says which of the files that match it can really be there.

use std::collections::HashSet;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use super::invoke::Invocation;
use super::{Site, Stream, Walker};
use crate::core::shell::Command;
use crate::core::shell::arguments::Arguments;
use crate::core::shell::catalogue::Role;
use crate::core::shell::syntax::HOLE;
use crate::core::util::git::{self, Git};
use crate::core::util::paths::{self, Touch, glob};
use crate::core::util::pattern::stars;

/// How long git has to say which files it knows, and the most that is read of a file to find a word.
const PATIENCE: Duration = Duration::from_secs(1);
const MAX_SEARCHED: u64 = 1 << 16;

const FUEL_PER_SEARCH: usize = 1 << 14;

/// How many searches of a script are looked into. A later one may list anything.
const MAX_LISTINGS: usize = 8;

/// Options that leave a search printing the files that have its pattern, exactly as that is written.
const PLAIN_OPTIONS: [&str; 17] = [
    "-r",
    "-R",
    "-l",
    "-I",
    "-F",
    "-E",
    "-w",
    "-s",
    "-Z",
    "-0",
    "-g",
    "--null",
    "--glob",
    "--hidden",
    "--include",
    "--exclude",
    "--exclude-dir",
];

#[derive(Clone, Default)]
pub struct Listing {
    patterns: Vec<String>,
    /// Globs of which a file's name must fit one, if there are any.
    names: Vec<String>,
    /// Names of the hidden files and folders that are passed over.
    excluded: Vec<String>,
    /// The paths that `find` is told to leave out, as patterns in which `*` is any text.
    left_out: Vec<String>,
    /// Text that a file must have.
    word: Option<String>,
    /// All the files that it can print.
    files: Option<HashSet<PathBuf>>,
}

impl Listing {
    fn admits(&self, path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_bytes();
        let has = |word: &String| {
            let is_small = path.metadata().is_ok_and(|it| it.is_file() && it.len() <= MAX_SEARCHED);
            let bytes = is_small.then(|| std::fs::read(path).ok()).flatten();
            bytes.is_none_or(|bytes| {
                bytes.contains(&0) || memchr::memmem::find(&bytes, word.as_bytes()).is_some()
            })
        };
        (self.names.is_empty() || self.names.iter().any(|glob| fast_glob::glob_match(glob, name)))
            && !path.iter().rev().take(2).any(|part| self.excluded.iter().any(|name| part == name.as_str()))
            && self.files.as_ref().is_none_or(|files| path.is_symlink() || files.contains(&paths::real(path)))
            && !path.to_str().is_some_and(|path| self.left_out.iter().any(|pattern| stars(pattern, path)))
            && self.word.as_ref().is_none_or(has)
    }
}

impl Walker<'_> {
    /// Whether a file that the pattern `text` matches can be one of those that it stands for.
    pub(super) fn may_be_listed(&self, text: &str, touch: &Touch) -> bool {
        let mut listings =
            self.listings.iter().filter(|it| it.patterns.iter().any(|own| own == text)).peekable();
        listings.peek().is_none()
            || self.listings.len() > MAX_LISTINGS
            || !touch.named.exists()
            || listings.any(|listing| listing.admits(&touch.named))
    }

    /// A search reads the files that its options pick by name, as if they were its operands.
    pub(super) fn read_picked(
        &mut self,
        call: &Invocation,
        role: Option<(Role, usize)>,
        command: &mut Command,
    ) {
        // A later search may print the same pattern, and leave nothing out.
        if matches!(call.name, "find" | "fd" | "fdfind") {
            self.listings.iter_mut().for_each(|listing| listing.left_out.clear());
        }
        if call.name == "find" {
            return self.note_find(call.arguments.words);
        }
        let Some((Role::ReadTree, skipped)) = role else { return };
        let mut roots: Vec<_> = call.arguments.after(skipped).collect();
        roots.extend(roots.is_empty().then_some("."));
        let globs = picked(call).join(" ");
        for root in roots.iter().filter(|_| !globs.is_empty()) {
            if !self.spend(FUEL_PER_SEARCH) {
                return;
            }
            for file in glob::aimed_at(&globs, &self.likeliest(root)) {
                self.touch(command, &file.to_string_lossy(), Role::Read);
            }
        }
    }

    /// The paths that a program prints of what is beneath its operands after the first `skipped`.
    pub(super) fn listing(&mut self, call: &Invocation, skipped: usize, has_hidden: bool) -> Stream {
        let Invocation { name, arguments, .. } = call;
        let mut roots: Vec<_> = arguments.after(skipped).collect();
        roots.extend(roots.is_empty().then_some("."));
        let mut listing = Listing { names: picked(call), ..Listing::default() };
        for root in &roots {
            let named = listing.names.iter().map(|name| format!("{root}/**/{name}{HOLE}"));
            match (listing.names.is_empty(), has_hidden) {
                (true, true) => listing.patterns.push(format!("{root}/**/*.{HOLE}")),
                (true, false) => listing.patterns.push(super::invoke::visible_in(root)),
                (false, _) => listing.patterns.extend(named),
            }
        }
        let output = Stream::of(listing.patterns.join("\n") + "\n");
        if !self.is_piped || self.listings.len() > MAX_LISTINGS || !self.spend(output.text().len()) {
            return output;
        }
        if matches!(*name, "grep" | "egrep" | "fgrep" | "rg") {
            let negated = arguments.values(&["-g", "--glob"]).filter_map(|glob| glob.strip_prefix('!'));
            let excluded = arguments.values(&["--exclude", "--exclude-dir"]).chain(negated);
            let is_whole =
                |name: &&str| name.starts_with('.') && !roots.iter().any(|root| root.contains(name));
            listing.excluded =
                excluded.filter(is_whole).filter(|_| listing.names.is_empty()).map(Into::into).collect();
            listing.word = plain_word(arguments).filter(|_| self.disturbed.is_empty());
        }
        listing.files = (*name == "git").then(|| self.known_to_git(arguments)).flatten();
        self.listings.push(listing);
        output
    }

    /// Notes what a `find` leaves out, where its tests must all hold: `-not -path P`, and `-path P -prune -o`.
    fn note_find(&mut self, words: &[String]) {
        let words: Vec<_> = words.iter().map(String::as_str).collect();
        let Some((root, mut rest)) = words.split_first().filter(|_| self.listings.len() <= MAX_LISTINGS)
        else {
            return;
        };
        let is_action = |word: &&str| word.starts_with("-exec") || word.starts_with("-print");
        let can_prune =
            words.iter().any(is_action) && !words.iter().any(|it| matches!(*it, "-delete" | "-depth"));
        let top = self.likeliest(root).to_string_lossy().into_owned();
        let absolute = |glob: &str| match glob.strip_prefix(root).filter(|rest| rest.starts_with('/')) {
            Some(rest) => vec![format!("{top}{rest}")],
            None if glob.starts_with("*/") => {
                vec![format!("{top}{}", glob.trim_start_matches('*')), format!("{top}/{glob}")]
            }
            None => Vec::new(),
        };
        let (mut left_out, mut names) = (Vec::new(), vec!["*"]);
        while let (true, ["-path", glob, "-prune", "-o", after @ ..]) = (can_prune, rest) {
            left_out.extend(absolute(glob).into_iter().flat_map(|path| [format!("{path}/*"), path]));
            rest = after;
        }
        let has_alternatives = rest.iter().any(|word| matches!(*word, "-o" | "-or" | ","));
        loop {
            rest = match rest {
                ["-not" | "!", "-path", glob, after @ ..] if !has_alternatives => {
                    left_out.extend(absolute(glob));
                    after
                }
                ["-name", name, after @ ..] => {
                    names.push(name);
                    after
                }
                ["-type" | "-maxdepth" | "-mindepth", _, after @ ..] => after,
                _ => break,
            };
        }
        let patterns =
            names.iter().filter(|it| it.starts_with('*')).map(|name| format!("{root}/**/{name}")).collect();
        self.listings.push(Listing { patterns, left_out, ..Listing::default() });
    }

    /// What is left of a list of paths after `grep '\.py$'` or `grep -E '\.(ts|js)$'`.
    pub(super) fn narrowed(&mut self, call: &Invocation) -> Option<Stream> {
        let endings = match (call.name, call.arguments.words) {
            ("grep", [pattern]) => {
                pattern.strip_prefix("\\.")?.strip_suffix('$').filter(|it| !it.contains('|'))?
            }
            ("grep", [option, pattern]) if option == "-E" => {
                let endings = pattern.strip_prefix("\\.")?.strip_suffix('$')?;
                let grouped = endings.strip_prefix('(').and_then(|endings| endings.strip_suffix(')'));
                grouped.or(Some(endings).filter(|it| !it.contains('|')))?
            }
            _ => return None,
        };
        let line = call.input.text().trim_end();
        let folder =
            line.strip_suffix("*.\0").or(line.strip_suffix('*')).filter(|it| it.ends_with("/**/"))?;
        if line.contains('\n') || !endings.chars().all(|c| c.is_ascii_alphanumeric() || c == '|') {
            return None;
        }
        let names: Vec<_> = endings.split('|').map(|ending| format!("*.{ending}")).collect();
        let patterns: Vec<_> = names.iter().map(|name| format!("{folder}{name}{HOLE}")).collect();
        let output = Stream::of(patterns.join("\n") + "\n");
        if self.listings.len() <= MAX_LISTINGS {
            let sources = self.listings.iter().filter(|it| it.patterns.iter().any(|own| own == line));
            let narrow = |source: &Listing| Listing {
                patterns: patterns.clone(),
                names: names.clone(),
                ..source.clone()
            };
            self.listings.extend(sources.map(narrow).collect::<Vec<_>>());
        }
        Some(output)
    }

    /// What `git ls-files` or `git diff --name-only` can print. No ignored file is among those unless it is asked for.
    fn known_to_git(&self, arguments: &Arguments) -> Option<HashSet<PathBuf>> {
        let [folder] = self.folders.as_slice() else { return None };
        let has_others = arguments.has(&["-o", "--others"]);
        let is_plain = |option: &str| {
            !option.starts_with("--")
                || [
                    "--name-only",
                    "--cached",
                    "--staged",
                    "--diff-filter",
                    "--relative",
                    "--modified",
                    "--others",
                ]
                .contains(&option)
                || option == "--exclude-standard"
        };
        if self.site != Site::Here
            || !arguments.options.iter().all(|option| is_plain(&option.name))
            || arguments.has(&["-i"])
            || (has_others && !arguments.has(&["--exclude-standard"]))
            || self.commands.iter().any(|earlier| earlier.words.iter().take(2).eq(["git", "add"]))
        {
            return None;
        }
        let (folder, deadline) = (paths::real(Path::new(folder)), Instant::now() + PATIENCE);
        let is_diff =
            arguments.after(0).filter(|word| *word != "HEAD").eq(["diff"]) && folder.join(".git").exists();
        let (git, prefix) = match (is_diff, has_others) {
            (true, _) => (Git::status(&folder).ok()?.words("--porcelain -z -uno --no-renames"), 3),
            (false, true) => (Git::users(&folder).words("ls-files -z -co --exclude-standard"), 0),
            (false, false) => (Git::users(&folder).words("ls-files -z"), 0),
        };
        let listed = git.by(deadline).bytes().ok()?;
        let path = |item: &[u8]| Some(folder.join(OsStr::from_bytes(item.get(prefix..)?)));
        Some(git::items(&listed).filter_map(path).collect())
    }
}

/// The names that a search is told to keep to, with ripgrep's `{a,b}` spread.
fn picked(call: &Invocation) -> Vec<String> {
    let options: &[&str] = match call.name {
        "grep" | "egrep" | "fgrep" | "zgrep" | "ugrep" => &["--include"],
        "rg" => &["-g", "--glob", "--iglob"],
        _ => return Vec::new(),
    };
    let globs = call.arguments.values(options).filter(|glob| !glob.starts_with('!'));
    let name =
        |glob: String| glob.trim_end_matches('/').rsplit('/').next().unwrap_or_default().replace(HOLE, "*");
    globs.flat_map(glob::alternatives).map(name).map(|name| name.replace("**", "*")).collect()
}

/// The pattern of a search, if it is plain text that each file printed must have.
fn plain_word(arguments: &Arguments) -> Option<String> {
    let is_cluster = |name: &str| !name.starts_with("--") && name.len() > 2;
    let is_plain =
        arguments.options.iter().all(|it| is_cluster(&it.name) || PLAIN_OPTIONS.contains(&&*it.name));
    let is_word = |word: &&str| word.chars().all(|c| c.is_alphanumeric() || "_- /:@".contains(c));
    arguments.after(0).next().filter(is_word).filter(|_| is_plain).map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::shell::{Catalogue, analyse};
    use crate::core::testing::World;
    use crate::core::util::paths::Places;

    #[test]
    fn a_search_reaches_only_the_files_that_it_can_find() {
        let world = World::new();
        for (file, text) in [(".env", "A=old"), (".gitignore", ".env"), (".mcp.json", "{}"), ("a.py", "old")]
        {
            world.write(file, text);
        }
        for words in ["init -q", "add .", "-c user.name=n -c user.email=e commit --no-gpg-sign -qm m"] {
            Git::users(&world.project).words(words).bytes().unwrap();
        }
        let places = Places { user_home: world.home.user().to_owned(), project: world.project.clone() };
        let reached = |text: &str| {
            let script = analyse(text, &places.project, &places, &Catalogue::default());
            [".env", ".mcp.json"].map(|name| script.touches().any(|touch| touch.named.ends_with(name)))
        };
        for (text, expected) in [
            ("git diff --name-only | xargs prettier --write", [false, false]),
            ("git ls-files | xargs cat", [false, true]),
            ("git ls-files -o | xargs cat", [true, true]),
            ("grep -rl --include='*.py' . . | xargs sed -i s/a/b/", [false, false]),
            ("grep -rl --include='*.json' . . | xargs sed -i s/a/b/", [false, true]),
            ("grep -rl old . | xargs sed -i s/a/b/", [true, false]),
            ("grep -rL old . | xargs sed -i s/a/b/", [true, true]),
            ("sed -i s/a/b/ $(grep -rl --exclude=.env old)", [false, false]),
            ("git ls-files -o | grep -E '\\.(py|ts)$' | xargs cat", [false, false]),
            ("find . -type f | grep '\\.json$' | xargs cat", [false, true]),
            ("find . -name '*.json' -not -path '*/.*' -exec cat {} +", [false, false]),
            ("find . -path ./.mcp.json -prune -o -name '*.json' -exec cat {} +", [false, false]),
            ("find . -name '*.json' -exec cat {} + -not -path '*/.*'", [false, true]),
            ("grep -r --include=.env A", [true, false]),
            ("rg -g '.{env,x}' A .", [true, false]),
            ("rg -g '!.env' A .", [false, false]),
            ("find . -name '.e?v' -exec cat {} +", [true, false]),
            ("shopt -s dotglob; cat *", [true, true]),
        ] {
            assert_eq!(reached(text), expected, "{text}");
        }
        world.write(".mcp.json", "{ }");
        assert_eq!(reached("git diff --name-only | xargs cat"), [false, true]);
    }
}
