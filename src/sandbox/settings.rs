//! A tool's settings without its logins. With no settings at all, a package manager would fetch private
//! names from the public registry, and run the install scripts that the user has turned off.
//!
//! Whatever the format, a setting that is named as a credential goes, an address loses its login, and
//! comments go too, since an old token may have been left in one.

use quick_xml::events::Event;
use toml_edit::{DocumentMut, Item, TableLike, Value};
use url::Url;

use super::git::config::GitConfig;
use crate::core::scan::is_credential_name;
use crate::core::util::git::without_credentials;

/// Some registries take a token as part of their address. A shorter part is taken for a name.
const SHORTEST_TOKEN: usize = 16;
/// How the names end that only say where a credential is, or how it is used.
const NOT_SECRET: [&str; 9] =
    ["provider", "providers", "helper", "helpers", "type", "file", "path", "signingkey", "keyring"];

#[derive(Clone, Copy, Debug)]
pub enum Format {
    /// A setting on each line, as in INI, YAML and Java's properties. If any starts of names are given,
    /// only those settings stay.
    Lines(Option<&'static str>),
    Toml,
    Xml,
    Git,
    Shell,
}

impl Format {
    /// Nothing, if the text cannot be read.
    pub fn without_logins(self, text: &str) -> String {
        match self {
            Self::Lines(starts) => lines(text, starts),
            Self::Toml => toml(text).unwrap_or_default(),
            Self::Xml => xml(text).unwrap_or_default(),
            Self::Git => git(text).unwrap_or_default(),
            Self::Shell => super::profile::without_logins(text),
        }
    }
}

fn is_login(name: &str) -> bool {
    let lower = name.to_ascii_lowercase();
    (is_credential_name(name)
        || lower.ends_with("pass")
        || lower.ends_with("headers")
        || lower.ends_with("header"))
        && !NOT_SECRET.iter().any(|end| lower.ends_with(end))
        || matches!(&*lower, "otp")
}

/// Whether a text gives a value to a credential's name, as `-Dproxy.password=x` and `{token: x}` do, or has
/// a login before a host.
fn holds_login(text: &str) -> bool {
    let is_in_name = |c: char| c.is_alphanumeric() || "_-.@".contains(c);
    let mut names = text.match_indices(['=', ':']).filter_map(|(at, _)| {
        text.get(..at)?.trim_end_matches([' ', '\t', '"', '\'']).rsplit(|c| !is_in_name(c)).next()
    });
    let is_before_host = |word: &str| {
        let login = word.rsplit_once('@').and_then(|(login, _)| login.split_once(':'));
        login.is_some_and(|(_, password)| !password.is_empty() && !password.starts_with("//"))
    };
    // A scope's name and a host's are not those of settings.
    names.any(|name| !name.starts_with('@') && is_login(name.rsplit('.').next().unwrap_or(name)))
        || text.split([' ', '=']).any(is_before_host)
}

/// The text with no login in any address that it has.
pub fn without_logins_in_addresses(text: &str) -> String {
    let is_between = |c: char| c.is_whitespace() || "\"',|<>".contains(c);
    let clean = |piece: &str| {
        let word = piece.trim_end_matches(is_between);
        let scheme = word.get(..word.find("://")?)?;
        let start = scheme.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len();
        Some([word.get(..start)?, &address(word.get(start..)?), piece.get(word.len()..)?].concat())
    };
    text.split_inclusive(is_between).map(|piece| clean(piece).unwrap_or_else(|| piece.to_owned())).collect()
}

/// One whose token was in its path stays, and fails, so that the tool does not turn to a public registry.
fn address(text: &str) -> String {
    let is_random = |part: &str| {
        let count = |kind: fn(&char) -> bool| part.chars().filter(kind).count();
        let (digits, capitals) = (count(char::is_ascii_digit), count(char::is_ascii_uppercase));
        part.len() >= SHORTEST_TOKEN / 2 && (digits > 1 || capitals * 3 >= part.len())
    };
    let may_be_token =
        |part: &str| part.len() >= SHORTEST_TOKEN && part.split(['-', '_', '.']).any(is_random);
    let text = without_credentials(text);
    match Url::parse(&text) {
        Ok(mut url)
            if url.has_host() && (url.query().is_some() || url.path().split('/').any(may_be_token)) =>
        {
            let parts = url.path().split('/').map(|part| if may_be_token(part) { "hidden" } else { part });
            url.set_path(&parts.collect::<Vec<_>>().join("/"));
            url.set_query(None);
            url.into()
        }
        Ok(_) => text,
        Err(_) => match text.split_once("://").zip(text.rsplit_once('@')) {
            Some(((scheme, _), (_, rest))) => format!("{scheme}://{rest}"),
            None => text,
        },
    }
}

fn lines(text: &str, starts: Option<&str>) -> String {
    let mut kept = String::new();
    // The depth of the line that was last dropped, and whether the last line goes on in the next.
    let (mut dropped, mut goes_on) = (None, false);
    for line in text.lines() {
        let end = [" #", " ;", "\t#", "\t;"].iter().filter_map(|mark| line.find(mark)).min();
        let line =
            without_logins_in_addresses(line.get(..end.unwrap_or(line.len())).unwrap_or_default().trim_end());
        let setting = line.trim_start();
        if setting.is_empty() || setting.starts_with(['#', ';', '!']) {
            continue;
        }
        let depth = line.len() - setting.len();
        let is_continued = std::mem::replace(&mut goes_on, setting.ends_with('\\'));
        if dropped.is_some_and(|outer| is_continued || depth > outer) {
            continue;
        }
        let is_listed = |starts: &str| starts.split(' ').any(|start| setting.starts_with(start));
        let is_switch = [" true", " false", "=true", "=false"].iter().any(|value| setting.ends_with(value));
        // Yarn puts only a space between a name and its value.
        let with_sign = setting.replacen("\" ", "\"=", 1).replacen(' ', "=", 1);
        if (is_continued || starts.is_none_or(is_listed))
            && (is_switch || !(holds_login(setting) || holds_login(&with_sign)))
        {
            dropped = None;
            kept.extend([line.as_str(), "\n"]);
        } else {
            dropped = Some(depth);
        }
    }
    kept
}

fn toml(text: &str) -> Option<String> {
    fn value(old: &Value) -> Option<Value> {
        Some(match old {
            Value::String(text) => {
                Some(without_logins_in_addresses(text.value())).filter(|it| !holds_login(it))?.into()
            }
            Value::Array(items) => items.iter().filter_map(value).collect(),
            Value::InlineTable(own) => table(own).into_inline_table().into(),
            other => other.clone().decorated(" ", ""),
        })
    }
    fn table(old: &dyn TableLike) -> toml_edit::Table {
        let kept = old.iter().filter(|(name, item)| !is_login(name) || item.is_bool());
        let item = |old: &Item| match old {
            Item::Value(own) => value(own).map(Item::Value),
            Item::Table(own) => Some(Item::Table(table(own))),
            Item::ArrayOfTables(all) => Some(Item::ArrayOfTables(all.iter().map(|own| table(own)).collect())),
            Item::None => None,
        };
        kept.filter_map(|(name, old)| Some((name, item(old)?))).collect()
    }
    Some(DocumentMut::from(table(text.parse::<DocumentMut>().ok()?.as_table())).to_string())
}

fn xml(text: &str) -> Option<String> {
    let (mut reader, mut kept) = (quick_xml::Reader::from_str(text), String::new());
    // NuGet names a setting in an attribute.
    let is_secret = |tag: &quick_xml::events::BytesStart| {
        let names =
            |one: quick_xml::events::attributes::Attribute| one.key.0 == "key" && is_login(&one.value);
        is_login(tag.local_name().into_inner()) || tag.attributes().flatten().any(names)
    };
    loop {
        let start = usize::try_from(reader.buffer_position()).ok()?;
        match reader.read_event().ok()? {
            Event::Eof => return Some(without_logins_in_addresses(&kept)),
            Event::Start(tag) if is_secret(&tag) => _ = reader.read_to_end(tag.name()).ok()?,
            Event::Empty(tag) if is_secret(&tag) => {}
            Event::Comment(_) => {}
            _ => kept.push_str(text.get(start..usize::try_from(reader.buffer_position()).ok()?)?),
        }
    }
}

fn git(text: &str) -> Option<String> {
    let config = GitConfig::parse(text)?;
    let entries = config.entries().filter_map(|(key, value)| {
        let (section, name) = key.rsplit_once('.')?;
        let value = value.map(without_logins_in_addresses);
        let is_secret =
            |value: &str| !matches!(value, "true" | "false") && (is_login(name) || holds_login(value));
        let key = format!("{}.{name}", without_logins_in_addresses(section));
        // An alias is named by the user, so its name says nothing. A signing key, even `key::…`, is public.
        (section == "alias" || name == "signingkey" || !value.as_deref().is_some_and(is_secret))
            .then_some((key, value))
    });
    Some(GitConfig::text_of(entries))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_with_a_login_goes_and_the_others_stay() {
        let kept = "ignore-scripts=true\nalways-auth=true\n@auth:registry=https://npm.example/api/npm-virtual-repo-2024/\n";
        let logins = [
            "//npm.example/:_authToken=made-up",
            "//npm.example:8443/a/:_password = made-up",
            "_auth = bWFkZTp1cA==",
            "; _authToken=made-up",
            "key=made-up",
            "proxy=made:up@proxy.example:3128",
            "\"//npm.example/:_authToken\" \"made-up\"",
            "npmAuthToken: >-\n  made-up",
            "npmScopes: {a: {npmAuthIdent: made-up}}",
            "password=made\\\nup",
        ];
        for login in logins {
            let text = format!("{login}\r\n\r\n{}", kept.replace('\n', "\r\n"));
            assert_eq!(Format::Lines(None).without_logins(&text), kept, "{login}");
        }
    }

    #[test]
    fn every_format_keeps_its_registry_and_loses_its_logins() {
        for (format, text, kept) in [
            (
                Format::Lines(None),
                "registry='https://r.example/madeUp0123456789abc/team/'",
                "https://r.example/hidden/team/",
            ),
            (
                Format::Lines(None),
                "[global]\nextra-index-url =\n  https://made:up@r.example/simple # made",
                "=\n  https://r.example/simple\n",
            ),
            (
                Format::Lines(None),
                "GOPROXY=https://made@r.example/go,direct",
                "GOPROXY=https://r.example/go,direct",
            ),
            (
                Format::Lines(Some("org.gradle.")),
                "ossrhPw=made\norg.gradle.jvmargs=-Xmx2g",
                "org.gradle.jvmargs=-Xmx2g\n",
            ),
            (
                Format::Toml,
                "[registries.a] # made\nindex = 'sparse+https://made:up@r.example/'\ntoken = '''\nmade'''",
                "sparse+https://r.example/",
            ),
            (
                Format::Toml,
                "[[index]]\nurl = 'https://r.example/?t=made'\nx = { password = 'made', y = 1 }",
                "https://r.example/\"",
            ),
            (
                Format::Xml,
                "<s><!-- made --><password>made</password><url>https://made:up@r.example/m</url></s>",
                "<s><url>https://r.example/m</url></s>",
            ),
            (
                Format::Xml,
                "<c><add key='ClearTextPassword' value='made'/><add key='a' value='b'/></c>",
                "<c><add key='a' value='b'/></c>",
            ),
            (
                Format::Git,
                "[http]\nextraHeader = made\n[github]\ntoken = made\n[user]\nsigningKey = A1",
                "[user]\n\tsigningkey = A1\n",
            ),
            (
                Format::Git,
                "[url \"https://made@r.example/\"]\ninsteadOf = git@r.example:",
                "[url \"https://r.example/\"]\n\tinsteadof = git@r.example:\n",
            ),
            (Format::Git, "[credential]\nhelper = !echo password=made\nhelper = store", "helper = store"),
        ] {
            let shown = format.without_logins(text);
            assert!(shown.contains(kept) && !shown.contains("made"), "{text}\n{shown}");
        }
    }
}
