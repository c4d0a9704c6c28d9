//! What git itself would sign in with.

use std::path::{Path, PathBuf};
use std::time::Instant;

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use percent_encoding::percent_decode_str;
use url::Url;

use super::user::PATIENCE;
use super::{Secret, Source, User};
use crate::core::util::git::{Git, login_in_header};

const ADDRESSES_AND_HELPERS: &str =
    r"^((remote|submodule)\..*url|url\..*insteadof|credential\.(.*\.)?(helper|username|usehttppath))$";
/// In an address with no password, a name that is this long is a token.
const SHORTEST_TOKEN: usize = 20;

/// The address that git was given, for the address of one of its requests.
pub fn repository(url: &Url) -> Url {
    let ends = ["/info/refs", "/info/lfs/", "/git-upload-pack", "/git-receive-pack"];
    let end = ends.iter().filter_map(|end| url.path().find(end)).min();
    let mut repository = url.clone();
    repository.set_path(end.and_then(|end| url.path().get(..end)).unwrap_or(url.path()));
    repository.set_query(None);
    repository
}

/// In git's own order: a header in its settings, a login in the address, `.netrc`, and then the helpers.
pub fn login(user: &User, repository: &Url) -> Option<Source> {
    let search = user.search().filter(|_| !user.is_for_task)?;
    let git = |folder: &Path| Git::users(folder).search(&search).by(Instant::now() + PATIENCE);
    let own = || git(&user.places.project);
    let header = own().words("config --get-urlmatch http.extraheader").arg(repository.as_str()).answer();
    if let Some(login) = login_in_header("http.extraheader", header.as_deref()) {
        return of_header(login);
    }
    let all = own().settings(ADDRESSES_AND_HELPERS).ok()?;
    let (name, password) = in_addresses(&all, repository).unwrap_or_default();
    if let Some(password) = password {
        return Some(Source::basic(&name, Secret::Known(password)));
    }
    let from_helpers = || {
        // The user's settings may depend on the project, as with `includeIf`. The helpers run in no
        // repository, so that they read no settings of the project's either.
        let users = own().users_settings(r"^credential\.").ok()?;
        let projects = all.iter().filter(|setting| is_harmless(setting) && !users.contains(setting));
        let settings = users.iter().filter(|(_, value)| user.planted_in(value).is_none()).chain(projects);
        let asking = git("/".as_ref()).online().set("credential.helper", "");
        ask_helpers(settings.fold(asking, |git, (key, value)| git.set(key, value)), repository, &name)
    };
    let is_token = name.len() >= SHORTEST_TOKEN && !name.contains('@');
    let as_token = || is_token.then(|| (name.clone(), String::new()));
    let (name, password) = user.netrc(repository.host_str()?).or_else(from_helpers).or_else(as_token)?;
    Some(Source::basic(&name, Secret::Known(password)))
}

fn of_header(login: &str) -> Option<Source> {
    let (scheme, secret) = login.split_once(' ')?;
    let pair = STANDARD.decode(secret).ok().and_then(|pair| String::from_utf8(pair).ok());
    Some(match pair.as_ref().and_then(|pair| pair.split_once(':')) {
        Some((name, password)) if scheme.eq_ignore_ascii_case("basic") => {
            Source::basic(name, Secret::Known(password.to_owned()))
        }
        _ => Source::token(&format!("{scheme} "), Secret::Known(secret.to_owned())),
    })
}

/// The name and password in the address of a remote, or of an `insteadOf`, that is nearest to `repository`.
fn in_addresses(settings: &[(String, String)], repository: &Url) -> Option<(String, Option<String>)> {
    let addresses = settings.iter().filter_map(|(key, value)| {
        let base = key.strip_prefix("url.").and_then(|rest| rest.rsplit_once('.'));
        Url::parse(base.map_or(value.as_str(), |(base, _)| base)).ok()
    });
    let folder = |url: &Url| format!("{}/", url.path().trim_end_matches('/').trim_end_matches(".git"));
    let is_for_it =
        |url: &Url| url.origin() == repository.origin() && folder(repository).starts_with(&folder(url));
    let with_login = addresses.filter(|url| !url.username().is_empty() || url.password().is_some());
    let url = with_login.filter(is_for_it).max_by_key(|url| url.path().len())?;
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();
    Some((decoded(url.username()), url.password().map(decoded)))
}

/// A project may name an account, or a helper that is installed, such as `store`. It may not say what runs.
fn is_harmless((key, value): &(String, String)) -> bool {
    let is_name = !value.is_empty() && value.bytes().all(|byte| byte.is_ascii_lowercase() || byte == b'-');
    key.starts_with("credential.") && (is_name || !key.ends_with(".helper"))
}

/// `name` is empty if any account will do.
fn ask_helpers(git: Git, repository: &Url, name: &str) -> Option<(String, String)> {
    let git = git.set("credential.interactive", "false").env("GCM_INTERACTIVE", "never");
    let git = git.env("GIT_TERMINAL_PROMPT", "0").env("GIT_ASKPASS", "");
    let mut url = repository.clone();
    url.set_username(name).ok()?;
    let answer = git.words("credential fill").fed(&[0], |input| write!(input, "url={url}\n\n"));
    let answer = String::from_utf8(answer.ok()?).ok()?;
    let field = |key| answer.lines().find_map(|line| line.strip_prefix(key)).map(str::to_owned);
    field("username=").zip(field("password="))
}

/// The files that the user's `http.sslCAInfo` settings name. Git is started only if there may be one.
pub fn roots(user: &User) -> Vec<PathBuf> {
    let files =
        [user.at_home(".gitconfig"), user.settings_folder().join("git/config"), "/etc/gitconfig".into()];
    let files = files
        .into_iter()
        .chain(["GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM"].iter().filter_map(|it| user.path(it)));
    let mut texts = files.map(|path| user.read(&path).to_lowercase());
    if !texts.any(|text| text.contains("sslcainfo") || text.contains("[include")) {
        return Vec::new();
    }
    let settings =
        Git::users(&user.places.project).by(Instant::now() + PATIENCE).users_settings(r"^http\..*sslcainfo$");
    settings.unwrap_or_default().iter().map(|(_, path)| user.at_home(path)).collect()
}
