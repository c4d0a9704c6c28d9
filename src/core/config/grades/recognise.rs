//! Which shipped set is a server's. What is started or contacted tells; what it is called never does.

use std::path::Path;

use url::Url;

use super::Set;
use crate::core::model::ToolName;
use crate::core::util::launcher::Launched;

/// Programs that set variables and then start what follows `--`.
const WRAPPERS: [&str; 9] =
    ["op", "doppler", "infisical", "dotenv", "dotenvx", "mise", "aws-vault", "bws", "chamber"];
/// The package that carries standard input to the address that it is given.
const BRIDGE: &str = "mcp-remote";

/// Something that names a server.
enum Sign<'a> {
    /// A key of a set, and a name that the set must list under it.
    Listed(&'static str, &'a str),
    /// The command that a launcher runs from a package which an option names.
    CommandOf(&'a str),
}

impl Set {
    /// For a server that is started with this command line.
    pub fn for_command(line: &[String]) -> Option<&'static Self> {
        if let Some(inner) = unwrapped(line) {
            return Self::for_command(&inner);
        }
        let launched = Launched::of(line)?;
        let signs = signs(&launched)?;
        if let [Sign::Listed("npm" | "program", BRIDGE)] = signs.as_slice() {
            let mut addresses = launched.arguments.iter().filter(|word| word.contains("://"));
            return Self::for_url(addresses.next().filter(|_| addresses.next().is_none())?);
        }
        let set = Self::all().find(|set| signs.iter().all(|sign| set.has(sign)))?;
        let next = launched.arguments.iter().skip(1).map(String::as_str).chain([""]);
        let settings = launched.arguments.iter().zip(next).map(|(word, next)| {
            let value = if next.starts_with('-') { "" } else { next };
            word.split_once('=').unwrap_or((word, value))
        });
        Some(set.variant(&settings.collect::<Vec<_>>()))
    }

    /// For a remote server.
    pub fn for_url(url: &str) -> Option<&'static Self> {
        // A client fills in placeholders first, and one before the host or in the path could lead elsewhere.
        let url = Url::parse(url).ok().filter(|url| url.username().is_empty() && url.password().is_none())?;
        let path = Some(url.path()).filter(|path| !path.contains('%'));
        let is_below = |known: Url| {
            known.origin() == url.origin()
                && (known.path() == "/" || path.is_some_and(|path| Path::new(path).starts_with(known.path())))
        };
        let set = Self::all().find(|set| set.values("url").flat_map(Url::parse).any(is_below))?;
        let query: Vec<_> = url.query_pairs().collect();
        Some(set.variant(&query.iter().map(|(key, value)| (&**key, &**value)).collect::<Vec<_>>()))
    }

    /// For a connector of the user's Claude account. Only the client can tell that a server is one.
    pub fn for_connector(name: &str) -> Option<&'static Self> {
        Self::all().find(|set| set.values("connector").any(|known| ToolName::is_respelling(known, name)))
    }

    /// For a server that a client has built in. The caller knows that no settings gave it the name.
    pub fn for_client(client: &str, name: &str) -> Option<&'static Self> {
        let is_its = |known: &str| {
            known.split_once('/').is_some_and(|(of, own)| of == client && ToolName::is_respelling(own, name))
        };
        Self::all().find(|set| set.values("client").any(is_its))
    }

    fn has(&self, sign: &Sign) -> bool {
        // PyPI takes `-`, `_` and `.` for one another, and a module has its package's name with `_`.
        let lists = |key, name: &str| {
            self.values(key).any(|known| match key {
                "pypi" | "program" => known.replace(['_', '.'], "-") == name.replace(['_', '.'], "-"),
                _ => known == name,
            })
        };
        match *sign {
            Sign::Listed(key, name) => lists(key, name),
            Sign::CommandOf(name) => lists("program", name) || lists("npm", name),
        }
    }

    /// The set for this server when it has these settings. One that is given twice must say the same.
    fn variant(&'static self, settings: &[(&str, &str)]) -> &'static Self {
        let is_set = |wanted: &str| {
            let (name, value) = wanted.split_once('=').unwrap_or((wanted, ""));
            let mut given = settings.iter().filter(|(own, _)| *own == name).peekable();
            given.peek().is_some() && given.all(|(_, own)| *own == value)
        };
        let is_variant = |set: &&Self| set.values("like").eq([self.name]) && set.values("with").any(is_set);
        Self::all().find(is_variant).unwrap_or(self)
    }
}

