//! Many sessions summed up. Each is read, and verified, as its own report would be.

use serde::Serialize;

use super::{Confinement, Detail, Entry, Excerpt, Hits, Report, Totals};
use crate::core::home::Home;
use crate::core::log::{LogError, Logs, Place};
use crate::core::model::{ProjectId, Sensitivity, SessionId, Time};

#[derive(Debug, Serialize)]
pub struct Period {
    pub since: Time,
    /// Whether every session is.
    pub sound: bool,
    pub totals: Totals,
    pub confinement: Confinement,
    /// The one last written to at the end.
    pub sessions: Vec<SessionRow>,
    /// Calls that were held or denied.
    pub stopped: Excerpt<Stopped>,
    pub hits: Hits,
    /// The ceiling, if any session's content was withheld.
    pub withheld_above: Option<Sensitivity>,
}

#[derive(Debug, Serialize)]
pub struct SessionRow {
    pub project: ProjectId,
    pub session: SessionId,
    pub started: Time,
    pub sound: bool,
    pub answers: super::Answers,
    /// Whether observe mode was on.
    pub observing: bool,
    /// The stage of its task, if it ran one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<&'static str>,
    #[serde(flatten)]
    pub totals: Totals,
}

#[derive(Debug, Serialize)]
pub struct Stopped {
    pub project: ProjectId,
    pub session: SessionId,
    #[serde(flatten)]
    pub call: Entry,
}

impl Period {
    /// Every session with a record since `since`, counted whole, and every one whose log has gone.
    pub fn read(
        logs: &Logs,
        home: &Home,
        since: Time,
        detail: Detail,
        ceiling: Sensitivity,
    ) -> Result<Self, LogError> {
        let mut period = Self {
            since,
            sound: true,
            totals: Totals::default(),
            confinement: Confinement::default(),
            sessions: Vec::new(),
            stopped: Excerpt::new(detail.rows),
            hits: Hits::default(),
            withheld_above: None,
        };
        let is_recent = |place: &Place| {
            let modified = place.records().metadata().and_then(|meta| meta.modified());
            let modified = modified.ok().and_then(|modified| jiff::Timestamp::try_from(modified).ok());
            modified.is_none_or(|modified| modified >= since.timestamp())
        };
        for place in logs.missing(home)?.into_iter().chain(logs.sessions()?).filter(is_recent) {
            let mut report = Report::without_diffs(&place, home, Detail { calls: 0, ..detail })?;
            // Copying a log makes its file new, but not its records.
            if report.last >= since || !report.answers.log_intact {
                report.limit_to(ceiling, &place, home);
                period.add(report);
            }
        }
        Ok(period)
    }

    fn add(&mut self, report: Report) {
        let totals = report.calls.totals;
        self.sound &= report.sound;
        self.totals.0.merge(&totals.0);
        self.confinement.merge(&report.calls.confinement);
        self.stopped.extend(&report.calls.stopped, |entry| Stopped {
            project: report.project.clone(),
            session: report.session.clone(),
            call: entry.clone(),
        });
        self.hits.merge(&report.hits);
        self.withheld_above = self.withheld_above.or(report.withheld_above.filter(|_| totals.0.total() > 0));
        let observing = report.rules.iter().any(|rules| rules.observing);
        let task = report.task.as_ref().map(|task| task.stage);
        let Report { project, session, started, sound, answers, .. } = report;
        self.sessions.push(SessionRow { project, session, started, sound, answers, observing, task, totals });
    }
}
