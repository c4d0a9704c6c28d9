//! The programs that git starts to reach a remote or a key. Inside a sandbox this program takes their
//! places, and hands to the broker what needs the user's rights. Whatever does not, such as a test's own
//! repository or key, goes to the real program.

use std::collections::HashSet;
use std::ffi::{OsStr, OsString};
use std::io::{self, Read as _, Write as _};
use std::os::fd::AsFd as _;
use std::os::unix::process::CommandExt as _;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::{env, fs};

use super::job::{Check, Ended, Format, Job, Service, Task};
use super::{folder, remotes, signing};
use crate::core::util::paths;
use crate::core::util::remote::SshAddress;
use crate::sandbox::{Sandbox, bridge};

const OWN_FOLDER: &str = "/run/lodestar-git";
const SIGNER: &str = "lodestar-sign-";
const FETCH: &str = "git-upload-pack";
const PUSH: &str = "git-receive-pack";
/// A shell's own start-up files may put these on a `PATH` that did not have them.
const USUAL: [&str; 4] = ["/usr/local/bin", "/usr/bin", "/bin", "/home/linuxbrew/.linuxbrew/bin"];
/// The options of `ssh` that take a value.
const SSH_VALUES: &str = "BbcDEeFIiJLlmOoPpQRSWw";

/// Covers each `ssh` on the `PATH` and each git's own two servers, so that they are found with any
/// environment. The signers are named by a setting, since the user's could be any program.
pub fn place(sandbox: &mut Sandbox, project: &Path) -> io::Result<()> {
    let (this, own) = (env::current_exe()?, Path::new(OWN_FOLDER));
    // An upgrade has replaced it. Git then finds no key, and no remote that it can change.
    if !this.exists() {
        return Ok(());
    }
    let found = |name: &str| {
        let search = env::var_os("PATH").unwrap_or_default();
        let folders = env::split_paths(&search).chain(USUAL.map(PathBuf::from)).filter(|it| it.is_absolute());
        let programs = folders.map(|folder| folder.join(name)).filter(|path| path.is_file());
        let mut seen = HashSet::new();
        let is_installed = |path: &PathBuf| path.ends_with(name) && !path.starts_with(project);
        let installed = programs.map(|path| paths::real(&path)).filter(is_installed);
        installed.filter(|path| seen.insert(path.clone())).collect::<Vec<_>>()
    };
    let ssh = found("ssh");
    if let Some(real) = ssh.first() {
        sandbox.keep(real).alias(real, own.join("real-ssh"));
    }
    let roots: Vec<_> =
        found("git").iter().filter_map(|git| Some(git.parent()?.parent()?.to_owned())).collect();
    let cores =
        roots.iter().flat_map(|root| ["lib", "libexec"].map(|inner| root.join(inner).join("git-core")));
    let cores = cores.filter(|core| core.is_dir()).map(|core| paths::real(&core));
    let servers =
        cores.flat_map(|core| [FETCH, PUSH].map(|name| core.join(name))).filter(|path| path.exists());
    for program in servers.chain(ssh) {
        sandbox.alias(&this, program);
    }

    let mut settings: Vec<_> = env::var("GIT_CONFIG_PARAMETERS").into_iter().collect();
    for format in Format::ALL {
        let signer = own.join(format!("{SIGNER}{format}"));
        settings.push(format!("'gpg.{format}.program={}'", signer.display()));
        sandbox.alias(&this, signer);
    }
    // The user's command for this asks their agent, so it too is run outside.
    settings.push(format!("'gpg.ssh.defaultKeyCommand=echo key::{}'", signing::DEFAULT_KEY));
    settings.extend(is_ssh_blanked().then(|| "'core.sshCommand=ssh'".to_owned()));
    // Git LFS notes which servers have wanted a login, and then asks them nothing until it has one.
    settings.extend(remotes::lfs_logins(project).iter().map(|key| format!("'{key}=none'")));
    sandbox.set("GIT_CONFIG_PARAMETERS", settings.join(" "));
    Ok(())
}

/// Gemini CLI does that for each of its commands, and git then starts no program at all.
fn is_ssh_blanked() -> bool {
    let at = |number: usize| {
        let [key, value] = ["KEY", "VALUE"].map(|part| env::var(format!("GIT_CONFIG_{part}_{number}")).ok());
        Some(key?.eq_ignore_ascii_case("core.sshcommand") && value?.is_empty())
    };
    (0..).map_while(at).any(|is_blank| is_blank)
}

