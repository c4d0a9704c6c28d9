//! The demo's last scene: a push that no call shows, because a script makes it.

use std::io;
use std::path::Path;
use std::process::Stdio;

use owo_colors::Style;
use serde_json::Value;

use super::story::Narrator;
use crate::commands::CommandError;
use crate::core::util::git::{Git, GitError};
use crate::sandbox::Sandbox;

const RELEASE: &str = "git commit -qam 'Fix the greeting' && git push origin main\n";

pub fn play(story: &mut Narrator) -> Result<(), CommandError> {
    story.scene("It runs a script. The command line looks harmless, and the script pushes.")?;
    let (stage, remote) = (story.stage, story.stage.project.with_file_name("team.git"));
    let ready = Sandbox::check_system().map_err(|error| error.to_string());
    if let Err(why) = ready.and_then(|()| prepare(&stage.project, &remote).map_err(|error| error.to_string()))
    {
        let words =
            format_args!("this needs git and the sandbox, without which such a push is not seen: {why}");
        return story.say("skipped", Style::new().yellow(), words);
    }
    stage.write("release.sh", RELEASE)?;
    let latest =
        || Git::sealed(&remote).words("log -1 --format=%s main").text().map_err(CommandError::failed);
    let before = latest()?;
    story.say("agent", Style::new().cyan(), "sh release.sh")?;
    let mut script = stage.command("guard run --silent --config proxy.config.json -- sh release.sh");
    script.envs(std::env::var_os("PATH").map(|search| ("PATH", search)));
    let mut script = script.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn()?;
    let request = story.held_unless(|| {
        let Some(_ended) = script.try_wait()? else { return Ok(()) };
        let said = script.stderr.take().map(io::read_to_string).transpose()?.unwrap_or_default();
        Err(CommandError::failed(format_args!("the demo's script ended before its push was held: {said}")))
    })?;
    let shown = stage.json(&format!("approve show {request}"))?;
    for (label, list) in [("commit", "/arguments/updates/0/commits"), ("file", "/arguments/updates/0/files")]
    {
        let mut lines =
            shown.pointer(list).and_then(Value::as_array).into_iter().flatten().filter_map(Value::as_str);
        lines.try_for_each(|line| story.say(label, Style::new().dimmed(), line))?;
    }
    let while_held = latest()?;
    story.approve("alice", &format!("approve grant {request}"), true)?;
    let (has_run, after) = (script.wait()?.success(), latest()?);
    if !has_run || while_held != before || after == before {
        return Err(CommandError::failed(
            "the demo did not go as scripted: the push did not wait for its signature",
        ));
    }
    story.say("ran", Style::new().green(), format_args!("only now does the remote have \"{after}\""))
}

/// Makes a repository of the project, whose remote has the greeting as it was before it was fixed.
fn prepare(project: &Path, remote: &Path) -> Result<(), GitError> {
    let own = project.join(".git");
    let git = |words| Git::sealed(&own).within(project).words(words);
    let fixed = std::fs::read(project.join("greeting.txt"))?;
    std::fs::write(project.join("greeting.txt"), "Helo\n")?;
    Git::sealed(remote).words("init -q --bare").bytes()?;
    for words in [
        "init -q -b main",
        "config user.name Agent",
        "config user.email agent@demo.example",
        "add greeting.txt",
    ] {
        git(words).bytes()?;
    }
    git("commit -qm Greet").bytes()?;
    git("remote add origin").arg(remote).bytes()?;
    git("push -q origin main").online().bytes()?;
    Ok(std::fs::write(project.join("greeting.txt"), fixed)?)
}
