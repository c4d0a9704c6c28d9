//! The user's repository, which is only ever read.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::{WorkError, installed};
use crate::core::home::Home;
use crate::core::log::task::{ObjectId, Target};
use crate::core::util::files;
use crate::core::util::git::{Git, GitError, items, without_credentials};
use crate::core::util::paths::{self, Places};
use crate::core::util::text::count;

pub struct Source {
    pub root: PathBuf,
    /// Git's folder, which linked work trees share.
    common: PathBuf,
}

impl Source {
    /// The repository that `folder` is in.
    pub fn around(folder: &Path) -> Result<Self, WorkError> {
        let asked =
            Git::users(folder).words("rev-parse --path-format=absolute --show-toplevel --git-common-dir");
        let found = asked.text().map_err(|error| match error {
            GitError::Failed { said, .. } => WorkError::NoRepository { folder: folder.to_owned(), said },
            other => other.into(),
        })?;
        let (root, common) = found.split_once('\n').unwrap_or_default();
        Ok(Self { root: paths::real(root.as_ref()), common: paths::real(common.as_ref()) })
    }

    fn git(&self, words: &str) -> Git {
        Git::users(&self.root).words(words)
    }

    /// The copy starts from a commit, so work that is in none would be left out without a word.
    /// Installed packages are nobody's work, whether or not Git ignores them.
    pub fn check_clean(&self) -> Result<(), WorkError> {
        let status =
            Git::status(&self.root)?.words("--porcelain -z --no-renames --untracked-files=normal").bytes()?;
        let names = items(&status).map(|item| String::from_utf8_lossy(item.get(3..).unwrap_or_default()));
        let is_installed =
            |name: &str| name.ends_with('/') && installed::is_made_by_installer(&self.root.join(name));
        match names.filter(|name| !is_installed(name)).map(String::from).collect::<Vec<_>>() {
            files if files.is_empty() => Ok(()),
            files => Err(WorkError::Dirty { repository: self.root.clone(), files }),
        }
    }

    /// The files and folders of the work tree that Git does not track, from its root.
    pub fn untracked(&self) -> Result<Vec<PathBuf>, WorkError> {
        let listed = self.git("ls-files -z --others --directory").bytes()?;
        Ok(items(&listed).map(|path| Path::new(OsStr::from_bytes(path)).components().collect()).collect())
    }

    /// Whether a file did not come with the repository, not even through a link or a submodule.
    pub fn is_users_own(&self, path: &Path) -> bool {
        let (full, untracked) = (self.root.join(path), self.untracked().unwrap_or_default());
        paths::real(&full) == full && untracked.iter().any(|own| path.starts_with(own))
    }

    /// The machine that Git's SSH takes a host's name for. Nothing is contacted.
    pub fn ssh_host(&self, name: &str) -> Option<String> {
        let chosen =
            std::env::var("GIT_SSH_COMMAND").ok().or_else(|| self.git("config core.sshCommand").answer());
        chosen.into_iter().chain(["ssh".to_owned()]).find_map(|ssh| {
            let mut asked = Command::new("/bin/sh");
            asked
                .args(["-c", &format!("{ssh} -G -- \"$0\""), name])
                .current_dir(&self.root)
                .stdin(Stdio::null());
            let settings = String::from_utf8(asked.output().ok()?.stdout).ok()?;
            settings.lines().find_map(|line| line.strip_prefix("hostname ")).map(str::to_owned)
        })
    }

    pub fn commit(&self, name: &str) -> Option<ObjectId> {
        self.git("rev-parse --verify --quiet --end-of-options").arg(format!("{name}^{{commit}}")).id().ok()
    }

    /// `path` is from the root.
    pub fn tracks(&self, path: &Path) -> bool {
        self.git("ls-files --").env("GIT_LITERAL_PATHSPECS", "1").arg(path).answer().is_some()
    }

    /// The branch that is checked out.
    pub fn branch(&self) -> Option<String> {
        Some(self.git("symbolic-ref --quiet HEAD").answer()?.strip_prefix("refs/heads/")?.to_owned())
    }

