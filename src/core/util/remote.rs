//! The address of a git remote, read as git reads it.

use std::fmt;
use std::path::{Path, PathBuf};

use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize};
use url::Url;

use super::paths;

/// It holds no credential, and is shown in one spelling, so equal text means the same place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Address {
    Http(Url),
    Ssh(SshAddress),
    Folder(PathBuf),
}

/// What git hands to `ssh`. The host may be an alias from the user's config.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SshAddress {
    pub user: Option<String>,
    pub host: String,
    pub port: Option<u16>,
    pub path: String,
}

impl Address {
    /// `None` for another transport. A relative path starts at `base`.
    pub fn parse(text: &str, base: &Path) -> Option<Self> {
        let decoded = |text| percent_decode_str(text).decode_utf8().ok();
        let folder = |path: &str| Some(Self::Folder(paths::real(&base.join(path))));
        match text.split_once("://") {
            Some(("http" | "https", _)) => Url::parse(text).ok().map(Self::of_url),
            Some(("ssh" | "git+ssh" | "ssh+git", rest)) => {
                let rest = decoded(rest)?;
                let (login, path) = rest.split_at(rest.find('/')?);
                let path = path.strip_prefix('/').filter(|rest| rest.starts_with('~')).unwrap_or(path);
                SshAddress::at(login, path).map(Self::Ssh)
            }
            Some(("file", rest)) => folder(&decoded(rest.get(rest.find('/')?..)?)?),
            Some(_) => None,
            None => {
                let after_brackets = text.find(']').filter(|_| text.contains('[')).unwrap_or(0);
                let colon = text.match_indices(':').map(|(at, _)| at).find(|at| *at >= after_brackets);
                match colon.map(|at| text.split_at(at)).filter(|(login, _)| !login.contains('/')) {
                    Some((_, path)) if path.starts_with("::") => None,
                    Some((login, path)) => SshAddress::at(login, path.get(1..)?).map(Self::Ssh),
                    None => folder(text),
                }
            }
        }
    }

    pub fn of_url(mut url: Url) -> Self {
        let _ = (url.set_password(None), url.set_username(""));
        let path = url.path().trim_end_matches('/').to_owned();
        url.set_path(&path);
        url.set_query(None);
        url.set_fragment(None);
        Self::Http(url)
    }

    pub fn host(&self) -> Option<&str> {
        match self {
            Self::Http(url) => url.host_str(),
            Self::Ssh(ssh) => Some(&ssh.host),
            Self::Folder(_) => None,
        }
    }

    pub fn port(&self) -> Option<u16> {
        match self {
            Self::Http(url) => url.port_or_known_default(),
            Self::Ssh(ssh) => Some(ssh.port.unwrap_or(22)),
            Self::Folder(_) => None,
        }
    }

    /// The repository's path on its host, such as `acme/app`.
    pub fn repository(&self) -> Option<&str> {
        let path = match self {
            Self::Http(url) => url.path(),
            Self::Ssh(ssh) => &ssh.path,
            Self::Folder(_) => return None,
        };
        let path = path.trim_matches('/');
        Some(path.strip_suffix(".git").unwrap_or(path))
    }

    /// A forge serves one repository with and without `.git`, over HTTPS and to the SSH user `git`.
    pub fn is_same_repository(&self, other: &Self) -> bool {
        let is_same_server = match (self, other) {
            (Self::Http(one), Self::Http(other)) => one.origin() == other.origin(),
            (Self::Ssh(one), Self::Ssh(other)) => (&one.user, one.port) == (&other.user, other.port),
            (Self::Http(url), Self::Ssh(ssh)) | (Self::Ssh(ssh), Self::Http(url)) => {
                (url.scheme(), url.port(), ssh.user.as_deref(), ssh.port)
                    == ("https", None, Some("git"), None)
            }
            (Self::Folder(_), _) | (_, Self::Folder(_)) => return self == other,
        };
        let host = |address: &Self| address.host().map(str::to_ascii_lowercase);
        is_same_server && host(self) == host(other) && self.repository() == other.repository()
    }
}

