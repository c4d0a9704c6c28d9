//! Arguments that take one of a few words. Help and completion list them, and any letter case will do.

use std::ffi::OsStr;

use clap::builder::{PossibleValue, PossibleValuesParser, TypedValueParser};
use clap::{Arg, Command};

use crate::core::model::Sensitivity;

/// Each is typed as the config and the log have it.
#[derive(Clone)]
pub struct OneOf<T>(Vec<(&'static str, T)>);

impl<T: Copy> OneOf<T> {
    pub fn new(values: impl IntoIterator<Item = T>, word: fn(T) -> &'static str) -> Self {
        Self(values.into_iter().map(|value| (word(value), value)).collect())
    }
}

impl<T: Copy + Send + Sync + 'static> TypedValueParser for OneOf<T> {
    type Value = T;

    fn parse_ref(&self, command: &Command, arg: Option<&Arg>, typed: &OsStr) -> Result<T, clap::Error> {
        let plain = typed.to_string_lossy().trim().to_lowercase().replace('-', "_");
        let refusal = || {
            let listed = PossibleValuesParser::new(self.0.iter().map(|(word, _)| *word));
            listed
                .parse_ref(command, arg, typed)
                .err()
                .unwrap_or_else(|| clap::Error::new(clap::error::ErrorKind::InvalidValue))
        };
        self.0
            .iter()
            .find(|(word, _)| word.replace('-', "_") == plain)
            .map(|(_, value)| *value)
            .ok_or_else(refusal)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(self.0.iter().map(|(word, _)| PossibleValue::new(*word))))
    }
}

pub fn sensitivity() -> OneOf<Sensitivity> {
    use Sensitivity::{Confidential, Internal, Public, Secret};
    OneOf::new([Public, Internal, Confidential, Secret], Sensitivity::word)
}
