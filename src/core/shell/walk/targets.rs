//! Whom a command talks to.

use super::invoke::Invocation;
use super::{Stream, Walker};
use crate::core::model::Level;
use crate::core::model::hosts::{self, Host, HostClass};
use crate::core::shell::catalogue::Role;
use crate::core::shell::{Command, Nature, Risk, Target, TargetKind, UNKNOWN, shown};

impl Target {
    pub(super) fn url(text: &str, sends: bool) -> Self {
        let value = match text {
            _ if text.contains("://") => shown(text),
            _ if text.starts_with(':') => format!("http://localhost{}", shown(text)),
            _ => format!("http://{}", shown(text)),
        };
        Self { kind: TargetKind::Url, value, sends }
    }

    fn address(text: &str, sends: bool) -> Self {
        if text.contains("://") {
            return Self::url(text, sends);
        }
        let host = text.split(':').next().and_then(|login| login.rsplit('@').next()).unwrap_or(text);
        Self { kind: TargetKind::Host, value: shown(host), sends }
    }

    /// The hosts that it may mean; none for a remote's name, or one known only at run time.
    pub fn hosts(&self) -> Vec<Host> {
        match self.kind {
            TargetKind::Url => hosts::hosts_of_address(&self.value.replace(&format!(":{UNKNOWN}"), ":1")),
            TargetKind::Host => Host::parse(&self.value).into_iter().collect(),
            TargetKind::Remote | TargetKind::Recipient => Vec::new(),
        }
    }

    pub fn is_loopback(&self) -> bool {
        let hosts = self.hosts();
        !hosts.is_empty() && hosts.iter().all(|host| host.class() == HostClass::Loopback)
    }
}

/// `host:path`, or a URL.
fn is_remote(text: &str) -> bool {
    text.split_once(':').is_some_and(|(host, _)| !host.is_empty() && !host.contains(['/', ' ']))
}

impl Walker<'_> {
    pub(super) fn targets(&mut self, call: &Invocation, role: Option<(Role, usize)>, command: &mut Command) {
        let Invocation { program, arguments, .. } = call;
        let sends = command.level() >= Level::L4;
        let mut operands = arguments.after(role.map_or(0, |(_, skipped)| skipped));
        let named = arguments
            .values(&program.hosts)
            .filter(|host| !host.starts_with('/') && !host.starts_with("unix:"));
        let mut targets: Vec<_> = named.map(|host| Target::address(host, sends)).collect();
        let plain = |kind, text| Target { kind, value: shown(text), sends };
        match role.map(|(role, _)| role) {
            Some(Role::Urls) => {
                let is_url = |text: &&str| {
                    let head = text.split(['/', '?']).next().unwrap_or_default();
                    !head.contains(['=', '@']) && !head.bytes().all(|byte| byte.is_ascii_uppercase())
                };
                let sure = |text: &str| text.contains(['.', ':', '/', '\0']) || text == "localhost";
                let urls = operands.filter(is_url).filter(|text| sure(text) && !text.starts_with("file:"));
                targets.extend(urls.map(|url| Target::url(url, sends)));
            }
            Some(Role::Host) => targets.extend(operands.next().map(|host| Target::address(host, sends))),
            Some(Role::Remote) => targets.extend(operands.next().and_then(|remote| match remote {
                _ if is_remote(remote) => Some(Target::address(remote, sends)),
                _ if remote.starts_with(['.', '/']) => None,
                _ => Some(plain(TargetKind::Remote, remote)),
            })),
            Some(Role::Recipients) => targets.extend(operands.map(|to| plain(TargetKind::Recipient, to))),
            None if !program.rules.is_empty() => {
                let urls = operands.filter(|text| text.contains("://") && !text.contains(' '));
                targets.extend(urls.map(|url| Target::url(url, sends)));
            }
            _ => {}
        }
        command.targets.extend(targets);
        let is_local = !command.targets.is_empty() && command.targets.iter().all(Target::is_loopback);
        if is_local && matches!(command.risk(), Risk::Fetch | Risk::Upload | Risk::RemoteDelete) {
            command.nature = Nature::Known(Risk::Local);
        }
    }

    /// A copy or a move, of which either end may be another machine.
    pub(super) fn carry(
        &mut self,
        call: &Invocation,
        command: &mut Command,
        sources: &[&str],
        to: &str,
        role: Role,
    ) {
        let is_far =
            |text: &str| is_remote(text) && !matches!(call.name, "cp" | "mv" | "ln" | "install" | "git");
        let (far, near): (Vec<&str>, Vec<&str>) = sources.iter().partition(|source| is_far(source));
        // Before the colon, rclone has a name from its own settings and not a host.
        let target = |text: &str, sends| match call.name {
            "rclone" => Target { kind: TargetKind::Remote, value: shown(text), sends },
            _ => Target::address(text, sends),
        };
        command.targets.extend(far.iter().map(|source| target(source, false)));
        if is_far(to) || (to.starts_with('\0') && matches!(call.name, "scp" | "rsync")) {
            command.raise(Risk::Upload, None);
            command.targets.push(target(to, true));
            near.iter().for_each(|source| self.touch(command, source, Role::ReadTree));
            return;
        }
        if call.arguments.options.iter().any(|option| option.name.starts_with("--delete")) {
            self.touch(command, to, Role::Delete);
        }
        if !far.is_empty() {
            self.touch(command, to, Role::Edit);
        }
        self.transfer(command, &near, to, role);
    }

    /// `wget` and `curl -O` write files that no argument names.
    pub(super) fn saved_downloads(&mut self, call: &Invocation, command: &mut Command) {
        if call.name == "curl" || (call.name == "wget" && !call.arguments.has(&["-O", "--output-document"])) {
            for file in kept_names(call) {
                self.touch(command, &file, Role::Create);
            }
        }
    }

    /// Notes the files that a download may have made, in case the script goes on to run one.
    pub(super) fn remember_downloads(&mut self, call: &Invocation) {
        for file in
            kept_names(call).into_iter().chain(call.arguments.values(&call.program.writes).map(str::to_owned))
        {
            self.remember(&file, Stream::Download, false);
        }
    }
}

/// Where downloads go that keep the last part of their address as a name.
fn kept_names(call: &Invocation) -> Vec<String> {
    let urls = call.arguments.after(0).filter(|_| call.name != "git");
    let names = urls.filter_map(|url| url.split('?').next()?.rsplit_once('/')).map(|(_, name)| name);
    let keeps_name = call.name != "curl" || call.arguments.has(&["-O", "--remote-name"]);
    let folder = call.arguments.values(&["-P", "--directory-prefix", "--output-dir"]).last().unwrap_or(".");
    names.filter(|name| keeps_name && !name.is_empty()).map(|name| format!("{folder}/{name}")).collect()
}
