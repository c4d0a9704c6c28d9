//! A form's fields are arguments in another spelling. A field's name picks a box on the page that the call
//! names, and so reaches nobody; what is typed there is judged as an argument of that name would be.

use super::words::{is_among, name_words};
use crate::core::firewall::lists::{FIELD_NAMES, FORM_PARTS, OTHERS_DETAILS, OWN_DETAILS};
use crate::core::util::json::{Kind, Node};

/// What a call types into a form.
#[derive(Default)]
pub struct Filling<'a> {
    /// The arguments that hold it.
    pub arguments: Vec<String>,
    /// Each field's name, as an argument would have it, and its value.
    pub entries: Vec<(String, Node<'a>)>,
    /// The names and selectors as they were given.
    pub labels: Vec<String>,
}

impl<'a> Filling<'a> {
    /// Empty unless names and values pair up: as two arguments, or as a list of objects.
    pub fn of(arguments: Node<'a>) -> Self {
        Self::side_by_side(arguments).or_else(|| Self::listed(arguments)).unwrap_or_default()
    }

    /// `"field_ids": ["email"], "values": ["ann@example.com"]`
    fn side_by_side(arguments: Node<'a>) -> Option<Self> {
        let (names_key, names) = member(arguments, |words| {
            words.iter().any(|word| is_among(word, &FORM_PARTS)) && ends_in(words, &FIELD_NAMES)
        })?;
        let (values_key, values) = member(arguments, |words| ends_in(words, "value"))?;
        let each =
            |node: Node<'a>| if node.kind() == Kind::Array { node.items().collect() } else { vec![node] };
        let (names, values): (Vec<_>, Vec<_>) = (each(names), each(values));
        let labels: Vec<_> =
            names.into_iter().map(|name| Some(name.text()?.into_owned())).collect::<Option<_>>()?;
        (labels.len() == values.len()).then(|| Self {
            arguments: vec![names_key, values_key],
            entries: labels.iter().map(|label| as_argument(label)).zip(values).collect(),
            labels,
        })
    }

    /// `"fields": [{"name": "email", "value": "ann@example.com"}]`
    fn listed(arguments: Node<'a>) -> Option<Self> {
        let (key, list) = member(arguments, |words| ends_in(words, &FORM_PARTS))?;
        let mut filling = Self { arguments: vec![key], ..Self::default() };
        for item in list.items() {
            let name = FIELD_NAMES.split_ascii_whitespace().find_map(|key| item.get_text(key))?;
            filling.entries.push((as_argument(&name), item.get("value")?));
            for (key, label) in item.members().filter(|(key, _)| !key.is("value")) {
                (key.is("type") || is_among(&key.text()?, &FIELD_NAMES)).then_some(())?;
                filling.labels.push(label.text()?.into_owned());
            }
        }
        (!filling.entries.is_empty()).then_some(filling)
    }
}

/// Whether a field asks the user who they are, rather than whom something is for.
pub fn asks_for_own_details(name: &str) -> bool {
    let has = |list: &str| name_words(name).iter().any(|word| is_among(word, list));
    has(&OWN_DETAILS) && !has(&OTHERS_DETAILS)
}

/// `#email-field` is `email`.
fn as_argument(label: &str) -> String {
    let words: Vec<_> = name_words(label).into_iter().filter(|word| !is_among(word, &FORM_PARTS)).collect();
    if words.is_empty() { "value".to_owned() } else { words.join("_") }
}

fn member(arguments: Node<'_>, test: impl Fn(&[String]) -> bool) -> Option<(String, Node<'_>)> {
    let mut members = arguments.members().filter_map(|(key, value)| Some((key.text()?.into_owned(), value)));
    members.find(|(key, _)| test(&name_words(key)))
}

fn ends_in(words: &[String], list: &str) -> bool {
    words.last().is_some_and(|last| is_among(last, list))
}
