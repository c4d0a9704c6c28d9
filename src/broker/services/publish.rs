//! What an upload to npm, PyPI or a Cargo registry publishes.

use std::io::{self, Cursor};

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;

use super::contents::Contents;
use super::describe::{Effect, MAX_SHOWN};
use super::form::Part;
use super::spool::Spool;
use crate::core::gate::writes::python_name;
use crate::core::util::json::{Edit, Json, Node, quote};
use crate::core::util::text;

const MAX_FIELD: u64 = 1 << 10;

pub struct Release {
    pub package: String,
    pub version: String,
    /// Its tag and who may install it, or its file.
    detail: Option<String>,
}

impl Release {
    pub fn into_effect(self, effect: &mut Effect) {
        let Self { package, version, detail } = self;
        let detail = detail.map(|detail| format!(" ({detail})")).unwrap_or_default();
        let what = format!("{package} {version}{detail}");
        effect.summary = format!("publish {} to {}", text::one_line(&text::clip(&what, 300)), effect.host);
        (effect.package, effect.version) = (Some(package), Some(version));
    }
}

/// With the document as it is shown: its archives are scanned, and left out.
pub fn npm(document: Node, named: &str, contents: &mut Contents) -> Option<(Release, Json)> {
    let keys =
        |name| Some(document.get(name)?.members().filter_map(|(key, _)| key.text()).collect::<Vec<_>>());
    let (versions, attachments) = (keys("versions")?, document.get("_attachments")?);
    let mut edits = Vec::new();
    // A statement of provenance is text, and stays in what is shown.
    let is_archive = |(name, _): &(Node, Node)| !name.text().is_some_and(|name| name.ends_with(".sigstore"));
    for (name, attachment) in attachments.members().filter(is_archive) {
        let data = attachment.get("data")?;
        let bytes = STANDARD.decode(&*data.text()?).ok()?;
        edits.push(Edit { span: data.span(), text: quote(&text::size(bytes.len() as u64)).to_string() });
        contents.add(&name.text()?, Cursor::new(bytes));
    }
    let package = document.get_text("name").filter(|name| name == named && !edits.is_empty())?.into_owned();
    let mut details = keys("dist-tags").unwrap_or_default();
    details.extend(document.get_text("access").filter(|access| access == "public"));
    let detail = (!details.is_empty()).then(|| details.join(", "));
    Some((
        Release { package, version: versions.join(", "), detail },
        Json::parse(document.edited(&edits)).ok()?,
    ))
}

pub fn pypi(body: &mut Spool, parts: &[Part]) -> Option<Release> {
    let only = |name: &str| match parts.iter().filter(|part| part.name == name).collect::<Vec<_>>()[..] {
        [part] => Some(part),
        _ => None,
    };
    let mut field = |name| {
        let range = only(name).map(|part| part.range.clone()).filter(|it| it.end - it.start <= MAX_FIELD)?;
        String::from_utf8(body.bytes(range).ok()?).ok()
    };
    field(":action").filter(|action| action == "file_upload")?;
    let detail = Some(only("content")?.file.clone()?);
    Some(Release { package: python_name(&field("name")?), version: field("version")?, detail })
}

/// Cargo sends a length and JSON, and then a length and the archive. The JSON is what is shown.
pub fn cargo(body: &mut Spool, contents: &mut Contents) -> io::Result<Option<(Release, Json)>> {
    let mut after = |at: u64| {
        let length = body.bytes(at..at + 4)?.try_into().map_or(0, u32::from_le_bytes);
        io::Result::Ok(at + 4..at + 4 + u64::from(length))
    };
    let manifest = after(0)?;
    let archive = after(manifest.end)?;
    if archive.end != body.length() || manifest.end > 16 * MAX_SHOWN {
        return Ok(None);
    }
    let manifest = String::from_utf8(body.bytes(manifest)?).ok().and_then(|text| Json::parse(text).ok());
    let field = |name| Some(manifest.as_ref()?.node().get_text(name)?.into_owned());
    let Some(((package, version), manifest)) = field("name").zip(field("vers")).zip(manifest) else {
        return Ok(None);
    };
    contents.add("the crate", body.part(archive)?);
    Ok(Some((Release { package, version, detail: None }, manifest)))
}
