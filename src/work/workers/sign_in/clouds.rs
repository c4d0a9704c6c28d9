//! The sign-ins that a cloud's own tools keep.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{SignIn, assignments};
use crate::core::util::files;
use crate::work::WorkError;

pub const GOOGLES_LOGIN: &str = ".config/gcloud/application_default_credentials.json";

impl SignIn {
    pub(super) fn googles_login(&self) -> PathBuf {
        let named = |name: &str| self.variables.get(name).map(PathBuf::from);
        let moved = named("CLOUDSDK_CONFIG")
            .zip(Path::new(GOOGLES_LOGIN).file_name())
            .map(|(to, name)| to.join(name));
        named("GOOGLE_APPLICATION_CREDENTIALS")
            .or(moved)
            .unwrap_or_else(|| self.places.user_home.join(GOOGLES_LOGIN))
    }

    pub(super) fn aws_file(&self, name: &str) -> PathBuf {
        let variable = if name == "config" { "AWS_CONFIG_FILE" } else { "AWS_SHARED_CREDENTIALS_FILE" };
        self.variables
            .get(variable)
            .map_or_else(|| self.places.user_home.join(".aws").join(name), PathBuf::from)
    }

    /// Only the chosen profile's keys are given. One that has none of its own, as with single sign-on or a
    /// role, gets them from AWS's command.
    pub(super) fn add_aws_profile(&mut self) -> Result<(), WorkError> {
        let profile = self.variables.get("AWS_PROFILE").map_or("default", String::as_str).to_owned();
        for file in ["credentials", "config"] {
            let text = format!("\n{}", files::ordinary_text(&self.aws_file(file)).unwrap_or_default());
            let sections = text.split("\n[").filter_map(|section| section.split_once(']'));
            let own = sections.filter(|(name, _)| name.trim().trim_start_matches("profile ") == profile);
            for (name, value) in own.flat_map(|(_, lines)| assignments(lines)) {
                let name = if name == "region" { "AWS_REGION".to_owned() } else { name.to_uppercase() };
                self.variables.entry(name).or_insert(value);
            }
        }
        if !self.has_key() {
            let mut aws = Command::new("aws");
            aws.args(["configure", "export-credentials", "--format", "env-no-export", "--profile", &profile]);
            let printed = self.output_of(&mut aws, "`aws configure export-credentials`")?;
            self.variables.extend(assignments(&printed));
        }
        Ok(())
    }
}