impl SshAddress {
    /// `login` is `[user@]host[:port]`, with brackets around an IPv6 address or around all of it.
    fn at(login: &str, path: &str) -> Option<Self> {
        let whole = login.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
        let login = whole.filter(|inner| inner.matches(':').count() <= 1).unwrap_or(login);
        let (user, rest) = login.rsplit_once('@').map_or((None, login), |(user, rest)| (Some(user), rest));
        let (host, port) = match rest.strip_prefix('[') {
            Some(rest) => rest.split_once(']').map(|(host, port)| (host, port.trim_start_matches(':')))?,
            None => rest.split_once(':').unwrap_or((rest, "")),
        };
        let port = if port.is_empty() { None } else { Some(port.parse().ok()?) };
        let user = user.map(|user| user.split(':').next().unwrap_or_default().to_owned());
        (!host.is_empty()).then(|| Self { user, host: host.to_owned(), port, path: path.to_owned() })
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let SshAddress { user, host, port, path } = match self {
            Self::Http(url) => return url.fmt(f),
            Self::Folder(path) => return path.display().fmt(f),
            Self::Ssh(ssh) => ssh,
        };
        let user = user.as_ref().map(|user| format!("{user}@")).unwrap_or_default();
        let host = if host.contains(':') { format!("[{host}]") } else { host.clone() };
        match port {
            None => write!(f, "{user}{host}:{path}"),
            Some(port) if path.starts_with('~') => write!(f, "ssh://{user}{host}:{port}/{path}"),
            Some(port) if path.starts_with('/') && !path.starts_with("/~") => {
                write!(f, "ssh://{user}{host}:{port}{path}")
            }
            Some(port) => write!(f, "[{user}{host}:{port}]:{path}"),
        }
    }
}

/// What the `url.BASE.insteadOf` among `settings` make of an address. `key` is `insteadof` or
/// `pushinsteadof`. `None` if none applies.
pub fn rewritten(text: &str, key: &str, settings: &[(String, String)]) -> Option<String> {
    let rules = settings.iter().filter_map(|(name, prefix)| {
        let base = name.strip_prefix("url.")?.strip_suffix(key)?.strip_suffix('.')?;
        Some((base, text.strip_prefix(prefix.as_str())?))
    });
    rules.min_by_key(|(_, rest)| rest.len()).map(|(base, rest)| format!("{base}{rest}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    fn address(text: &str) -> Address {
        Address::parse(text, "/nowhere/app".as_ref()).unwrap()
    }

    #[test]
    fn each_way_to_write_an_address_comes_to_one() {
        for (typed, shown) in [
            ("https://me:token@Forge.example:443/a/b.git/", "https://forge.example/a/b.git"),
            ("git@forge.example:a/b.git", "git@forge.example:a/b.git"),
            ("ssh://git@forge.example/srv/a%20b", "git@forge.example:/srv/a b"),
            ("ssh://forge.example/~me/a", "forge.example:~me/a"),
            ("git+ssh://git@[::1]:2222/a", "ssh://git@[::1]:2222/a"),
            ("[git@forge.example:2222]:a", "[git@forge.example:2222]:a"),
            ("ssh://git@[::1]:22/~me/a", "ssh://git@[::1]:22/~me/a"),
            ("../b.git", "/nowhere/b.git"),
            ("file:///nowhere/a:b", "/nowhere/a:b"),
        ] {
            assert_eq!(address(typed).to_string(), shown);
        }
        for other in ["git://forge.example/a", "ext::sh -c true", "ssh://forge.example:x/a"] {
            assert_eq!(Address::parse(other, "/".as_ref()), None, "{other}");
        }
    }

    #[test]
    fn a_repository_is_the_same_only_on_the_same_server_and_account() {
        let is_own = |text| address("git@forge.example:a/b.git").is_same_repository(&address(text));
        assert!(is_own("https://forge.example/a/b") && is_own("ssh://git@forge.example/a/b.git"));
        for other in [
            "git@forge.example:a/b2.git",
            "git@forge.example:a/b.git/../c.git",
            "root@forge.example:a/b.git",
            "ssh://git@forge.example:2222/a/b.git",
            "http://forge.example/a/b",
            "https://forge.example:8443/a/b",
            "https://forge.example.org/a/b",
        ] {
            assert!(!is_own(other), "{other}");
        }
    }

    #[test]
    fn the_longest_prefix_rewrites_an_address() {
        let settings =
            [("url.a:.insteadof", "x:"), ("url.b:.insteadof", "x:y/"), ("url.c:.pushinsteadof", "x")];
        let settings = settings.map(|(key, value)| (key.to_owned(), value.to_owned()));
        assert_eq!(rewritten("x:y/z", "insteadof", &settings).unwrap(), "b:z");
        assert_eq!(rewritten("y", "insteadof", &settings), None);
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn a_network_address_reads_back_as_itself(
            text in "(https://|ssh://|)(git@|)(a\\.example|\\[::1\\])(:22|)[:/](~|/|)[a-c/]{0,6}"
        ) {
            let read = |text: &str| Address::parse(text, "/nowhere".as_ref());
            if let Some(address) = read(&text).filter(|it| it.host().is_some() && !it.to_string().contains("://")) {
                prop_assert_eq!(read(&address.to_string()), Some(address));
            }
        }
    }
}
