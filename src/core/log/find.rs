//! Finding sessions, so that nobody has to type a log root or a whole id.

use std::path::{Path, PathBuf};

use super::head::Head;
use super::place::EXTENSION;
use super::{LogError, Place, Tombstone};
use crate::core::home::Home;
use crate::core::model::{ProjectId, SessionId};
use crate::core::util::files;

/// Some log roots, perhaps narrowed to one project.
#[derive(Clone, Debug)]
pub struct Logs {
    /// Absolute, and free of links.
    pub roots: Vec<PathBuf>,
    pub project: Option<ProjectId>,
}

impl Logs {
    /// The logs of the project that `place` belongs to.
    pub fn of(place: &Place) -> Self {
        Self { roots: vec![place.root.clone()], project: Some(place.project.clone()) }
    }

    /// Every session, the one last written to at the end.
    pub fn sessions(&self) -> Result<Vec<Place>, LogError> {
        let mut places = Vec::new();
        for folder in self.project_folders()? {
            places.extend(Self::sessions_in(&folder)?);
        }
        places.sort_by_cached_key(Place::rank);
        Ok(places)
    }

    /// The sessions in one of [`Logs::project_folders`].
    pub fn sessions_in(folder: &Path) -> Result<Vec<Place>, LogError> {
        let project = folder.file_name().and_then(|name| name.to_str()?.parse::<ProjectId>().ok());
        let place = |log: PathBuf| {
            let name = log.file_name()?.to_str()?.strip_suffix(EXTENSION)?.strip_suffix('.')?;
            Some(Place {
                root: folder.parent()?.to_owned(),
                project: project.clone()?,
                session: name.parse().ok()?,
            })
        };
        Ok(files::list(folder)?.into_iter().filter_map(place).collect())
    }

    /// The folder of each project's logs.
    pub fn project_folders(&self) -> Result<Vec<PathBuf>, LogError> {
        let projects: Result<Vec<_>, _> = self.roots.iter().map(|root| self.projects_in(root)).collect();
        Ok(projects?.into_iter().flatten().map(|(_, folder)| folder).collect())
    }

    /// Sessions that were sealed in these roots, and whose logs are gone.
    pub fn missing(&self, home: &Home) -> Result<Vec<Place>, LogError> {
        let mut places = Vec::new();
        for (project, folder) in self.projects_in(&home.all_heads())? {
            for heads in files::list(&folder)? {
                let mut gone = Vec::new();
                for path in files::list(&heads)? {
                    let Some(Head { root, session, .. }) = Head::read(&path)? else { continue };
                    let place = Place { root, project: project.clone(), session };
                    if self.roots.contains(&place.root) && !place.records().exists() && !gone.contains(&place)
                    {
                        gone.push(place);
                    }
                }
                places.extend(gone);
            }
        }
        Ok(places)
    }

    /// As [`Logs::sessions`], with the missing ones, each where its last seal puts it.
    pub fn sessions_or_missing(&self, home: &Home) -> Result<Vec<Place>, LogError> {
        let mut places = self.sessions()?;
        let modified = |path: &Path| path.metadata().and_then(|meta| meta.modified()).ok();
        for gone in self.missing(home)? {
            let sealed = Head::paths(home, &gone)?.iter().filter_map(|head| modified(head)).max();
            let at = places
                .iter()
                .rposition(|place| modified(&place.records()).is_some_and(|it| Some(it) <= sealed));
            places.insert(at.map_or(0, |earlier| earlier + 1), gone);
        }
        Ok(places)
    }

    /// The session that `typed` is the id or a unique prefix of, or else the latest.
    pub fn session(&self, typed: Option<&str>) -> Result<Place, LogError> {
        match self.choose(self.sessions()?, typed) {
            Err(error @ LogError::NotFound { .. }) => Err(self.pruned(typed).unwrap_or(error)),
            found => found,
        }
    }

    /// The error for a session that `typed` named before it was pruned.
    fn pruned(&self, typed: Option<&str>) -> Option<LogError> {
        let mut places = Vec::new();
        for root in &self.roots {
            for (project, folder) in self.projects_in(root).ok()? {
                let place = |session| Place { root: root.clone(), project: project.clone(), session };
                places.extend(Tombstone::sessions_in(&folder).ok()?.into_iter().map(place));
            }
        }
        let place = self.choose(places, typed).ok()?;
        Some(LogError::Pruned { at: Tombstone::of(&place).ok()??.at, session: place.session })
    }

    /// As [`Logs::session`], among `places`.
    pub fn choose(&self, mut places: Vec<Place>, typed: Option<&str>) -> Result<Place, LogError> {
        let Some(typed) = typed else {
            // Tending the memory does not displace the agent's last session.
            places.sort_by_key(|place| place.session != SessionId::of_memory());
            return places.pop().ok_or_else(|| LogError::NoSessions(self.to_string()));
        };
        // A generated id starts with a word that tells nothing apart, so it may be left out.
        let whole = format!("session-{typed}");
        let is_short = !places.iter().any(|place| place.session.as_str().starts_with(typed))
            && places.iter().any(|place| place.session.as_str().starts_with(&whole));
        by_prefix("session", if is_short { &whole } else { typed }, places, |place| place.session.as_str())
    }

    fn projects_in(&self, folder: &Path) -> Result<Vec<(ProjectId, PathBuf)>, LogError> {
        if let Some(project) = &self.project {
            return Ok(vec![(project.clone(), folder.join(project.as_str()))]);
        }
        let named = |path: PathBuf| Some((path.file_name()?.to_str()?.parse().ok()?, path));
        Ok(files::list(folder)?.into_iter().filter_map(named).collect())
    }
}

impl std::fmt::Display for Logs {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self.roots.as_slice() {
            [root] => write!(f, "{}", root.display())?,
            _ => f.write_str("any known log root")?,
        }
        self.project.as_ref().map_or(Ok(()), |project| write!(f, " for project {project}"))
    }
}

/// The one item whose id is `typed` or, failing that, starts with it.
pub fn by_prefix<T>(
    what: &'static str,
    typed: &str,
    items: impl IntoIterator<Item = T>,
    id: impl Fn(&T) -> &str,
) -> Result<T, LogError> {
    let mut found: Vec<T> =
        items.into_iter().filter(|item| !typed.is_empty() && id(item).starts_with(typed)).collect();
    if found.iter().any(|item| id(item) == typed) {
        found.retain(|item| id(item) == typed);
    }
    if found.len() > 1 {
        let matches = found.iter().take(5).map(|item| id(item).to_owned()).collect();
        return Err(LogError::Ambiguous { what, typed: typed.to_owned(), matches });
    }
    found.pop().ok_or_else(|| LogError::NotFound { what, typed: typed.to_owned() })
}
