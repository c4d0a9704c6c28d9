//! Opening a pull request, through `gh`.

use std::io::Write as _;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use super::WorkError;
use super::source::Source;
use crate::core::util::files::At as _;
use crate::core::util::remote::Address;
use crate::hooks::settings::find_program;

/// A repository that `gh` is signed in to, and can see.
pub struct Forge {
    gh: PathBuf,
    /// As `--repo` takes it.
    repository: String,
}

pub struct Request<'a> {
    pub branch: &'a str,
    /// With none, the default branch.
    pub base: Option<&'a str>,
    pub title: &'a str,
    pub body: &'a str,
}

/// What `gh` printed if it succeeded, and otherwise its errors.
type Said = Result<String, String>;

impl Forge {
    /// `url` is where the remote pushes. The inner error is `gh`'s.
    pub fn of(url: &str, source: &Source) -> Result<Result<Self, String>, WorkError> {
        let Some(gh) = find_program("gh") else { return Ok(Err("it is not installed".to_owned())) };
        let mut refusals = Vec::new();
        for repository in names(url, source) {
            let forge = Self { gh: gh.clone(), repository };
            match forge.run(&["repo", "view", &forge.repository, "--json", "name"], "")? {
                Ok(_) => return Ok(Ok(forge)),
                Err(said) => refusals.push(format!("{}: {said}", forge.repository)),
            }
        }
        Ok(Err(refusals.join("; ")))
    }

    /// Returns the address of the branch's pull request, whether it is new or was open already.
    pub fn open(&self, request: &Request) -> Result<Said, WorkError> {
        let mut words = vec!["pr", "create", "--repo", &self.repository, "--head", request.branch];
        words.extend(request.base.into_iter().flat_map(|base| ["--base", base]));
        words.extend(["--title", request.title, "--body-file", "-"]);
        let refusal = match self.run(&words, request.body)? {
            Ok(said) => return Ok(Ok(said.lines().last().unwrap_or_default().to_owned())),
            Err(refusal) => refusal,
        };
        let if_open = r#"select(.state == "OPEN") | .url"#;
        let asked = [
            "pr",
            "view",
            request.branch,
            "--repo",
            &self.repository,
            "--json",
            "url,state",
            "--jq",
            if_open,
        ];
        Ok(self.run(&asked, "")?.ok().filter(|url| !url.is_empty()).ok_or(refusal))
    }

    fn run(&self, words: &[&str], input: &str) -> Result<Said, WorkError> {
        let mut command = Command::new(&self.gh);
        command.args(words).env("GH_PROMPT_DISABLED", "1").current_dir(Path::new("/"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = command.spawn().at("run", &self.gh)?;
        // If it stops reading, its exit status says why.
        let _ = child.stdin.take().map(|mut pipe| pipe.write_all(input.as_bytes()));
        let output = child.wait_with_output().at("run", &self.gh)?;
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
        Ok(if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) })
    }
}

/// What `gh` may know a remote as. Over SSH, the host in its address may be an alias of the user's, or may
/// be the forge's name and stand for a gateway.
fn names(url: &str, source: &Source) -> Vec<String> {
    let address = Address::parse(url, &source.root).filter(|address| matches!(address, Address::Ssh(_)));
    let Some((host, path)) = address.as_ref().and_then(|address| address.host().zip(address.repository()))
    else {
        return vec![url.to_owned()];
    };
    let resolved = source.ssh_host(host).map(|real| real.replace("ssh.github.com", "github.com"));
    let literal = Some(host.replace("ssh.github.com", "github.com"));
    let literal = literal.filter(|own| resolved.as_ref().is_none_or(|real| real != own && own.contains('.')));
    resolved.into_iter().chain(literal).map(|host| format!("{host}/{path}")).collect()
}