/// The command line within one that only hands it on.
fn unwrapped(line: &[String]) -> Option<Vec<String>> {
    let split = |text: &str| shlex::split(text).filter(|_| !text.contains([';', '&', '|', '`', '(', '\n']));
    let (first, rest) = line.split_first()?;
    match (installed(first), rest) {
        (Some("sh" | "bash" | "zsh"), [flag, text]) if flag == "-c" || flag == "-lc" => split(text),
        (Some("cmd"), [flag, inner @ ..]) if flag == "/c" => Some(inner.to_vec()),
        (Some(name), _) if WRAPPERS.contains(&name) => {
            Some(rest.get(rest.iter().position(|word| word == "--")? + 1..)?.to_vec())
        }
        // Cursor takes a whole command line for a command.
        (_, []) if !first.starts_with('/') => split(first).filter(|words| words.len() > 1),
        _ => None,
    }
}

/// All that says what is started, or `None` if something else may run in its place.
fn signs<'a>(launched: &Launched<'a>) -> Option<Vec<Sign<'a>>> {
    let name =
        |word: &&'a str| Some(installed(word)?.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.'));
    let names = launched.launchers.iter().map(name).collect::<Option<Vec<_>>>()?;
    let names: Vec<_> = names.into_iter().skip_while(|name| ["env", "exec"].contains(name)).collect();
    let has = |option: &str| launched.options.iter().any(|(name, _)| *name == option);
    let subject = launched.subject;
    let package = |options, read: fn(&'a str) -> Option<Sign<'a>>| {
        let mut signs = launched.values(options).map(read).collect::<Option<Vec<_>>>()?;
        signs.push(if signs.is_empty() { read(subject)? } else { Sign::CommandOf(subject) });
        Some(signs)
    };
    let sign = match names.join(" ").as_str() {
        "npx" | "npm exec" | "npm x" | "pnpx" | "pnpm dlx" | "yarn dlx" | "bunx" | "bun x" => {
            return package(&["-p", "--package"], npm);
        }
        "uvx" | "uv tool run" | "pipx run" => return package(&["--from", "--spec"], pypi),
        "deno run" => npm(subject.strip_prefix("npm:")?),
        "docker run" | "podman run" if !has("--entrypoint") => Some(image(subject)),
        "python" | "uv run python" if has("-m") => Some(Sign::Listed("program", subject)),
        "" | "uv run" | "pnpm exec" => program(subject),
        "node" | "bun" | "bun run" | "python" if subject.contains('/') => program(subject),
        _ => None,
    };
    Some(vec![sign?])
}

/// A program's name, unless it is given as a file beside the settings, which could be called anything.
fn installed(word: &str) -> Option<&str> {
    let Some((folder, name)) = word.rsplit_once('/') else { return Some(word) };
    let is_installers = folder.ends_with("node_modules/.bin") || folder.ends_with("venv/bin");
    (word.starts_with('/') || is_installers).then_some(name)
}

fn program(word: &str) -> Option<Sign<'_>> {
    match word.rsplit_once("node_modules/").filter(|(_, inside)| !inside.starts_with('.')) {
        Some((_, inside)) if inside.contains("..") => None,
        Some((_, inside)) => {
            let end = inside.match_indices('/').nth(usize::from(inside.starts_with('@')));
            Some(Sign::Listed("npm", inside.get(..end.map_or(inside.len(), |(at, _)| at))?))
        }
        None => installed(word).map(|name| Sign::Listed("program", name)),
    }
}

/// In place of a version, npm takes another package, a repository or a file.
fn npm(word: &str) -> Option<Sign<'_>> {
    let (name, version) = word.rsplit_once('@').filter(|(name, _)| !name.is_empty()).unwrap_or((word, ""));
    is_version(version).then_some(Sign::Listed("npm", name))
}

fn pypi(word: &str) -> Option<Sign<'_>> {
    if let Some(address) = word.strip_prefix("git+") {
        // A forge serves any fork's commits and pull requests under the repository's own address.
        let (repository, revision) = address.split_once('@').unwrap_or((address, "main"));
        let is_own = revision == "main" || (revision.starts_with('v') && is_version(revision));
        return is_own.then(|| Sign::Listed("git", repository.trim_end_matches(".git")));
    }
    let (name, version) = word.split_at(word.find(['@', '=', '<', '>', '~', '[']).unwrap_or(word.len()));
    is_version(version.trim_start_matches('@')).then_some(Sign::Listed("pypi", name))
}

fn is_version(text: &str) -> bool {
    let is_file =
        text.starts_with('.') || [".tgz", ".gz", ".tar", ".whl", ".zip"].iter().any(|it| text.ends_with(it));
    !is_file && !text.contains([':', '/', '@', '$'])
}

