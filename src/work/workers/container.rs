//! A worker in a Docker or Podman container, which sees the copy and nothing else.

use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};

use crate::core::log::task::{Role, Worker, WorkerKind};
use crate::core::util::files::At as _;
use crate::core::util::process::Group;
use crate::hooks::settings::find_program;
use crate::work::WorkError;
use crate::work::cleaner::Cleaner;

/// A program and its first arguments, such as `podman --remote`.
const ENGINE: &str = "LODESTAR_CONTAINER_ENGINE";
const FOLDER: &str = "/workspace";
const CONFINED: &str = "run --rm --interactive --pull never --network none --read-only --cap-drop ALL \
    --security-opt no-new-privileges --security-opt label=disable --tmpfs /tmp:rw,exec,nosuid,size=512m \
    --pids-limit 512 --ulimit nofile=1024:1024 --stop-timeout 0 --env HOME=/tmp";

pub fn engine() -> Result<Vec<String>, WorkError> {
    let named =
        std::env::var(ENGINE).ok().and_then(|line| shlex::split(&line)).filter(|words| !words.is_empty());
    let found = || match ["podman", "docker"].into_iter().find(|name| find_program(name).is_some())? {
        // Podman's usual runtime refuses hosts that mix both versions of cgroups; this one does not.
        "podman" if find_program("runc").is_some() => {
            Some(["podman", "--runtime", "runc"].map(str::to_owned).into())
        }
        name => Some(vec![name.to_owned()]),
    };
    named.or_else(found).ok_or_else(|| WorkError::Unable("neither Podman nor Docker is installed".to_owned()))
}

fn command(engine: &[String]) -> Command {
    let mut command = Command::new(engine.first().map_or("", String::as_str));
    command.args(engine.iter().skip(1));
    command
}

/// `words` are the image and then its command. A name is pinned to the image that it means now.
pub fn resolve(words: Vec<String>) -> Result<Worker, WorkError> {
    let Some((image, rest)) = words.split_first().filter(|(image, _)| !image.starts_with('-')) else {
        return Err(WorkError::Usage("name an image, as in `container:IMAGE PROGRAM ARGS`".to_owned()));
    };
    let engine = engine()?;
    let asked = command(&engine)
        .args(["image", "inspect", "--format", "{{.Id}}", image])
        .stdin(Stdio::null())
        .output();
    let output = asked.at("run", Path::new(&engine.join(" ")))?;
    let id = String::from_utf8_lossy(&output.stdout).trim().trim_start_matches("sha256:").to_owned();
    if !output.status.success() || id.parse::<crate::core::model::Digest>().is_err() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(WorkError::Unable(format!(
            "the image `{image}` cannot be used ({}); pull it first",
            said.trim()
        )));
    }
    Ok(Worker {
        image: Some(format!("sha256:{id}")),
        command: rest.to_vec(),
        ..Worker::of(WorkerKind::Container)
    })
}

/// Dropping it removes the container, and so does this process's death.
pub struct Container {
    client: Group,
    _janitor: Cleaner,
}

impl Container {
    pub fn start(
        worker: &Worker,
        role: Role,
        copy: &Path,
        variables: &[(String, String)],
        [stdin, stdout, stderr]: [Stdio; 3],
    ) -> Result<Self, WorkError> {
        let (engine, name) = (engine()?, format!("lodestar-{role}-{:016x}", rand::random::<u64>()));
        let mut run = command(&engine);
        run.args(CONFINED.split_whitespace()).args(["--name", &name, "--workdir", FOLDER]);
        let access = if role == Role::Builder { "rw" } else { "ro" };
        run.arg("--volume").arg(format!("{}:{FOLDER}:{access}", copy.display()));
        run.args(["--memory", worker.memory.as_deref().unwrap_or("2g")]);
        run.args(worker.cpus.iter().flat_map(|cpus| ["--cpus", cpus]));
        let (user, group) = (rustix::process::geteuid(), rustix::process::getegid());
        run.arg("--user").arg(format!("{}:{}", user.as_raw(), group.as_raw()));
        if engine.first().is_some_and(|program| program.ends_with("podman")) {
            run.args(["--ulimit", "nproc=1024:1024", "--http-proxy=false"]);
            run.args((!user.is_root()).then_some("--userns=keep-id"));
        }
        // By name, so that no value stands in the list of processes.
        run.args(variables.iter().flat_map(|(name, _)| ["--env", name])).envs(variables.iter().cloned());
        run.args(&worker.image).args(&worker.command).stdin(stdin).stdout(stdout).stderr(stderr);

        let removal = engine.iter().map(String::as_str).chain(["rm", "--force", &name]);
        let _janitor = Cleaner::running(removal).at("run", Path::new("/bin/sh"))?;
        Ok(Self { client: Group::spawn(&mut run).at("run", Path::new(&engine.join(" ")))?, _janitor })
    }

    pub fn status(&mut self) -> Option<ExitStatus> {
        self.client.status()
    }
}