    /// Where a branch stands. With none checked out, the target is `HEAD` itself.
    pub fn head_of(&self, branch: &str) -> Option<ObjectId> {
        self.commit(&if branch == "HEAD" { branch.to_owned() } else { format!("refs/heads/{branch}") })
    }

    /// With no remote named, the one that the branch follows, or else `origin`, or else the only one.
    pub fn target(&self, branch: String, remote: Option<String>) -> Result<Target, WorkError> {
        let listed = self.git("remote").text()?;
        let remotes: Vec<_> = listed.lines().map(str::to_owned).collect();
        if let Some(named) = remote.as_ref().filter(|named| !remotes.contains(named)) {
            return Err(WorkError::Usage(format!(
                "the repository has no remote `{named}`; `git remote` lists them"
            )));
        }
        let followed = self.git("config --get").arg(format!("branch.{branch}.remote")).answer();
        let only = remotes.first().filter(|_| remotes.len() == 1).cloned();
        let mut wanted = [remote, followed, Some("origin".to_owned()), only].into_iter().flatten();
        let remote = wanted.find(|name| remotes.contains(name));
        let url = remote.as_ref().and_then(|name| self.push_url(name)).map(|url| without_credentials(&url));
        Ok(Target { branch, remote, url })
    }

    /// As Git would use it, so perhaps with a password.
    pub fn push_url(&self, remote: &str) -> Option<String> {
        let url = self.git("remote get-url --push --").arg(remote).answer()?;
        let is_path =
            url.split('/').next().is_some_and(|first| !first.contains(':')) && !url.starts_with('~');
        Some(if is_path { paths::normal(&self.root.join(url)).display().to_string() } else { url })
    }

    /// Where the remote's branches stood when it was last heard from.
    pub fn tracked_heads(&self, remote: &str) -> Vec<String> {
        let listed = self.git("rev-parse").arg(format!("--remotes={remote}")).answer();
        listed.unwrap_or_default().lines().map(str::to_owned).collect()
    }

    /// The folders that hold its objects: its own, those that it borrows from, and those that they do.
    pub fn objects(&self) -> Vec<PathBuf> {
        let (mut found, mut unread) = (Vec::new(), vec![self.common.join("objects")]);
        while let Some(folder) = unread.pop() {
            if folder.is_dir() && !found.contains(&folder) {
                let listed = std::fs::read_to_string(folder.join("info/alternates")).unwrap_or_default();
                unread.extend(listed.lines().map(|line| paths::real(&folder.join(line))));
                found.push(folder);
            }
        }
        found
    }

    /// A partial clone fetches a file when it is needed, which would write to the repository.
    pub fn check_whole(&self, base: &ObjectId) -> Result<(), WorkError> {
        let packs = files::list(&self.common.join("objects/pack"))?;
        if !packs.iter().any(|path| path.extension() == Some("promisor".as_ref())) {
            return Ok(());
        }
        let listed = self.git("rev-list --objects --no-walk --missing=print").arg(base.as_str()).text()?;
        match listed.lines().filter(|line| line.starts_with('?')).count() {
            0 => Ok(()),
            missing => Err(WorkError::Unable(format!(
                "{} is a partial clone that lacks {} of the base; `git archive {} > /dev/null` fetches them",
                self.root.display(),
                count(missing, "object"),
                base.short()
            ))),
        }
    }

    /// A file of Git's folder; empty if it is not there.
    pub fn file(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.common.join(name)).unwrap_or_default()
    }

    /// What Git ignores here besides the `.gitignore` files: the user's patterns, and then the
    /// repository's, which outrank them.
    pub fn excluded(&self) -> Vec<u8> {
        let usual = || {
            let places =
                Places { user_home: Home::from_env().ok()?.user().to_owned(), project: self.root.clone() };
            Some(places.in_home(".config/git/ignore"))
        };
        let named = self.git("config --type=path --get core.excludesFile").text().ok();
        let file = named.map(|path| self.root.join(path)).or_else(usual);
        let (users, own) = (file.and_then(|file| std::fs::read(file).ok()), self.file("info/exclude"));
        [&users.unwrap_or_default(), own.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&own)].join(&b'\n')
    }

    pub fn git_folder(&self) -> &Path {
        &self.common
    }
}
