//! One run of a worker or a check: what it can reach, and how it ended.

use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};
use std::time::Duration;

use super::agents::Agent;
use super::container::Container;
use super::invocation::{Brief, Invocation, variable};
use super::report::Report;
use super::streams::Streams;
use crate::core::config::{Setup, TaskScope};
use crate::core::log::Place;
use crate::core::log::task::{Role, Worker, WorkerKind};
use crate::core::scan::is_credential;
use crate::core::util::files::{self, At as _};
use crate::hooks::SERVICES;
use crate::sandbox::bridge::Run;
use crate::sandbox::{Destination, Network, Sandbox, SandboxError};
use crate::task::Task;
use crate::task::folder::remove;
use crate::work::copy::Copy;
use crate::work::source::Source;
use crate::work::{WorkError, installed, registries, rules};

/// What any program may need of the user's environment. None of these holds a secret.
const PLAIN_VARIABLES: &str = "PATH LANG LC_ALL LC_CTYPE TZ USER LOGNAME SHELL SSL_CERT_FILE SSL_CERT_DIR \
    NODE_EXTRA_CA_CERTS JAVA_HOME GOROOT DOTNET_ROOT VIRTUAL_ENV CONDA_PREFIX RUSTUP_TOOLCHAIN \
    PYENV_VERSION PIP_CERT REQUESTS_CA_BUNDLE CURL_CA_BUNDLE CARGO_HTTP_CAINFO UV_NATIVE_TLS";
/// With these, package managers use their caches at once instead of waiting for a network.
const OFFLINE: [(&str, &str); 4] =
    [("CARGO_NET_OFFLINE", "true"), ("npm_config_offline", "true"), ("UV_OFFLINE", "1"), ("GOPROXY", "off")];

/// Where a task's programs run.
pub struct Site<'a> {
    pub setup: &'a Setup,
    pub place: &'a Place,
    pub task: &'a Task,
    pub source: &'a Source,
    pub copy: &'a Copy,
    /// What Git does not track in the user's work tree.
    pub untracked: &'a [PathBuf],
    /// A link to the copy whose path has no hidden folder in it, if the copy's own has.
    pub plain_path: Option<&'a Path>,
}

pub struct Job<'a> {
    pub role: Role,
    pub worker: &'a Worker,
    pub input: String,
}

pub struct Launched {
    process: Process,
    streams: Streams,
    agent: Option<&'static Agent>,
    private_home: PathBuf,
    /// Those that it was given, each with what to call it.
    pub secrets: Vec<(String, String)>,
}

enum Process {
    Confined(Box<Run>),
    Container(Container),
}

pub struct Finished {
    /// What it printed, or an agent's last message.
    pub answer: String,
    pub errors: String,
    pub cost_usd: Option<f64>,
    pub reports_failure: bool,
}