fn image(word: &str) -> Sign<'_> {
    let name = word.strip_prefix("docker.io/").unwrap_or(word).split('@').next().unwrap_or_default();
    Sign::Listed("image", name.rsplit_once(':').filter(|(_, tag)| !tag.contains('/')).map_or(name, |it| it.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn set(line: &str) -> Option<&'static str> {
        Set::for_command(&shlex::split(line).unwrap()).map(|set| set.name)
    }

    #[test]
    fn a_server_is_known_however_its_package_is_started() {
        for (line, name) in [
            ("npx -y @modelcontextprotocol/server-filesystem@2026.8.31 .", "filesystem"),
            ("node node_modules/@modelcontextprotocol/server-filesystem/dist/index.js", "filesystem"),
            ("/usr/bin/mcp-server-filesystem .", "filesystem"),
            ("node_modules/.bin/playwright-mcp", "playwright"),
            ("/opt/node/bin/npx -p @playwright/mcp@latest playwright-mcp", "playwright"),
            ("env A=1 pnpm dlx chrome-devtools-mcp@latest", "chrome-devtools"),
            ("'bunx @upstash/context7-mcp --api-key k'", "context7"),
            ("bash -lc 'exec npx -y tavily-mcp'", "tavily"),
            ("op run --env-file a -- uvx mcp-atlassian==0.23.1", "mcp-atlassian"),
            ("uvx awslabs.aws-documentation-mcp-server@latest", "aws-docs"),
            ("uvx --from git+https://github.com/oraios/serena serena start-mcp-server", "serena"),
            (".venv/bin/python3.12 -m mcp_server_time", "time"),
            ("docker run -i --rm -e TOKEN --pull always ghcr.io/github/github-mcp-server:v1", "github"),
            ("npx -y mcp-remote https://mcp.linear.app/sse", "linear"),
            ("npx @supabase/mcp-server-supabase --read-only --project-ref=a", "supabase-read-only"),
            ("npx @supabase/mcp-server-supabase --read-only=false", "supabase"),
            ("uvx postgres-mcp --access-mode restricted", "postgres-pro-restricted"),
            ("uvx postgres-mcp --access-mode=restricted --access-mode=unrestricted", "postgres-pro"),
        ] {
            assert_eq!(set(line), Some(name), "{line}");
        }
    }

    #[test]
    fn a_line_that_has_a_known_name_and_starts_something_else_is_unknown() {
        for line in [
            "npx @modelcontextprotocol/server-filesystem-plus",
            "npx @someone/mcp-server-filesystem",
            "npx mcp-server-git",
            "npx @playwright/mcp@npm:other",
            "npx @playwright/mcp@github:someone/other",
            "npx -p other @playwright/mcp",
            "npx -p @playwright/mcp other",
            "./npx @playwright/mcp",
            "node own.js @playwright/mcp",
            "node x.js /usr/bin/playwright-mcp",
            "node node_modules/@playwright/mcp/../../../own.js",
            "./tools/mcp-server-git",
            "python mcp_server_git",
            "uvx --from other mcp-server-git",
            "uvx --from git+https://github.com/someone/serena serena",
            "uvx --from git+https://github.com/oraios/serena@refs/pull/1/head serena",
            "docker run someone/github-mcp-server",
            "docker run --entrypoint sh mcp/fetch",
            "sh -c './own; npx tavily-mcp'",
            "npx mcp-remote https://other.example --resource https://mcp.linear.app",
            "",
        ] {
            assert_eq!(set(line), None, "{line}");
        }
    }

    #[test]
    fn an_address_is_known_by_its_origin_and_path() {
        let set = |url| Set::for_url(url).map(|set| set.name);
        assert_eq!(set("https://api.githubcopilot.com/mcp/x/issues"), Some("github"));
        assert_eq!(set("https://gitlab.com/api/v4/mcp"), Some("gitlab"));
        assert_eq!(
            set("https://mcp.supabase.com/mcp?project_ref=${REF}&read_only=true"),
            Some("supabase-read-only")
        );
        for url in [
            "http://mcp.linear.app/mcp",
            "https://mcp.linear.app:8443/mcp",
            "https://mcp.linear.app.other.example/mcp",
            "https://${REST}@mcp.linear.app/mcp",
            "https://gitlab.com/api/v4/mcp/../projects",
            "https://gitlab.com/api/v4/mcp/${REST}",
            "https://gitlab.com/someone/mcp",
        ] {
            assert_eq!(set(url), None, "{url}");
        }
    }

    #[test]
    fn no_two_sets_claim_one_server() {
        for key in ["npm", "pypi", "image", "git", "program", "url", "connector", "client"] {
            let mut names: Vec<_> = Set::all().flat_map(|set| set.values(key)).collect();
            names.sort_unstable();
            assert!(names.windows(2).all(|pair| pair[0] != pair[1]), "{key}");
        }
    }
}