/// The `main` of a stand-in, if `name` is one's.
pub fn run(name: &OsStr) -> Option<ExitCode> {
    let words = || env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned()).collect::<Vec<_>>();
    let name = Path::new(name).file_name()?.to_str()?;
    let ended = match name {
        "ssh" | "slogin" => ssh(&words()),
        FETCH => server(name, Service::Fetch),
        PUSH => server(name, Service::Push),
        _ => {
            signer(Format::ALL.into_iter().find(|it| name.strip_prefix(SIGNER) == Some(it.word()))?, &words())
        }
    };
    let complain = |error| writeln!(io::stderr(), "Lodestar's stand-in for {name} failed: {error}");
    Some(ended.map_err(complain).map_or(ExitCode::FAILURE, ExitCode::from))
}

fn ssh(words: &[String]) -> io::Result<u8> {
    match ssh_task(words) {
        Some(Ok(task)) => ask(task).and_then(show),
        // Git LFS then turns to `git-lfs-authenticate`.
        Some(Err(Declined)) => Ok(127),
        None => {
            Err(Command::new(Path::new(OWN_FOLDER).join("real-ssh")).arg0("ssh").args(arguments()).exec())
        }
    }
}

#[derive(Debug, PartialEq)]
struct Declined;

/// `None` unless it is git's, with no key or config of its own.
fn ssh_task(words: &[String]) -> Option<Result<Task, Declined>> {
    let (mut words, mut user, mut port) = (words.iter().map(String::as_str), None, None);
    let login = loop {
        let word = words.next()?;
        let Some(letters) = word.strip_prefix('-') else { break word };
        let Some(at) = letters.find(|letter| SSH_VALUES.contains(letter)) else { continue };
        let (letter, joined) = letters.get(at..)?.split_at(1);
        let value = if joined.is_empty() { words.next()? } else { joined };
        let (name, value) = if letter == "o" { value.split_once(['=', ' '])? } else { (letter, value) };
        let is = |short, long| name == short || name.eq_ignore_ascii_case(long);
        if is("p", "port") {
            port = Some(value.parse().ok()?);
        } else if is("l", "user") {
            user = Some(value);
        } else if (is("i", "identityfile") || name == "F") && is_readable(value.as_ref()) {
            return None;
        }
    };
    let (user, host) = login.rsplit_once('@').map_or((user, login), |(user, host)| (Some(user), host));
    let command = shlex::split(&words.collect::<Vec<_>>().join(" "))?;
    let (service, path) = match command.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        [FETCH, path] | ["git", "upload-pack", path] => (Service::Fetch, path),
        [PUSH, path] | ["git", "receive-pack", path] => (Service::Push, path),
        ["git-lfs-authenticate", path, "download", ..] => (Service::LfsDownload, path),
        ["git-lfs-authenticate", path, "upload", ..] => (Service::LfsUpload, path),
        ["git-lfs-transfer", ..] => return Some(Err(Declined)),
        _ => return None,
    };
    let address = SshAddress { user: user.map(Into::into), host: host.into(), port, path: path.into() };
    Some(Ok(Task::Ssh(address, service)))
}

/// For a fuzz target: the repository that `ssh` would be asked for with these words, if it is git's.
#[cfg(not(public_only))]
pub fn path_in_ssh_words(words: &[String]) -> Option<String> {
    match ssh_task(words)? {
        Ok(Task::Ssh(address, _)) => Some(address.path),
        _ => None,
    }
}

/// A repository that can be read from inside is fetched from there, and one that can be written to is
/// pushed to there.
fn server(name: &str, service: Service) -> io::Result<u8> {
    if let [named] = &arguments()[..]
        && !named.as_encoded_bytes().starts_with(b"-")
    {
        let is_writable =
            |own: PathBuf| rustix::fs::access(own.join("objects"), rustix::fs::Access::WRITE_OK).is_ok();
        if !folder::repository(named.as_ref())
            .is_some_and(|own| service == Service::Fetch || is_writable(own))
        {
            return ask(Task::Folder(named.clone(), service)).and_then(show);
        }
    }
    Err(Command::new("git").arg(name.trim_start_matches("git-")).args(arguments()).exec())
}

