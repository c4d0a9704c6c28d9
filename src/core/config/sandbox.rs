//! The saved settings of the sandbox that commands run in.

use std::num::NonZeroU32;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::de::Error as _;
use serde::{Deserialize, Deserializer};

use crate::core::model::hosts::Destination;
use crate::core::util::paths::{Access, Places};
use crate::core::util::words;

/// What confined commands get beyond the usual. A path is from the project's root, or `~/`.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct SandboxConfig {
    /// Files and folders that they may read, though they would be hidden.
    #[serde(deserialize_with = "paths")]
    pub allow_read: Vec<String>,
    /// Files and folders outside the project that they may write to.
    #[serde(deserialize_with = "paths")]
    pub allow_write: Vec<String>,
    /// Variables that they get, though they look like credentials. `*` stands for any text.
    #[serde(deserialize_with = "variables")]
    pub allow_env: Vec<String>,
    /// Hosts that they may reach unasked.
    pub allow_hosts: Vec<Destination>,
    pub network: Option<Reach>,
    /// How many processes one sandbox may have at once. By default, 2048. Threads are counted apart.
    pub max_processes: Option<NonZeroU32>,
    /// How much memory one sandbox may use. By default, three quarters of the machine's.
    pub max_memory: Option<Size>,
}

impl SandboxConfig {
    /// Whether it allows anything that `other` does not.
    pub fn widens(&self, other: &Self) -> bool {
        fn has_more<T: PartialEq>(own: &[T], other: &[T]) -> bool {
            own.iter().any(|entry| !other.contains(entry))
        }
        has_more(&self.allow_read, &other.allow_read)
            || has_more(&self.allow_write, &other.allow_write)
            || has_more(&self.allow_env, &other.allow_env)
            || has_more(&self.allow_hosts, &other.allow_hosts)
            || self.network != other.network
    }

    /// Where `allow_write` leads.
    pub fn writable(&self, places: &Places) -> Vec<PathBuf> {
        self.allow_write.iter().map(|text| places.touch(text, &places.project, Access::Write).real).collect()
    }
}

/// A path that is not there is passed over, so one that only a shell would understand must be refused here.
fn paths<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let all = Vec::<String>::deserialize(from)?;
    match all.iter().find(|text| text.starts_with('$') || text.contains("/$") || text.contains('*')) {
        Some(text) => Err(D::Error::custom(format_args!(
            "`{text}` has a variable or a `*`, which is not expanded; name a file or folder, from `~/` if need be"
        ))),
        None => Ok(all),
    }
}

fn variables<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    Vec::<String>::deserialize(from)?
        .iter()
        .map(|text| variable_name(text).map_err(D::Error::custom))
        .collect()
}

/// Checks the name of a variable that is to be passed on, or a pattern of names.
pub fn variable_name(text: &str) -> Result<String, &'static str> {
    match text.is_empty() || text.contains(['=', '$', ',', ' ']) {
        true => Err(
            "give one variable's name alone, such as `API_TOKEN`; its value is taken from the environment",
        ),
        false => Ok(text.to_owned()),
    }
}

words!(
    /// How much of the network a sandbox has.
    Reach {
        /// Known hosts, this machine and those listed; any other host is held
        Brokered = "brokered",
        /// The machine's own
        Open = "open",
        /// Only the hosts that are listed
        None = "none",
    }
);

/// A number and a unit, such as `512M` or `8GiB`. Units are powers of 1024.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String", inline)]
pub struct Size(pub(super) u64);

impl Size {
    pub fn bytes(self) -> u64 {
        self.0
    }
}

impl TryFrom<String> for Size {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let lower = text.trim().to_ascii_lowercase();
        let bytes = ["k", "m", "g", "t"].into_iter().zip(1..).find_map(|(unit, power)| {
            let (number, rest) = lower.split_once(unit)?;
            let bytes = number.trim().parse::<f64>().ok()? * 1024_f64.powi(power);
            (matches!(rest, "" | "b" | "ib") && bytes.is_finite() && bytes >= 1.0).then_some(bytes as u64)
        });
        bytes.map(Self).ok_or_else(|| format!("`{text}` is not a size; write one such as `512M` or `8G`"))
    }
}

#[test]
fn a_size_has_a_unit() {
    let size = |text: &str| Size::try_from(text.to_owned()).ok().map(Size::bytes);
    assert_eq!(["512M", "8GiB", "1.5 gb"].map(size), [512 << 20, 8 << 30, 3 << 29].map(Some));
    assert_eq!(["512", "", "G", "0M", "-1G", "infG", "1Gx"].map(size), [None; 7]);
}
