//! Whether the name of a variable, a header or an argument stands for a credential.

use super::secrecy::{Kind, kind_of};
use super::words::{is_one_of, parts};

/// Ends of words, as in `PGPASSWORD` and `APIKEYS`.
const ENDINGS: [&str; 9] =
    ["token", "secret", "password", "passwd", "passphrase", "passcode", "key", "credential", "cookie"];
const WORDS: &str =
    "auth authorization authentication oauth bearer pat pass pwd pw creds jwt dsn webhook mnemonic honeycomb";
/// A shell's folders.
const FOLDERS: &str = "PWD OLDPWD";

/// Whether something of this name may be a credential, or lead to one, as `SSH_AUTH_SOCK` does. This
/// decides what is kept from a program or from view, so it leans towards yes.
pub fn is_credential_name(name: &str) -> bool {
    let is_telling = |word: &[u8]| {
        let word = word.to_ascii_lowercase();
        let singular = word.strip_suffix(b"s").unwrap_or(&word);
        is_one_of(&word, WORDS) || ENDINGS.iter().any(|ending| singular.ends_with(ending.as_bytes()))
    };
    names_secret_itself(name) || (!is_folder(name) && parts(name.as_bytes()).any(is_telling))
}

/// By its name, or because it is an address with a password.
pub fn is_credential(name: &str, value: &str) -> bool {
    let has_password = || url::Url::parse(value).is_ok_and(|url| url.password().is_some());
    is_credential_name(name) || (value.contains('@') && has_password())
}

/// Of such names, the ones whose value is the secret itself, and so can be masked wherever it appears.
pub fn names_secret_itself(name: &str) -> bool {
    let is_last = |list| parts(name.as_bytes()).next_back().is_some_and(|last| is_one_of(last, list));
    !is_folder(name) && (kind_of(name.as_bytes()).is_some() || is_last("pat passcode"))
}

/// Of those, the ones whose value a person may have chosen, so that even a small number is a secret.
pub fn names_password(name: &str) -> bool {
    names_secret_itself(name)
        && (kind_of(name.as_bytes()) == Some(Kind::Password) || name.to_ascii_lowercase().ends_with("secret"))
}

fn is_folder(name: &str) -> bool {
    FOLDERS.split(' ').any(|folder| folder == name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_credential_is_known_by_its_name_in_any_style() {
        let secrets =
            "MYSQL_PWD PGPASSWORD DB_PASS GH_PAT npm_config__authToken X-Api-Key apiKey Authorization";
        assert!(secrets.split(' ').all(|name| names_secret_itself(name) && is_credential_name(name)));
        let leads = "SSH_AUTH_SOCK AWS_ACCESS_KEY_ID SLACK_WEBHOOK_URL SENTRY_DSN Cookie TOKEN_FILE";
        assert!(leads.split(' ').all(|name| !names_secret_itself(name) && is_credential_name(name)));
        let others = "PWD OLDPWD PATH GIT_AUTHOR_NAME KEYBOARD_LAYOUT TOKENIZERS_PARALLELISM BYPASS_CACHE";
        assert_eq!(others.split(' ').find(|name| is_credential_name(name)), None);
    }
}