/// Git gives `gpg` and `gpgsm` the same words.
fn signer(format: Format, words: &[String]) -> io::Result<u8> {
    let after = |option: &str| words.iter().skip_while(|word| *word != option).nth(1).cloned();
    let real = || Err(Command::new(format.usual_program()).args(arguments()).exec());
    let keyring =
        env::var_os("GNUPGHOME").map(PathBuf::from).or_else(|| Some(env::home_dir()?.join(".gnupg")));
    let verify = |signature, check: Check| {
        let payload = if check.finds_signers { Vec::new() } else { input()? };
        ask(Task::Verify { format, check, signature: fs::read(signature)?, payload }).and_then(show)
    };
    if format != Format::Ssh {
        return match (after("-bsau"), after("--verify")) {
            _ if keyring.is_some_and(|own| own.read_dir().is_ok()) => real(),
            (Some(key), _) => ask(Task::Sign { format, key, payload: input()? }).and_then(show),
            (_, Some(signature)) => verify(signature, Check::default()),
            (None, None) => real(),
        };
    }
    let (file, signature) = (after("-f").unwrap_or_default(), after("-s").unwrap_or_default());
    let private = Path::new(file.strip_suffix(".pub").unwrap_or(&file));
    match (after("-Y").as_deref(), words.last()) {
        (Some("sign"), _) if fs::read(private).is_ok_and(|key| key.starts_with(b"-----BEGIN")) => real(),
        (Some("sign"), Some(signed)) => {
            // Git saves a key that its settings spell out in a file of this name.
            let key = if file.contains(".git_signing_key_tmp") { fs::read_to_string(&file)? } else { file };
            let mut ended = ask(Task::Sign { format, key, payload: fs::read(signed)? })?;
            if ended.code == 0 {
                fs::write(format!("{signed}.sig"), std::mem::take(&mut ended.output))?;
            }
            show(ended)
        }
        (Some(mode @ ("verify" | "find-principals")), _) if !is_readable(file.as_ref()) => {
            let time = words.iter().find_map(|word| word.strip_prefix("-Overify-time=")?.parse().ok());
            verify(signature, Check { finds_signers: mode != "verify", signer: after("-I"), time })
        }
        _ => real(),
    }
}

fn is_readable(file: &Path) -> bool {
    file.is_file() && fs::File::open(file).is_ok()
}

fn arguments() -> Vec<OsString> {
    env::args_os().skip(1).collect()
}

fn input() -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    io::stdin().take(signing::MAX_SIGNED as u64 + 1).read_to_end(&mut bytes).map(|_| bytes)
}

fn ask(task: Task) -> io::Result<Ended> {
    let is_version_2 =
        env::var("GIT_PROTOCOL").is_ok_and(|wishes| wishes.split(':').any(|it| it == "version=2"));
    let job = Job { task, folder: env::current_dir()?, is_version_2 };
    bridge::ask_git(&job, &[io::stdin().as_fd(), io::stdout().as_fd(), io::stderr().as_fd()])
}

fn show(ended: Ended) -> io::Result<u8> {
    io::stdout().write_all(&ended.output).and_then(|()| io::stdout().flush())?;
    io::stderr().write_all(&ended.errors).map(|()| ended.code)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    fn task(line: &str) -> Option<Result<Task, Declined>> {
        ssh_task(&shlex::split(line).unwrap())
    }

    #[test]
    fn only_gits_own_commands_are_handed_over_and_no_option_with_them() {
        let at =
            || SshAddress { user: Some("git".into()), host: "h".into(), port: Some(2), path: "a b".into() };
        let fetch =
            r#"-o SendEnv=GIT_PROTOCOL -4p 2 -oProxyCommand=x -i /none git@h "git-upload-pack 'a b'""#;
        assert_eq!(task(fetch), Some(Ok(Task::Ssh(at(), Service::Fetch))));
        let lfs = r#"-l git -oport=2 -- h "git-lfs-authenticate 'a b' upload""#;
        assert_eq!(task(lfs), Some(Ok(Task::Ssh(at(), Service::LfsUpload))));
        assert_eq!(task("h git-lfs-transfer a download"), Some(Err(Declined)));
        for other in ["h", "h ls", "h 'git-upload-pack a; ls'", "-G h", "-i /etc/passwd h git-upload-pack a"]
        {
            assert_eq!(task(other), None, "{other}");
        }
    }

    proptest! {
        #![proptest_config(seeded(512))]

        #[test]
        fn no_option_changes_the_repository(options in prop::collection::vec("-[4oplé=a ]{0,4}|2", 0..4)) {
            let words = [options, vec!["h".into(), "git-upload-pack 'a b'".into()]].concat();
            prop_assert!(path_in_ssh_words(&words).is_none_or(|path| path == "a b"));
        }
    }
}
