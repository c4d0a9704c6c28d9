//! The pieces of text in arguments or a result.

use crate::core::util::json::{Json, Kind, Node};

/// A string, a number or a key.
pub struct Field<'a> {
    /// The key that it, or the list around it, stands under. Empty at the top, and for a key.
    pub key: &'a str,
    pub text: &'a str,
    pub form: Form,
    /// The object that it belongs to.
    pub record: Option<Node<'a>>,
    /// Whether it comes from JSON that was itself delivered as text, as MCP servers often do.
    pub is_nested: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Form {
    Text,
    Number,
    Key,
}

pub type Test<'a> = &'a dyn Fn(&Field) -> bool;

/// The first answer that `look` gives, in the order written.
pub fn find<T>(value: Node, look: &mut dyn FnMut(&Field) -> Option<T>) -> Option<T> {
    walk(value, &Field { key: "", text: "", form: Form::Text, record: None, is_nested: false }, true, look)
}

pub fn any(value: Node, mut test: impl FnMut(&Field) -> bool) -> bool {
    find(value, &mut |field| test(field).then_some(())).is_some()
}

pub fn for_each(value: Node, mut visit: impl FnMut(&Field)) {
    any(value, |field| {
        visit(field);
        false
    });
}

/// `is_whole` says that the value is a whole result, or a whole text block of one. Only there is JSON in a
/// string opened: in a message's body it is that message's author speaking.
fn walk<T>(value: Node, at: &Field, is_whole: bool, look: &mut dyn FnMut(&Field) -> Option<T>) -> Option<T> {
    match value.kind() {
        Kind::Object => value.members().find_map(|(key, member)| {
            let key = key.text().unwrap_or_default();
            let is_block = key == "text" && value.get("type").is_some_and(|kind| kind.is("text"));
            look(&Field { key: "", text: &key, form: Form::Key, ..*at })
                .or_else(|| walk(member, &Field { key: &key, record: Some(value), ..*at }, is_block, look))
        }),
        Kind::Array => value.items().find_map(|item| walk(item, at, is_whole, look)),
        Kind::Number => look(&Field { text: value.raw(), form: Form::Number, ..*at }),
        Kind::String => {
            let text = value.text().unwrap_or_default();
            let may_be_json = is_whole && !at.is_nested && text.trim_start().starts_with(['{', '[']);
            match may_be_json.then(|| Json::parse(&*text).ok()).flatten() {
                Some(json) => {
                    walk(json.node(), &Field { key: "", record: None, is_nested: true, ..*at }, false, look)
                }
                None => look(&Field { text: &text, form: Form::Text, ..*at }),
            }
        }
        Kind::Null | Kind::Bool => None,
    }
}
