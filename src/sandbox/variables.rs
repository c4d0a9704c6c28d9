//! Which variables are credentials that a command must not have.

use std::path::Path;

use super::without_logins_in_addresses;
use crate::core::scan::{is_credential, is_credential_name, looks_generated, names_password};

/// A count of tokens or milliseconds. A longer number may be a secret.
const MAX_NUMBER: u32 = 10_000_000;
/// How the names end that only sound like a credential's.
const NOT_SECRET: &str = "_ALGORITHM _AUDIENCE _BACKEND _DOMAIN _ENDPOINT _HOST _ISSUER _METHOD _MODE _PROVIDER _REALM \
    _SCHEME _TYPE AUTH_URL TOKEN_URL CACHE_KEY PARTITION_KEY PRIMARY_KEY SORT_KEY";

pub fn is_withheld(name: &str, value: &str) -> bool {
    is_credential(name, value) && !is_setting(name, value)
}

/// What a command gets in place of a withheld value. An address loses only its login: with none at all, a program
/// would turn to its default, such as a public registry or the development database.
pub fn harmless_part(name: &str, value: &str) -> Option<String> {
    (!is_credential_name(name)).then(|| without_logins_in_addresses(value))
}

/// As in `MAX_TOKENS=4096`, `NO_AUTH=true`, `AUTH_MODE=oidc` and `TLS_KEY=/etc/ssl/own.pem`.
fn is_setting(name: &str, value: &str) -> bool {
    let is_plain =
        || !looks_generated(value) && !value.contains('@') && without_logins_in_addresses(value) == value;
    matches!(value, "" | "true" | "false" | "0" | "1")
        || (!names_password(name) && value.parse::<u32>().is_ok_and(|number| number <= MAX_NUMBER))
        || (value.starts_with('/') && Path::new(value).exists())
        || (NOT_SECRET.split(' ').any(|end| name.ends_with(end)) && is_plain())
}
