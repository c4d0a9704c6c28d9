//! All that Lodestar adds to whole sessions of Claude Code's, with confinement and snapshots on.
//!
//! `LODESTAR_BENCH_TRANSCRIPTS` names a folder of transcripts, such as one under `~/.claude/projects`, and
//! `LODESTAR_BENCH_PROJECT` their repository, which is cloned. Each event goes to the hook in its order. No
//! recorded command is run: `true` starts in the sandbox in its place. An edit changes a file in the clone.

use std::collections::HashMap;
use std::io::{Write as _, stdout};
use std::path::{Component, Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use serde_json::{Value, json};

use super::sandbox::{lived_in, time};
use super::{Outcome, Scratch, lodestar, median_micros, timed};

pub fn run() -> Outcome {
    let Some((folder, repository)) =
        env::var_os("LODESTAR_BENCH_TRANSCRIPTS").zip(env::var_os("LODESTAR_BENCH_PROJECT"))
    else {
        return Ok(writeln!(
            stdout(),
            "no sessions: set LODESTAR_BENCH_TRANSCRIPTS and LODESTAR_BENCH_PROJECT"
        )?);
    };
    let mut scratch = lived_in()?;
    timed(
        scratch.command("git").args(["clone", "-q"]).arg(std::path::absolute(repository)?).arg("../clone"),
    )?;
    scratch.project.set_file_name("clone");
    timed(scratch.command(lodestar()).args([
        "init",
        "--yes",
        "--client",
        "claude-code",
        "--approval-timeout",
        "0",
    ]))?;

    writeln!(stdout(), "session   calls  commands  stopped  added ms  ms a call")?;
    let mut paths: Vec<_> = fs::read_dir(folder)?.map(|entry| Ok(entry?.path())).collect::<Outcome<_>>()?;
    paths.retain(|path| path.extension().is_some_and(|it| it == "jsonl"));
    paths.sort();
    let (mut totals, mut all_calls) = (Vec::new(), 0);
    for (number, path) in paths.iter().enumerate() {
        let mut replay = Replay {
            scratch: &scratch,
            number,
            running: HashMap::new(),
            added: Duration::ZERO,
            counts: [0; 3],
        };
        replay.play(&fs::read_to_string(path)?)?;
        let ([calls, commands, stopped], added) = (replay.counts, replay.added.as_secs_f64() * 1e3);
        writeln!(
            stdout(),
            "{number:7}{calls:8}{commands:10}{stopped:9}{added:10.0}{:11.1}",
            added / calls as f64
        )?;
        totals.push(replay.added);
        all_calls += calls;
    }
    let each = totals.iter().sum::<Duration>().as_secs_f64() * 1e3 / all_calls as f64;
    Ok(writeln!(
        stdout(),
        "{all_calls} calls: {each:.1} ms a call, and {:.0} ms for the median session",
        median_micros(&totals) / 1e3
    )?)
}

struct Replay<'a> {
    scratch: &'a Scratch,
    number: usize,
    /// The calls that were let through, by their ids.
    running: HashMap<String, Value>,
    added: Duration,
    /// Calls, those of them that are commands, and those that were held or denied.
    counts: [usize; 3],
}

impl Replay<'_> {
    fn play(&mut self, text: &str) -> Outcome {
        let records = |text: &str| -> Vec<Value> {
            text.lines().filter_map(|line| serde_json::from_str(line).ok()).collect()
        };
        let root = records(text)
            .iter()
            .find_map(|it| Some(it.get("cwd")?.as_str()?.to_owned()))
            .ok_or("no folder")?;
        self.hook("SessionStart", json!({"source": "startup"}))?;
        for record in records(&text.replace(&root, &self.scratch.project.to_string_lossy())) {
            match record.pointer("/message/content") {
                Some(Value::String(prompt)) => {
                    self.hook("Stop", json!({}))?;
                    self.hook("UserPromptSubmit", json!({"prompt": prompt}))?;
                }
                Some(Value::Array(blocks)) => {
                    blocks.iter().try_for_each(|block| self.block(block, &record))?
                }
                _ => {}
            }
        }
        self.hook("Stop", json!({}))?;
        self.hook("SessionEnd", json!({})).map(drop)
    }

    fn block(&mut self, block: &Value, record: &Value) -> Outcome {
        let text = |key| block.get(key).and_then(Value::as_str).unwrap_or_default().to_owned();
        if text("type") == "tool_use" {
            let call = json!({"tool_name": text("name"), "tool_input": block.get("input"), "tool_use_id": text("id")});
            self.counts[0] += 1;
            if !self.hook("PreToolUse", call.clone())? {
                self.counts[2] += 1;
                return Ok(());
            }
            match text("name").as_str() {
                "Bash" => self.start_command()?,
                "Edit" | "MultiEdit" | "Write" => self.edit(block)?,
                _ => {}
            }
            self.running.insert(text("id"), call);
        } else if let Some(Value::Object(mut call)) = self.running.remove(&text("tool_use_id")) {
            call.insert("tool_response".into(), json!(record.get("toolUseResult").or(block.get("content"))));
            self.hook("PostToolUse", call.into())?;
        }
        Ok(())
    }

    fn start_command(&mut self) -> Outcome {
        let (mut command, shell) = (self.scratch.command(lodestar()), ["/bin/sh", "-c", "true"]);
        command
            .args(["guard", "shell", "--client", "opencode", "--home"])
            .arg(self.scratch.folder.path().join(".lodestar"));
        let confined = time(command.arg("--").args(shell))?;
        self.added += confined.saturating_sub(time(self.scratch.command("/bin/sh").args(["-c", "true"]))?);
        self.counts[1] += 1;
        Ok(())
    }

    /// The clone is at another commit, so the call's text is only added to the file.
    fn edit(&self, block: &Value) -> Outcome {
        let path =
            PathBuf::from(block.pointer("/input/file_path").and_then(Value::as_str).unwrap_or_default());
        let is_plain = |rest: &Path| rest.components().all(|part| matches!(part, Component::Normal(_)));
        if let Some(folder) =
            path.parent().filter(|_| path.strip_prefix(&self.scratch.project).is_ok_and(is_plain))
        {
            fs::create_dir_all(folder)?;
            writeln!(fs::File::options().create(true).append(true).open(&path)?, "{block}")?;
        }
        Ok(())
    }

    /// Whether the hook had no objection.
    fn hook(&mut self, event: &str, mut payload: Value) -> Outcome<bool> {
        let common = json!({"hook_event_name": event, "session_id": format!("s{}", self.number), "cwd": self.scratch.project});
        super::conversation::merge(&mut payload, common);
        let path = self.scratch.folder.path().join(".cache/payload.json");
        fs::write(&path, payload.to_string())?;
        let mut hook = self.scratch.command(lodestar());
        hook.args(["guard", "hook", "claude-code", "--confined", "--answer", "safe"])
            .stdin(fs::File::open(path)?);
        let (since, output) = (std::time::Instant::now(), hook.output()?);
        self.added += since.elapsed();
        Ok(output.status.success() && !String::from_utf8_lossy(&output.stdout).contains("Lodestar stopped"))
    }
}
