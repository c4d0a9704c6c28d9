//! Where a pack comes from.

use std::fmt;
use std::path::{Path, PathBuf};

use url::Url;

use super::{AddError, Contents, git, npm};
use crate::core::home::Home;
use crate::core::util::git::without_credentials;
use crate::core::util::paths;
use crate::harness::pack::{MANIFEST_FILE, STARTERS};

#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    /// A folder or an archive.
    Path(PathBuf),
    Git {
        url: String,
        revision: String,
        folder: Option<String>,
    },
    Npm {
        name: String,
        version: String,
    },
    /// One of those that are built in.
    Starter(String),
}

impl Source {
    pub fn parse(typed: &str) -> Result<Self, AddError> {
        let parsed = match typed.split_once(':') {
            Some(("git", rest)) if rest.starts_with("//") => Self::git(typed),
            Some(("git", rest)) => Self::git(rest),
            Some(("npm", rest)) => Self::npm(rest),
            Some(("builtin", name)) if STARTERS.contains(&name) => Ok(Self::Starter(name.to_owned())),
            _ if STARTERS.contains(&typed) && !Path::new(typed).exists() => {
                Ok(Self::Starter(typed.to_owned()))
            }
            _ => match std::path::absolute(typed).map(|path| paths::real(&path)) {
                Ok(path) if path.ends_with(MANIFEST_FILE) => {
                    Ok(Self::Path(path.parent().unwrap_or(&path).to_owned()))
                }
                Ok(path) if path.exists() => Ok(Self::Path(path)),
                _ => Err(format!(
                    "there is no {}; give a folder, an archive, git:URL#REV, npm:NAME@VERSION, or one of {}",
                    without_credentials(typed),
                    STARTERS.join(", ")
                )),
            },
        };
        parsed.map_err(AddError::Source)
    }

    fn git(text: &str) -> Result<Self, String> {
        let form =
            "write git:URL#REV, where REV is a branch, a tag or a whole commit id, and perhaps :FOLDER";
        let (url, rest) = text.rsplit_once('#').ok_or(form)?;
        let (revision, folder) = rest.split_once(':').map_or((rest, None), |(rev, at)| (rev, Some(at)));
        let is_plain = |c: char| c.is_alphanumeric() || "._/-+@".contains(c);
        let is_word = |word: &str| !word.is_empty() && !word.starts_with(['-', '+']);
        if !is_word(url) || !is_word(revision) || !revision.chars().all(is_plain) {
            return Err(form.to_owned());
        }
        if without_credentials(url) != url {
            return Err(
                "the address would be stored with its login; give that to git's credential helper".into()
            );
        }
        // Updates are fetched from any folder.
        let local = std::path::absolute(url).ok().filter(|path| path.exists());
        let url = local.map_or_else(|| url.to_owned(), |path| paths::real(&path).display().to_string());
        let folder = folder.map(|at| at.trim_start_matches("./").trim_matches('/').to_owned());
        Ok(Self::Git { url, revision: revision.to_owned(), folder: folder.filter(|at| !at.is_empty()) })
    }

    fn npm(text: &str) -> Result<Self, String> {
        let form = "write npm:NAME@VERSION, where VERSION is an exact version or a tag such as `latest`";
        let (name, version) = text.rsplit_once('@').ok_or(form)?;
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "._-+".contains(c))
        };
        let scoped = name.strip_prefix('@').and_then(|rest| rest.split_once('/'));
        let is_name = scoped.map_or_else(|| is_word(name), |(scope, own)| is_word(scope) && is_word(own));
        let source = Self::Npm { name: name.to_owned(), version: version.to_owned() };
        if is_name && is_word(version) { Ok(source) } else { Err(form.to_owned()) }
    }

    /// Whether whoever runs a server could make it stand for other files tomorrow.
    pub fn can_move(&self) -> bool {
        match self {
            Self::Git { revision, .. } => {
                revision.len() != 40 || !revision.bytes().all(|byte| byte.is_ascii_hexdigit())
            }
            Self::Npm { version, .. } => !version.starts_with(|c: char| c.is_ascii_digit()),
            Self::Path(_) | Self::Starter(_) => false,
        }
    }

    /// Where a later version would be. A commit or an exact version has none of its own.
    pub fn for_updates(&self) -> Self {
        match self.clone() {
            Self::Git { url, folder, .. } if !self.can_move() => {
                Self::Git { url, revision: "HEAD".into(), folder }
            }
            Self::Npm { name, .. } if !self.can_move() => Self::Npm { name, version: "latest".into() },
            same => same,
        }
    }

    /// Nothing of the source is run: no script, hook or filter.
    pub fn fetch(&self, home: &Home, registry: Option<&Url>) -> Result<Contents, AddError> {
        match self {
            Self::Path(path) if path.is_dir() => Contents::of_folder(path),
            Self::Path(path) => Contents::of_archive_at(path),
            Self::Git { url, revision, folder } => git::fetch(url, revision, folder.as_deref()),
            Self::Npm { name, version } => npm::fetch(name, version, home, registry),
            Self::Starter(name) => Contents::of_starter(name),
        }
    }
}

/// As [`Source::parse`] reads it.
impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(path) => write!(f, "{}", path.display()),
            Self::Git { url, revision, folder: None } => write!(f, "git:{url}#{revision}"),
            Self::Git { url, revision, folder: Some(folder) } => write!(f, "git:{url}#{revision}:{folder}"),
            Self::Npm { name, version } => write!(f, "npm:{name}@{version}"),
            Self::Starter(name) => write!(f, "builtin:{name}"),
        }
    }
}
