//! The kinds of thing that a command can do, and the grade of each.

use crate::core::model::{BlastRadius, Grade, Level, Permission, Reversibility, SandboxProfile};
use crate::core::util::words;

words!(
    /// `read`, `fetch` and `local` run; `forbidden` and `governance` are denied; the rest are held.
    Risk {
        Read = "read",
        Fetch = "fetch",
        Local = "local",
        Push = "push",
        Publish = "publish",
        Deploy = "deploy",
        ForgeWrite = "forge-write",
        CloudWrite = "cloud-write",
        RemoteDelete = "remote-delete",
        RemoteCommand = "remote-command",
        Upload = "upload",
        Message = "message",
        Expose = "expose",
        HistoryRewrite = "history-rewrite",
        DiscardWork = "discard-work",
        DeleteOutside = "delete-outside",
        WriteOutside = "write-outside",
        DeleteData = "delete-data",
        DropDatabase = "drop-database",
        DownloadToShell = "download-to-shell",
        PrintCredentials = "print-credentials",
        System = "system",
        Schedule = "schedule",
        Disk = "disk",
        Risky = "risky",
        Governance = "governance",
        Forbidden = "forbidden",
    }
);

impl Risk {
    pub fn level(self) -> Level {
        match self {
            Self::Read => Level::L0,
            Self::Fetch => Level::L1,
            Self::Local => Level::L3,
            Self::Governance | Self::Forbidden => Level::L5,
            _ => Level::L4,
        }
    }

    /// Whether it is the loss of a project's own work or history.
    pub fn is_local_loss(self) -> bool {
        matches!(self, Self::HistoryRewrite | Self::DiscardWork)
    }

    pub fn is_destructive(self) -> bool {
        matches!(
            self,
            Self::RemoteDelete
                | Self::HistoryRewrite
                | Self::DiscardWork
                | Self::DeleteOutside
                | Self::WriteOutside
                | Self::DeleteData
                | Self::DropDatabase
                | Self::Disk
        )
    }

    pub fn grade(self) -> Grade {
        use {BlastRadius as B, Permission as P, SandboxProfile as S};
        let (blast_radius, permissions, sandbox) = match self {
            Self::Read => (B::Itself, vec![P::FsRead], S::Read),
            Self::Fetch => (B::Itself, vec![P::NetworkEgress], S::ControlledNetwork),
            Self::Local | Self::HistoryRewrite | Self::DiscardWork => {
                (B::Project, vec![P::FsWrite, P::ShellExec], S::ControlledShell)
            }
            Self::DeleteOutside
            | Self::WriteOutside
            | Self::DeleteData
            | Self::PrintCredentials
            | Self::System
            | Self::Schedule
            | Self::Disk
            | Self::Governance => (B::External, vec![P::FsWrite, P::ShellExec], S::ControlledShell),
            _ => (B::External, vec![P::ShellExec, P::NetworkEgress], S::ControlledNetwork),
        };
        let usual = Grade::usual(self.level());
        let reversibility = match self {
            Self::Schedule | Self::System => Reversibility::Compensable,
            _ => usual.reversibility,
        };
        Grade {
            blast_radius,
            permissions,
            sandbox,
            reversibility,
            destructive: self.is_destructive(),
            ..usual
        }
    }

    /// Completes a sentence whose subject is the command.
    pub fn description(self) -> &'static str {
        match self {
            Self::Read => "only reads",
            Self::Fetch => "fetches from the network",
            Self::Local => "is local work",
            Self::Push => "pushes to a remote repository",
            Self::Publish => "publishes or changes a package, image or release",
            Self::Deploy => "deploys to, or changes, a running system",
            Self::ForgeWrite => "changes something on a code forge, where others see it",
            Self::CloudWrite => "changes something in a cloud account or a remote service",
            Self::RemoteDelete => "deletes or overwrites something on a remote system",
            Self::RemoteCommand => "does more than read on another machine",
            Self::Upload => "sends data to another machine",
            Self::Message => "sends a message",
            Self::Expose => "opens this machine to others",
            Self::HistoryRewrite => "rewrites or drops version history",
            Self::DiscardWork => "discards work that may not be committed",
            Self::DeleteOutside => "deletes what is, or may be, outside the project and temporary folders",
            Self::WriteOutside => "overwrites or alters files outside the project and temporary folders",
            Self::DeleteData => "deletes stored data, such as volumes, keys or backups",
            Self::DropDatabase => "drops or wipes data in a database",
            Self::DownloadToShell => "runs code straight from a download",
            Self::PrintCredentials => "prints or exports a credential",
            Self::System => "changes this machine's services, accounts or settings",
            Self::Schedule => "changes what runs later, unattended",
            Self::Disk => "formats or overwrites a disk",
            Self::Risky => "is listed as needing approval",
            Self::Governance => "changes Lodestar's own state, which only the user may do",
            Self::Forbidden => "is listed as forbidden",
        }
    }
}
