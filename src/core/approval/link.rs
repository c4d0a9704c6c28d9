//! Links to a request, on a dashboard that is running.
//!
//! A link goes where notifications go, so it does not carry the dashboard's token. Its key shows one
//! request, and answering that still takes a passkey.

use std::path::{Path, PathBuf};

use hmac::{Hmac, KeyInit as _, Mac as _};
use serde::{Deserialize, Serialize};
use sha2::Sha256;

use super::signing::Origin;
use crate::core::home::Home;
use crate::core::home::live::LiveFile;
use crate::core::model::{ProjectId, RequestId};
use crate::core::util::files::{self, FileError};

/// What a running dashboard tells the user's other processes of itself.
#[derive(Clone, Serialize, Deserialize)]
pub struct OpenDashboard {
    pub local: Origin,
    pub public: Option<Origin>,
    /// The only project that it shows, and the only log root.
    pub project: Option<ProjectId>,
    pub root: Option<PathBuf>,
    secret: [u8; 32],
}

impl OpenDashboard {
    pub fn new(local: Origin, public: Option<Origin>) -> Self {
        Self { local, public, project: None, root: None, secret: rand::random() }
    }

    pub fn publish(&self, home: &Home) -> Result<LiveFile, FileError> {
        LiveFile::write(home.dashboards().join(self.local.local_port().unwrap_or_default().to_string()), self)
    }

    pub fn running(home: &Home) -> Vec<Self> {
        files::list(&home.dashboards()).iter().flatten().filter_map(|path| LiveFile::read(path)).collect()
    }

    /// A link to a request that is logged under `root`, if a dashboard shows it. One that a phone can open is preferred.
    pub fn link(home: &Home, root: &Path, project: &ProjectId, request: &RequestId) -> Option<String> {
        let shows = |open: &Self| {
            open.project.as_ref().is_none_or(|only| only == project)
                && open.root.as_ref().is_none_or(|only| only == root)
        };
        let best = Self::running(home).into_iter().filter(shows).min_by_key(|it| it.public.is_none())?;
        Some(format!("{}/#request={request}&key={}", best.origin(), best.key(request.as_str())?))
    }

    /// Where people open it.
    pub fn origin(&self) -> &Origin {
        self.public.as_ref().unwrap_or(&self.local)
    }

    /// What opens one request in place of the token.
    pub fn key(&self, request: &str) -> Option<String> {
        let code = Hmac::<Sha256>::new_from_slice(&self.secret).ok()?.chain_update(request).finalize();
        Some(hex::encode(code.into_bytes().get(..16)?))
    }
}
