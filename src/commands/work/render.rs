//! A task as a person reads it.

use std::io;
use std::time::Duration;

use owo_colors::Style;

use crate::commands::Ui;
use crate::core::log::task::{Budget, Role, Spec, Target};
use crate::core::util::text::{self, count, duration};
use crate::work::evidence::Evidence;
use crate::work::summary::{State, Summary};

fn joined<T: ToString>(items: &[T]) -> String {
    items.iter().map(T::to_string).collect::<Vec<_>>().join(", ")
}

fn target(Target { branch, url, .. }: &Target) -> String {
    url.as_ref().map_or_else(|| branch.clone(), |url| format!("{branch}, published to {url}"))
}

fn budget(budget: &Budget) -> String {
    let cost = budget.cost_usd.map(|cost| format!(", ${cost}")).unwrap_or_default();
    let time = duration(Duration::from_secs(budget.seconds));
    format!("{}, retries {}, {time}{cost}", count(budget.calls, "call"), budget.retries)
}

pub fn plan(ui: &mut Ui, spec: &Spec) -> io::Result<()> {
    ui.line("Dry run: nothing was started or recorded.")?;
    ui.fields([
        ("goal", spec.goal.clone()),
        ("repository", spec.repository.display().to_string()),
        ("base", spec.base.to_string()),
        ("target", target(&spec.target)),
        ("scope", spec.scope_text()),
        ("builder", spec.builder.to_string()),
        ("reviewer", spec.reviewer.to_string()),
    ])?;
    if let Some(set_up) = &spec.set_up {
        let origin = if set_up.proposed { " (proposed)" } else { "" };
        ui.fields(set_up.commands.iter().map(|command| ("setup", format!("{command}{origin}"))))?;
        ui.fields([("registries", set_up.hosts.join(", "))])?;
    }
    ui.fields(spec.verify.iter().map(|check| ("verify", check.to_string())))?;
    ui.fields([("actions", joined(&spec.actions)), ("budget", budget(&spec.budget))])
}

pub fn summary(ui: &mut Ui, summary: &Summary) -> io::Result<()> {
    let style = match summary.state {
        State::Approved | State::Published | State::Done => Style::new().green(),
        State::Denied | State::Blocked | State::Failed | State::Cancelled => Style::new().red(),
        State::HumanGate | State::Interrupted | State::Lapsed => Style::new().yellow(),
        State::Building | State::Verifying | State::Reviewing => Style::new().cyan(),
    };
    ui.line(format_args!(
        "{}  {}",
        ui.paint(&summary.task_id, Style::new().bold()),
        ui.paint(summary.state, style)
    ))?;
    ui.fields(summary.reason.clone().map(|reason| ("why", reason)))?;
    let used = summary.used;
    let cost = used.cost_usd.map(|cost| format!(", ${cost:.2}")).unwrap_or_default();
    let spent =
        format!("{}, {}{cost}", count(used.calls, "call"), duration(Duration::from_millis(used.duration_ms)));
    ui.fields([
        ("goal", summary.goal.clone()),
        ("repository", summary.repository.display().to_string()),
        ("target", target(&summary.target)),
        ("scope", joined(&summary.scope)),
        ("base", summary.base.to_string()),
    ])?;
    ui.fields(summary.commit.iter().map(|commit| ("commit", commit.to_string())))?;
    ui.fields(summary.tree.iter().map(|tree| ("tree", tree.to_string())))?;
    let stored = summary.candidate_repository.iter().filter_map(|path| shlex::try_quote(path.to_str()?).ok());
    ui.fields(stored.map(|path| ("fetch", format!("git fetch {path}"))))?;
    ui.fields([
        ("actions", joined(&summary.actions)),
        ("used", format!("{spent} (budget: {})", budget(&summary.budget))),
    ])?;
    let until = summary.approval_expires.iter();
    ui.fields(
        until.map(|until| ("approved", format!("by {}, until {until}", joined(&summary.approved_by)))),
    )?;
    let receipts = summary.receipts.iter();
    ui.fields(receipts.map(|one| {
        ("receipt", format!("{} for {}{}", one.id, one.action, if one.spent { ", spent" } else { "" }))
    }))?;
    ui.fields(summary.published.iter().map(|publication| ("published", publication.to_string())))?;
    ui.fields(summary.next_step.clone().map(|step| ("next", step)))
}

/// Everything that a worker wrote is set off by a margin, so none of it can pass for a heading.
pub fn evidence(ui: &mut Ui, evidence: &Evidence) -> io::Result<()> {
    if let Some(diff) = &evidence.diff {
        heading(ui, &format!("Diff: {}", count(evidence.files.len(), "file")))?;
        ui.fields(
            evidence.files.iter().map(|file| (file.kind.word(), text::one_line(&file.path).into_owned())),
        )?;
        ui.line("")?;
        ui.patch(diff)?;
    }
    for run in evidence
        .set_up
        .iter()
        .chain(&evidence.runs)
        .filter(|run| run.role != Role::Reviewer || evidence.review.is_none())
    {
        let title = match run.role {
            Role::SetUp => "Set-up",
            Role::Builder => "Builder",
            Role::Verifier => "Verification",
            Role::Reviewer => "Reviewer",
        };
        let ending = if run.passed && run.role == Role::Verifier {
            run.ending.replace("finished", "passed")
        } else {
            run.ending.clone()
        };
        heading(ui, &format!("{title}: {} {ending}", text::clip(&run.command, 100)))?;
        if run.passed && run.role == Role::SetUp {
            continue;
        }
        run.output.lines().try_for_each(|line| ui.line(format_args!("  │ {}", text::lines(line))))?;
    }
    if let Some(review) = &evidence.review {
        let by = evidence.runs.last().map_or("", |run| &run.command);
        heading(ui, &format!("Review: {} from {}", review.decision, text::clip(by, 100)))?;
        ui.fields([("reason", review.reason.clone())])?;
        ui.fields(review.residual_risks.iter().map(|risk| ("risk", risk.clone())))?;
    }
    heading(ui, &format!("Stopped calls: {}", evidence.stopped_calls.len()))?;
    for call in &evidence.stopped_calls {
        let arguments = call.arguments.node().compact();
        ui.fields([(
            call.verdict.word(),
            format!("{} {}\n{}", call.tool, text::clip(&arguments, 200), call.reason),
        )])?;
    }
    if !evidence.cautions.is_empty() {
        heading(ui, "Take care")?;
    }
    ui.fields(evidence.cautions.iter().map(|caution| ("note", caution.clone())))
}

fn heading(ui: &mut Ui, words: &str) -> io::Result<()> {
    ui.line(format_args!("\n{}", ui.paint(text::one_line(words), Style::new().bold())))
}
