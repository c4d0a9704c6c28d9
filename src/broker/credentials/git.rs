//! What git itself would sign in with.

use std::path::PathBuf;
use std::time::Instant;

use url::Url;

use super::user::PATIENCE;
use super::{Secret, Source, User};
use crate::core::util::git::Git;

/// The address that git was given, for the address of one of its requests.
pub fn repository(url: &Url) -> Url {
    let ends = ["/info/refs", "/info/lfs/", "/git-upload-pack", "/git-receive-pack"];
    let end = ends.iter().filter_map(|end| url.path().find(end)).min();
    let mut repository = url.clone();
    repository.set_path(end.and_then(|end| url.path().get(..end)).unwrap_or(url.path()));
    repository.set_query(None);
    repository
}

pub fn login(user: &User, repository: &Url) -> Option<Source> {
    let search = user.search().filter(|_| !user.is_for_task)?;
    let (name, password) = user.netrc(repository.host_str()?).or_else(|| {
        let git = |folder: &std::path::Path| Git::users(folder).search(&search).by(Instant::now() + PATIENCE);
        // The user's settings may depend on the project, as with `includeIf`. The helpers run in no
        // repository, so that they read no settings of the project's either.
        let settings = git(&user.places.project).users_settings(r"^credential\.").ok()?;
        let settings = settings.iter().filter(|(_, value)| user.planted_in(value).is_none());
        let asking = git("/".as_ref()).online().set("credential.helper", "");
        let asking = settings.fold(asking, |git, (key, value)| git.set(key, value));
        let asking = asking.set("credential.interactive", "false").env("GCM_INTERACTIVE", "never");
        let asking = asking.env("GIT_TERMINAL_PROMPT", "0").env("GIT_ASKPASS", "");
        let answer = asking.words("credential fill").fed(&[0], |input| write!(input, "url={repository}\n\n"));
        let answer = String::from_utf8(answer.ok()?).ok()?;
        let field = |key| answer.lines().find_map(|line| line.strip_prefix(key)).map(str::to_owned);
        field("username=").zip(field("password="))
    })?;
    Some(Source::basic(&name, Secret::Known(password)))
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
