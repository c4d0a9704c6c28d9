//! A request as the approver sees it. Nothing that a grant would sign is cut short.

use std::io;
use std::path::{Path, PathBuf};

use owo_colors::Style;
use serde::Serialize;

use super::preview;
use crate::commands::script::{self, Graded};
use crate::commands::{CommandError, Ui, work};
use crate::core::approval::Class;
use crate::core::config::{Project, Setup};
use crate::core::home::Home;
use crate::core::log::Copied;
use crate::core::model::{
    ActionId, ActorId, Authority, Effect, Finding, Grade, ProjectId, RequestId, SessionId, Time, ToolName,
};
use crate::core::session::Pending;
use crate::core::shell;
use crate::core::util::json::Json;
use crate::core::util::text;
use crate::report::why;
use crate::work::evidence::Evidence;

#[derive(Serialize)]
pub struct RequestView {
    request_id: RequestId,
    action_id: ActionId,
    project: ProjectId,
    session: SessionId,
    /// What the machine that holds it calls itself, if that is another.
    #[serde(skip_serializing_if = "Option::is_none")]
    machine: Option<ActorId>,
    /// Who it says works there.
    #[serde(skip_serializing_if = "Option::is_none")]
    person: Option<ActorId>,
    tool: ToolName,
    arguments: Json,
    /// For an effect, the action whose command had it, and that command.
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<ActionId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    caused_by: Option<String>,
    /// What a shell call would run.
    commands: Vec<Graded>,
    /// Where its pushes go.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pushes: Vec<String>,
    /// Whether secrets in the arguments are masked. A grant covers the real ones.
    masked: bool,
    cwd: Option<String>,
    grade: Grade,
    /// One sentence on what would happen.
    summary: String,
    /// How not to be asked again.
    remedy: String,
    /// What `--always` would sign.
    classes: Vec<Class>,
    reason: String,
    findings: Vec<Finding>,
    required_authority: Vec<Authority>,
    requested_at: Time,
    /// When the caller stops waiting.
    deadline: Option<Time>,
    /// Whether its agent has gone on without it.
    pub is_stale: bool,
    /// Those who have granted it, where it needs more than one.
    granted_by: Vec<ActorId>,
    /// What a task has to show for itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    task: Option<Evidence>,
    #[serde(skip)]
    folder: PathBuf,
}

impl RequestView {
    pub fn of(pending: &Pending) -> Result<Self, CommandError> {
        let request = &pending.request;
        let (arguments, copied) = (pending.arguments()?, Copied::of(&pending.place, &Home::from_env()?)?);
        let or_unknown = |name: &Option<ActorId>| name.clone().unwrap_or_else(|| ActorId::lossy("unknown"));
        Ok(Self {
            request_id: request.request.clone(),
            action_id: request.action.clone(),
            project: pending.place.project.clone(),
            session: pending.place.session.clone(),
            machine: copied.as_ref().map(|copied| or_unknown(&copied.machine)),
            person: copied.as_ref().map(|copied| or_unknown(&copied.person)),
            tool: request.call.tool.clone(),
            commands: commands(&request.call.tool, &arguments, request.folder.as_ref())?,
            arguments,
            cause: request.cause.clone(),
            caused_by: request.cause.as_ref().and_then(|cause| why::command_of(&pending.place, cause)),
            pushes: request.pushes.clone(),
            masked: request.masked,
            cwd: request.call.cwd.clone(),
            grade: request.grade.clone(),
            summary: request.outlook.summary.clone(),
            remedy: request.remedy(),
            classes: request.classes().to_vec(),
            is_stale: pending.is_stale(Time::now()),
            reason: Finding::reasons(&request.holds, Effect::Hold),
            findings: request.holds.clone(),
            required_authority: request.bars(),
            requested_at: pending.made,
            deadline: pending.deadline,
            granted_by: pending.granted_by().cloned().collect(),
            task: Evidence::behind(pending)?,
            folder: request.folder.clone().into(),
        })
    }

