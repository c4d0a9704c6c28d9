//! OpenTelemetry's standard environment variables.

use std::cell::RefCell;
use std::collections::HashMap;

use percent_encoding::percent_decode_str;

use super::ExportError;

/// The `OTEL_*` variables that are set. An empty one is not.
#[derive(Default)]
pub struct Variables {
    set: HashMap<String, String>,
    warnings: RefCell<Vec<String>>,
}

#[derive(Clone, Copy)]
pub(super) struct Variable<'a> {
    pub name: &'a str,
    pub value: &'a str,
}

impl Variables {
    pub fn from_env() -> Self {
        let as_text = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
            Some((name.into_string().ok()?, value.into_string().ok()?))
        };
        std::env::vars_os().filter_map(as_text).collect()
    }

    pub(super) fn get(&self, name: &str) -> Option<Variable<'_>> {
        self.set.get_key_value(name).map(|(name, value)| Variable { name, value: value.trim() })
    }

    /// An exporter's setting: the one for traces, or else the one for every signal.
    pub(super) fn exporter(&self, setting: &str) -> Option<Variable<'_>> {
        self.get(&format!("OTEL_EXPORTER_OTLP_TRACES_{setting}"))
            .or_else(|| self.get(&format!("OTEL_EXPORTER_OTLP_{setting}")))
    }

    /// A setting whose default is safe. By the specification, a bad value is as none, with a warning.
    pub(super) fn or_unset<'a, T>(
        &self,
        variable: Option<Variable<'a>>,
        read: impl FnOnce(Variable<'a>) -> Result<T, ExportError>,
    ) -> Option<T> {
        read(variable?)
            .map_err(|error| self.warnings.borrow_mut().push(format!("{error}; it is ignored")))
            .ok()
    }

    /// One for each bad value that has been ignored since this was last asked.
    pub fn take_warnings(&self) -> Vec<String> {
        self.warnings.take()
    }

    /// The variable that turns tracing off, if one does.
    pub fn disabled_by(&self) -> Option<&str> {
        let disabled = self.get("OTEL_SDK_DISABLED");
        let is_disabled = self.or_unset(disabled, |it| {
            it.value.to_lowercase().parse().map_err(|_| it.mistake("it must be `true` or `false`"))
        });
        let is_none = |found: &Variable| found.value.eq_ignore_ascii_case("none");
        let found = disabled.filter(|_| is_disabled == Some(true));
        found.or_else(|| self.get("OTEL_TRACES_EXPORTER").filter(is_none)).map(|found| found.name)
    }
}

impl FromIterator<(String, String)> for Variables {
    fn from_iter<I: IntoIterator<Item = (String, String)>>(all: I) -> Self {
        let is_set = |(name, value): &(String, String)| name.starts_with("OTEL_") && !value.trim().is_empty();
        Self { set: all.into_iter().filter(is_set).collect(), ..Self::default() }
    }
}

impl Variable<'_> {
    /// The value is never quoted: it may be a credential.
    pub fn mistake(self, why: impl ToString) -> ExportError {
        ExportError::invalid(self.name, why)
    }

    pub fn number<T: std::str::FromStr>(self) -> Result<T, ExportError> {
        self.value.parse().map_err(|_| self.mistake("it must be a whole number within its range"))
    }

    /// `key=value,key=value`, percent-encoded.
    pub fn pairs(self) -> Result<Vec<(String, String)>, ExportError> {
        let decoded = |text: &str| Some(percent_decode_str(text.trim()).decode_utf8().ok()?.into_owned());
        let pair = |item: &str| {
            let (key, value) = item.split_once('=')?;
            Some((decoded(key).filter(|key| !key.is_empty())?, decoded(value)?))
        };
        let pairs = self.value.split(',').filter(|item| !item.trim().is_empty()).map(pair);
        pairs.collect::<Option<_>>().ok_or_else(|| self.mistake("write it as `key=value,key=value`"))
    }
}

#[cfg(test)]
mod tests {
    use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
    use proptest::prelude::*;

    use super::*;
    use crate::core::testing::seeded;

    proptest! {
        #![proptest_config(seeded(128))]

        #[test]
        fn encoded_pairs_are_read_back(pairs in prop::collection::vec((".{1,8}", ".{0,8}"), 0..4)) {
            let encode = |text| utf8_percent_encode(text, NON_ALPHANUMERIC);
            let items: Vec<_> = pairs.iter().map(|(key, value)| format!(" {} = {}", encode(key), encode(value))).collect();
            prop_assert_eq!(&Variable { name: "X", value: &items.join(",") }.pairs().unwrap(), &pairs);
        }
    }
}
