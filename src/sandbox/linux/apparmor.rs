//! Ubuntu lets a program make a user namespace, and then refuses it every privilege there, unless an
//! AppArmor profile for the program's path says otherwise.

use std::fs;
use std::path::Path;

use crate::core::model::Digest;

const PROFILE: &str = include_str!("lodestar.apparmor");
/// The path and the name that the profile has.
const USUAL_PATH: &str = "/usr/local/bin/lodestar";
const NAME: &str = "lodestar";

/// What to do, if AppArmor is why this process could not use a user namespace.
pub fn advice() -> Option<String> {
    let restricts = fs::read_to_string("/proc/sys/kernel/apparmor_restrict_unprivileged_userns").ok()?;
    let label = fs::read_to_string("/proc/self/attr/apparmor/current").unwrap_or_default();
    if restricts.trim() == "0" || label.starts_with(NAME) {
        return None;
    }
    let program = std::env::current_exe().ok()?;
    let is_writable = |path: &Path| rustix::fs::access(path, rustix::fs::Access::WRITE_OK).is_ok();
    let cause = "AppArmor lets only programs with a profile use user namespaces";
    let moving = format!("copy Lodestar to {USUAL_PATH} with `sudo install`, and run that copy's `doctor`");
    Some(match installing(&program) {
        Some(command) if !program.ancestors().any(is_writable) => {
            format!("{cause}. Give Lodestar one with: {command}")
        }
        Some(command) => format!(
            "{cause}. A profile goes by path, and {} can be replaced without root, so whatever takes its place \
             would have that right too. To avoid that, {moving}. To give it the profile where it is: {command}",
            program.display()
        ),
        None => format!("{cause}, and this program's path cannot be written in one; {moving}"),
    })
}

/// The command spells the profile out, so that root runs and reads nothing that the user can change. `None`
/// if a shell or AppArmor would read a pattern or a quote in the path.
fn installing(program: &Path) -> Option<String> {
    let is_plain = |c: char| c.is_alphanumeric() || "/._-+ ".contains(c);
    let path = program.to_str().filter(|path| path.chars().all(is_plain))?;
    // Each user's copy needs a profile, and a file, of its own.
    let name =
        if path == USUAL_PATH { NAME.to_owned() } else { format!("{NAME}-{}", Digest::of(path).short()) };
    let words: Vec<_> =
        PROFILE.lines().filter(|line| !line.starts_with('#')).flat_map(str::split_whitespace).collect();
    let profile = words.join(" ").replace(&format!("{NAME} \"{USUAL_PATH}\""), &format!("{name} \"{path}\""));
    let file = format!("/etc/apparmor.d/{name}");
    Some(format!("echo '{profile}' | sudo tee {file} && sudo apparmor_parser -r {file}"))
}
