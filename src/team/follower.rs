//! Copies that are kept up to date in the background, for the commands that stay open.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use super::copies::{Want, full_name};
use super::feed::HOLDS;
use super::{Team, TeamError, lock};
use crate::core::log::{self, Place};
use crate::core::model::ProjectId;

/// How often it looks without being notified. Only a change to a hold notifies.
const PERIOD: Duration = Duration::from_secs(1);

/// Its thread ends soon after it is dropped.
pub struct Follower(Arc<Mutex<Seen>>);

#[derive(Default)]
struct Seen {
    roots: Vec<PathBuf>,
    trouble: Option<String>,
    is_told: bool,
}

impl Follower {
    /// Follows the logs that have an open request, the `latest` others, and one that was asked for.
    pub fn start(team: Arc<Team>, project: Option<ProjectId>, latest: u32, chosen: Option<Place>) -> Self {
        let roots = chosen.iter().map(|place| place.root.clone()).collect();
        let seen = Arc::new(Mutex::new(Seen { roots, ..Seen::default() }));
        let shared = Arc::downgrade(&seen);
        std::thread::spawn(move || {
            let name = chosen.and_then(|place| Some(full_name(&place, &log::genesis(&place)?.to_string())));
            let chosen = name.as_deref().map(Want::Session);
            let wants: Vec<_> = [Want::Held]
                .into_iter()
                .chain(chosen)
                .chain((latest > 0).then_some(Want::Latest(latest)))
                .collect();
            while shared.strong_count() > 0 {
                if let Err(error) = follow(&team, project.as_ref(), &wants, &shared) {
                    shared.upgrade().inspect(|seen| lock(seen).trouble = Some(error.to_string()));
                    std::thread::sleep(PERIOD);
                }
            }
        });
        Self(seen)
    }

    /// The log roots of the copies.
    pub fn roots(&self) -> Vec<PathBuf> {
        lock(&self.0).roots.clone()
    }

    /// Why the copies are out of date.
    pub fn trouble(&self) -> Option<String> {
        lock(&self.0).trouble.clone()
    }

    /// Why the copies are out of date, once an outage.
    pub fn take_trouble(&self) -> Option<String> {
        let mut seen = lock(&self.0);
        let news = seen.trouble.clone().filter(|_| !seen.is_told);
        seen.is_told = seen.trouble.is_some();
        news
    }
}

fn follow(
    team: &Team,
    project: Option<&ProjectId>,
    wants: &[Want],
    seen: &Weak<Mutex<Seen>>,
) -> Result<(), TeamError> {
    let database = team.database()?;
    database.run(&format!("listen {HOLDS}"))?;
    while database.is_open() {
        let places = wants.iter().map(|want| team.fetch(*want, project)).collect::<Result<Vec<_>, _>>()?;
        let mut roots: Vec<_> = places.into_iter().flatten().map(|place| place.root).collect();
        roots.sort();
        roots.dedup();
        let Some(seen) = seen.upgrade() else { break };
        let mut kept = lock(&seen);
        (kept.roots, kept.trouble) = (roots, None);
        drop(kept);
        database.is_notified_within(PERIOD);
    }
    Ok(())
}
