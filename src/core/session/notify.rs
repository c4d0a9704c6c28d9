//! Telling a person that a call is waiting. It is a courtesy: no call waits for it or fails with it.

use std::io::{self, Seek as _};
use std::os::unix::process::CommandExt as _;
use std::process::{Command, Stdio};

use serde::Serialize;

use crate::core::approval::OpenDashboard;
use crate::core::home::Home;
use crate::core::log::event::Requested;
use crate::core::log::{ContentReader, Place};
use crate::core::model::{ActorId, Effect, Finding, Level, ProjectId, RequestId, SessionId, Time, ToolName};
use crate::core::util::json::Json;

/// A desktop shows no more.
const MAX_SUMMARY: usize = 200;

#[derive(Serialize)]
struct Notice<'a> {
    request_id: &'a RequestId,
    project: &'a ProjectId,
    session: &'a SessionId,
    tool: &'a ToolName,
    level: Level,
    /// As they were recorded, with secrets masked.
    arguments: Option<Json>,
    reason: String,
    summary: &'a str,
    remedy: String,
    deadline: Option<Time>,
    /// To the request on a running dashboard.
    link: Option<&'a str>,
}

/// Tells any [`Lookout`](super::Lookout), then starts `command` with the request on its stdin, and leaves it to run.
pub fn notify(command: &[String], place: &Place, home: &Home, request: &Requested) -> io::Result<()> {
    // Without this, a lookout's next sweep finds the request.
    let _ = std::fs::File::open(place.folder()).and_then(|folder| folder.set_modified(Time::now().into()));
    let Some((program, arguments)) = command.split_first() else { return Ok(()) };
    let link = OpenDashboard::link(home, &place.root, &place.project, &request.request);
    // A server chooses its tools' names and an agent their arguments, and these go where markup or a script may be read.
    let tool = ActorId::lossy(request.call.tool.as_str());
    let is_plain = |c: &char| c.is_alphanumeric() || " -_.,:/@=+…".contains(*c);
    let summary: String = request.outlook.summary.chars().filter(is_plain).take(MAX_SUMMARY).collect();
    let always = if request.classes().is_empty() { "" } else { ", with --always not to be asked again" };
    let to_type = format!("lodestar approve grant {}{always}", request.request);
    let filled = |word: &String| {
        let word = word.replace("{request}", request.request.as_str()).replace("{tool}", tool.as_str());
        let word = word.replace("{link}", link.as_deref().unwrap_or_default());
        word.replace("{summary}", &summary).replace("{command}", &to_type)
    };
    let notice = Notice {
        request_id: &request.request,
        project: &place.project,
        session: &place.session,
        tool: &request.call.tool,
        level: request.grade.level,
        arguments: ContentReader::new(place).json(&request.arguments).ok(),
        reason: Finding::reasons(&request.holds, Effect::Hold),
        summary: &request.outlook.summary,
        remedy: request.remedy(),
        deadline: request.deadline,
        link: link.as_deref(),
    };
    // A pipe would fill if the command never read it.
    let mut input = tempfile::tempfile_in(place.folder())?;
    io::Write::write_all(&mut input, (serde_json::to_string(&notice)? + "\n").as_bytes())?;
    input.rewind()?;
    // A client waits for whatever holds its hook's output open.
    let mut child = Command::new(program)
        .args(arguments.iter().map(filled))
        .stdin(input)
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .process_group(0)
        .spawn()?;
    std::thread::Builder::new().spawn(move || child.wait()).map(drop)
}