impl Site<'_> {
    pub fn launch(&self, job: Job) -> Result<Launched, WorkError> {
        let (spec, agent) = (&self.task.spec, Agent::of(job.worker.kind));
        let private_home = self.copy.root.with_file_name("home");
        remove(&private_home)?;
        files::create_folder(&private_home)?;
        let brief = Brief {
            role: job.role,
            model: job.worker.model.as_deref(),
            private_home: &private_home,
            hold: Duration::from_millis(self.setup.config.approval_timeout_ms),
            dollars_left: spec.budget.cost_usd.map(|limit| limit - self.task.used.cost_usd.unwrap_or(0.0)),
        };
        let mut how = match agent {
            Some(agent) => agent.prepare(&self.setup.home, self.source, &brief)?,
            None => Invocation { words: job.worker.command.clone(), ..Invocation::default() },
        };
        let registries = spec.set_up.iter().filter(|_| self.task.set_up_commands().next().is_some());
        let registries: Vec<_> = registries.flat_map(|set_up| set_up.hosts.clone()).collect();
        how.hosts.extend(match job.role {
            Role::SetUp => registries,
            Role::Builder => [registries, spec.reach.hosts.clone()].concat(),
            Role::Verifier => spec.reach.verify_hosts.clone(),
            Role::Reviewer => spec.reach.hosts.clone(),
        });
        if job.role.is_worker() {
            how.variables.extend(spec.reach.env.iter().filter_map(|name| variable(name)));
        }
        let is_merged = agent.is_none() && job.role != Role::Reviewer;
        let (streams, stdio) =
            Streams::open(job.input, is_merged).at("connect to", Path::new("the worker"))?;
        let process = if job.worker.kind == WorkerKind::Container {
            let variables = [self.about(), how.variables.clone()].concat();
            Process::Container(Container::start(job.worker, job.role, &self.copy.root, &variables, stdio)?)
        } else {
            Process::Confined(Box::new(self.confine(job.role, &how, &private_home, stdio)?))
        };
        let keys = how.variables.into_iter().filter(|(name, value)| is_credential(name, value));
        let tokens = how.tokens.into_iter().map(|token| ("the agent's sign-in".to_owned(), token));
        Ok(Launched { process, streams, agent, private_home, secrets: keys.chain(tokens).collect() })
    }

    fn about(&self) -> Vec<(String, String)> {
        let Task { spec, used, .. } = self.task;
        let scope: Vec<_> = spec.scope.iter().map(|path| path.as_str()).collect();
        let pairs = [
            ("LODESTAR_TASK", self.place.session.to_string()),
            ("LODESTAR_SCOPE", scope.join("\n")),
            ("LODESTAR_BASE", spec.base.to_string()),
            ("LODESTAR_ATTEMPT", (used.setbacks + 1).to_string()),
            // Python would otherwise leave files beside every module that it imports.
            ("PYTHONDONTWRITEBYTECODE", "1".to_owned()),
            ("CI", "true".to_owned()),
            // Installing would otherwise put hooks in `.git`, which fails the task.
            ("HUSKY", "0".to_owned()),
            ("SKIP_INSTALL_SIMPLE_GIT_HOOKS", "1".to_owned()),
            // The system's packages are read-only here, so pip installs in the private home.
            ("PIP_BREAK_SYSTEM_PACKAGES", "1".to_owned()),
        ];
        pairs.map(|(name, value)| (name.to_owned(), value)).into()
    }

    fn confine(
        &self,
        role: Role,
        how: &Invocation,
        private_home: &Path,
        stdio: [Stdio; 3],
    ) -> Result<Run, WorkError> {
        let paths = if role == Role::Builder { self.task.spec.scope.clone() } else { Vec::new() };
        let scope = TaskScope { paths, scratch: vec![private_home.to_owned(), "/tmp".into(), "/dev".into()] };
        let setup = rules::for_worker(self.setup.clone(), self.place, role.word(), &self.copy.root, scope);
        let mut sandbox = Sandbox::new(&setup)?;
        let cwd = self.lay_out(&mut sandbox, role, &how.words)?;
        sandbox.private_home(private_home).keep_caches_in(self.copy.caches());
        for path in &how.frozen {
            sandbox.freeze(path);
        }
        let hosts: Result<Vec<Destination>, _> = how.hosts.iter().map(|host| host.parse()).collect();
        let hosts = hosts.map_err(|why| WorkError::Usage(why.to_string()))?;

        let mut command = Command::new(how.words.first().map_or("", String::as_str));
        command.args(how.words.iter().skip(1)).current_dir(cwd);
        command.envs(PLAIN_VARIABLES.split_whitespace().filter_map(variable)).envs(self.about());
        command.envs(registries::variables());
        let own = installed::python_environment(&self.source.root, &self.copy.root)
            .filter(|_| role != Role::Reviewer);
        let users = std::env::var_os("PATH").unwrap_or_default();
        let search = own.iter().map(|own| own.join("bin")).chain(std::env::split_paths(&users));
        let search = std::env::join_paths(search.chain([private_home.join(".local/bin")]));
        command.envs(search.map(|search| ("PATH", search))).envs(own.map(|own| ("VIRTUAL_ENV", own)));
        if hosts.is_empty() {
            command.envs(OFFLINE);
        } else {
            sandbox.network = Network::Hosts(hosts);
        }
        command.envs(how.variables.iter().cloned());
        Ok(Run::start(setup, sandbox, &command, stdio, SERVICES)?)
    }
}

impl Launched {
    /// `None` while it runs.
    pub fn wait(&mut self, limit: Duration) -> Result<Option<ExitStatus>, WorkError> {
        match &mut self.process {
            Process::Confined(run) => Ok(run.wait(Some(limit)).map_err(SandboxError::from)?),
            Process::Container(container) => {
                std::thread::sleep(limit);
                Ok(container.status())
            }
        }
    }

    /// Ends every process that is left, and removes the home that held the agent's sign-in.
    pub fn finish(self) -> Result<Finished, WorkError> {
        drop(self.process);
        let (output, errors) = self.streams.finish();
        remove(&self.private_home)?;
        Ok(match self.agent.map(|agent| Report::of(agent.client, &output)) {
            Some(report) => Finished {
                answer: report.answer,
                errors,
                cost_usd: report.cost_usd,
                reports_failure: report.has_failed,
            },
            None => Finished { answer: output, errors, cost_usd: None, reports_failure: false },
        })
    }
}