    /// One line, to pick it by.
    pub fn headline(&self) -> String {
        let id = text::clip(self.request_id.as_str(), 6);
        let person = self.person.as_ref().map(|person| format!(" {person}")).unwrap_or_default();
        let line = format!("{id}{person} {} {} {}", self.project, self.tool, self.arguments.node().compact());
        text::clip(&text::one_line(&line), 76).into_owned()
    }

    pub fn render(&self, ui: &mut Ui) -> io::Result<()> {
        self.render_call(ui)?;
        self.task.iter().try_for_each(|task| work::render::evidence(ui, task))
    }

    /// Without a task's evidence, which can be long.
    pub fn render_call(&self, ui: &mut Ui) -> io::Result<()> {
        let Grade { level, reversibility, blast_radius, .. } = &self.grade;
        let id = ui.paint(&self.request_id, Style::new().yellow().bold());
        let tool = ui.paint(text::one_line(self.tool.as_str()), Style::new().bold());
        ui.line(format_args!("{id}  {tool}  ({level}, {reversibility}, {blast_radius})"))?;
        if !self.summary.is_empty() {
            ui.line(format_args!("  {}", ui.paint(text::one_line(&self.summary), Style::new().bold())))?;
        }
        ui.fields(Finding::news(&self.findings).map(|finding| ("held", finding.reason.clone())))?;
        let traces = self.findings.iter().flat_map(|finding| &finding.traces);
        ui.fields(traces.map(|trace| ("source", trace.to_string())))?;
        ui.fields(self.task.iter().map(|task| ("goal", task.goal.clone())))?;
        let in_words = super::push::fields(&self.tool, &self.arguments);
        ui.fields(in_words.unwrap_or_else(|| vec![("arguments", self.arguments.node().pretty())]))?;
        script::render(ui, &self.commands)?;
        ui.fields(self.caused_by.iter().map(|command| ("caused by", text::clip(command, 400).into_owned())))?;
        ui.fields(self.pushes.iter().map(|push| ("pushes", push.clone())))?;
        ui.fields(
            self.masked
                .then(|| ("masked", "secrets are shown masked; a grant covers the real ones".to_owned())),
        )?;
        ui.fields(self.cwd.clone().map(|cwd| ("in", cwd)))?;
        ui.fields(self.required_authority.iter().map(|bar| ("needs", bar.to_string())))?;
        ui.fields(self.granted_by.iter().map(|approver| ("granted by", approver.to_string())))?;
        ui.fields([("session", format!("{} / {}", self.project, self.session)), ("asked", self.timing())])?;
        ui.fields((!self.remedy.is_empty()).then(|| ("next time", self.remedy.clone())))?;
        ui.fields(self.person.iter().map(|person| ("person", person.to_string())))?;
        if let Some(machine) = &self.machine {
            // The files that it would change are not these.
            return ui.fields([("machine", machine.to_string())]);
        }
        let changes = preview::changes(self.tool.as_str(), self.arguments.node(), &self.folder);
        changes.iter().try_for_each(|change| ui.diff(&change.file, &change.old, &change.new))
    }

    fn timing(&self) -> String {
        let now = Time::now();
        let ago = text::duration(now.since(self.requested_at));
        match self.deadline.filter(|deadline| now < *deadline) {
            Some(deadline) => {
                format!("{ago} ago; the agent waits {} more", text::duration(deadline.since(now)))
            }
            None if self.task.is_some() => {
                format!("{ago} ago; `lodestar work show {}` has the evidence", self.session)
            }
            None => format!("{ago} ago; the agent is no longer waiting, and a grant serves its retry"),
        }
    }
}

/// Parsed afresh, with the programs that the config in force in `folder` adds.
fn commands(tool: &ToolName, arguments: &Json, folder: &Path) -> Result<Vec<Graded>, CommandError> {
    if tool.as_str() != ToolName::SHELL {
        return Ok(Vec::new());
    }
    let home = Home::from_env()?;
    let project = Project::around(folder, &home);
    let places = project.places(&home);
    let programs = Setup::found(home, project).map(|setup| setup.config.programs).unwrap_or_default();
    Ok(Graded::all(&shell::analyse_call(arguments.node(), folder, &places, &programs)))
}
