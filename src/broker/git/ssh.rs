//! Git over SSH. The user's own `ssh` runs outside, with their config, agent and known hosts, for one of
//! git's services on one repository. Its words are made here, from parts that were checked.

use std::process::Command;

use super::job::{Ended, Service};
use super::programs::Caller;
use super::{Fault, Stop};
use crate::core::model::hosts::Host;
use crate::core::util::remote::{Address, SshAddress};

/// It asks nothing, and lends the far end nothing. A dead connection ends by itself.
const OPTIONS: &str = "-T -x -a -oBatchMode=yes -oClearAllForwardings=yes -oRemoteCommand=none \
    -oConnectTimeout=30 -oServerAliveInterval=30 -oSendEnv=GIT_PROTOCOL";

impl Caller<'_> {
    pub fn ssh(&self, to: &SshAddress, service: Service) -> Result<Ended, Stop> {
        check(to)?;
        let (address, is_push) =
            (Address::Ssh(to.clone()), matches!(service, Service::Push | Service::LfsUpload));
        self.server.may_read(&self.door, &address, is_push)?;
        let line = self.users_ssh()?;
        let ssh = |last: &[&str]| {
            let mut ssh = self.program("/bin/sh");
            ssh.args(["-c", &format!(r#"{line} "$@""#), "ssh"]).args(OPTIONS.split(' '));
            ssh.args(to.port.iter().flat_map(|port| ["-p".to_owned(), port.to_string()]));
            ssh.args(to.user.iter().flat_map(|user| ["-l", user])).args(last);
            ssh
        };
        let (host, port) = self.destination(to, ssh(&["-G", &to.host]))?;
        self.door.connect_for_git(&host, port)?;
        let (path, quoted) = (&to.path, format!("'{}'", to.path));
        // Some servers take no quotes with this command.
        let lfs =
            |verb| format!("git-lfs-authenticate {} {verb}", if path.contains(' ') { &quoted } else { path });
        let command = match service {
            Service::Fetch => format!("git-upload-pack {quoted}"),
            Service::Push => format!("git-receive-pack {quoted}"),
            Service::LfsDownload => lfs("download"),
            Service::LfsUpload => lfs("upload"),
        };
        let command = || ssh(&[&to.host, &command]);
        if matches!(service, Service::Fetch | Service::Push) {
            return Ok(self.connect(&address, service, &command)?);
        }
        let mut ended = self.output(command(), b"")?;
        let answer = std::mem::take(&mut ended.output);
        if ended.code == 0 {
            ended.output = self.server.keep_login(&self.door, &address, &answer)?;
        }
        Ok(ended)
    }

    /// The host and port that the user's config makes of an alias. A program that does not say is taken to
    /// go where it is told.
    fn destination(&self, to: &SshAddress, asking: Command) -> Result<(Host, u16), Fault> {
        let said = String::from_utf8_lossy(&self.output(asking, b"")?.output).into_owned();
        let value = |name: &str| said.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        let host =
            Host::parse(value("hostname").unwrap_or(&to.host)).ok_or(Fault::Malformed("the host's name"))?;
        Ok((host, value("port").and_then(|port| port.parse().ok()).or(to.port).unwrap_or(22)))
    }

    /// The shell text that git would start. A project's own setting counts only if it does no more than
    /// choose a key.
    fn users_ssh(&self) -> Result<String, Fault> {
        let key = r"^core\.sshcommand$";
        let last = |settings: Vec<(String, String)>| {
            settings.into_iter().map(|(_, line)| line).rfind(|line| !line.is_empty())
        };
        let choice = last(self.git().settings(key)?).filter(|line| only_chooses_key(line));
        let program = || Some(shlex::try_quote(&std::env::var("GIT_SSH").ok()?).ok()?.into_owned());
        let line = std::env::var("GIT_SSH_COMMAND").ok().or(choice).or(last(self.git().users_settings(key)?));
        Ok(line.or_else(program).unwrap_or_else(|| "ssh".to_owned()))
    }
}

/// No part can pass for an option, or mean anything to a shell at either end.
fn check(to: &SshAddress) -> Result<(), Fault> {
    let is_name = |text: &str, more| is_plain(text, more) && text.is_ascii() && text.len() <= 255;
    match to {
        SshAddress { host, .. } if !is_name(host, ":") => Err(Fault::Malformed("the host's name")),
        SshAddress { user: Some(user), .. } if !is_name(user, "@+") => {
            Err(Fault::Malformed("the user's name"))
        }
        SshAddress { path, .. } if !is_plain(path, "/~@+=,:% ") || path.len() > 1024 => {
            Err(Fault::Malformed("the repository's path"))
        }
        _ => Ok(()),
    }
}

fn is_plain(text: &str, more: &str) -> bool {
    !text.is_empty()
        && !text.starts_with('-')
        && text.chars().all(|c| c.is_alphanumeric() || "._-".contains(c) || more.contains(c))
}

fn only_chooses_key(line: &str) -> bool {
    let words: Vec<_> = line.split(' ').filter(|word| !word.is_empty()).collect();
    let Some((&"ssh", options)) = words.split_first() else { return false };
    options.chunks(2).all(|option| match option {
        ["-i", key] => is_plain(key, "/~@+"),
        other => matches!(other, ["-o", "IdentitiesOnly=yes"] | ["-F", "/dev/null" | "none"]),
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    #[test]
    fn a_project_may_choose_a_key_and_nothing_else() {
        assert!(only_chooses_key("ssh -i ~/.ssh/work -o IdentitiesOnly=yes"));
        for line in ["./ssh", "ssh -i a;b", "ssh -i a\nb", "ssh -F config", "ssh -o ProxyCommand=a", "ssh -i"]
        {
            assert!(!only_chooses_key(line), "{line}");
        }
    }

    #[test]
    fn a_path_may_have_an_escaped_space_as_azure_gives_it() {
        let path = "v3/acme/Our%20Project/app".into();
        assert!(check(&SshAddress { user: None, host: "h".into(), port: None, path }).is_ok());
    }

    proptest! {
        #![proptest_config(seeded(2048))]

        #[test]
        fn a_checked_path_is_one_word_to_a_shell(path in "[-a/~ '\"$;`\\\\\n*é]{0,5}") {
            if check(&SshAddress { user: None, host: "h".into(), port: None, path: path.clone() }).is_ok() {
                prop_assert_eq!(shlex::split(&format!("'{path}'")), Some(vec![path.clone()]));
                prop_assert!(!path.starts_with('-') && !path.contains(['$', '`', ';', '*']));
            }
        }
    }
}
