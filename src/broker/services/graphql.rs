//! What a GraphQL request would do. Only one that is plainly a query is a read.

use apollo_parser::Parser;
use apollo_parser::cst::{self, CstNode as _};

use crate::core::gate::routes::Names;
use crate::core::util::json::{Kind, Node};

const MAX_DEPTH: usize = 64;
/// More than a person would read in one sentence.
const MAX_MUTATIONS: usize = 10;

#[derive(Debug, PartialEq)]
pub enum Operation {
    /// With the name of each field that it asks for.
    Query(Vec<String>),
    Mutations(Vec<Mutation>),
}

#[derive(Debug, PartialEq)]
pub struct Mutation {
    pub name: String,
    /// The plain values in its `input`.
    pub input: Names,
}

/// `None` if it cannot be told. Every operation in the document counts, whichever the request names.
pub fn operation(body: Node) -> Option<Operation> {
    let is_known =
        |(key, _): (Node, Node)| ["query", "variables", "operationName"].iter().any(|it| key.is(it));
    let text = body.get_text("query").filter(|_| body.members().all(is_known))?;
    // Servers differ on whether these end a comment.
    let is_odd = |c: char| {
        (c.is_control() && !matches!(c, '\n' | '\r' | '\t')) || matches!(c, '\u{2028}' | '\u{2029}')
    };
    if text.contains(is_odd) || text.replace("\r\n", "").contains('\r') {
        return None;
    }
    let tree = Parser::new(&text).recursion_limit(MAX_DEPTH).parse();
    let document = (tree.errors().len() == 0).then(|| tree.document())?;
    let mut mutations = Vec::new();
    for definition in document.definitions() {
        let operation = match definition {
            cst::Definition::OperationDefinition(operation) => operation,
            cst::Definition::FragmentDefinition(_) => continue,
            _ => return None,
        };
        match operation.operation_type() {
            Some(kind) if kind.mutation_token().is_some() => {
                for selection in operation.selection_set()?.selections() {
                    let cst::Selection::Field(field) = selection else { return None };
                    mutations.push(mutation(&field, body.get("variables"))?);
                }
            }
            Some(kind) => drop(kind.query_token()?),
            None => {}
        }
    }
    if !mutations.is_empty() {
        return (mutations.len() <= MAX_MUTATIONS).then_some(Operation::Mutations(mutations));
    }
    // Servers differ on where some strings end, so one could hide an operation. It would need a `}` before it.
    let follows_operation = |(at, _): (usize, &str)| {
        let before = text.get(..at).unwrap_or_default();
        before.contains('}') && (text.contains("\"\"\"") || text.contains('\\'))
    };
    let fields = document.syntax().descendants().filter_map(cst::Field::cast);
    let names = fields.filter_map(|field| Some(field.name()?.text().to_string()));
    (!text.rmatch_indices("mutation").take(1).any(follows_operation))
        .then(|| Operation::Query(names.collect()))
}

fn mutation(field: &cst::Field, variables: Option<Node>) -> Option<Mutation> {
    let variable = |variable: &cst::Variable| variables?.get(variable.name()?.text().as_str());
    let arguments = field.arguments().into_iter().flat_map(|arguments| arguments.arguments());
    let mut inputs = arguments.filter(|argument| argument.name().is_some_and(|name| name.text() == "input"));
    let mut input = Names::new();
    match (inputs.next().and_then(|argument| argument.value()), inputs.next()) {
        (_, Some(_)) => return None,
        (Some(cst::Value::Variable(named)), None) => {
            input.extend(variable(&named).map(plain_members).unwrap_or_default())
        }
        (Some(cst::Value::ObjectValue(object)), None) => {
            let mut seen = std::collections::HashSet::new();
            for member in object.object_fields() {
                let name =
                    Some(member.name()?.text().to_string()).filter(|name| seen.insert(name.clone()))?;
                let value = match member.value()? {
                    cst::Value::Variable(named) => variable(&named).and_then(plain),
                    // One with an escape is left unread, and is in the body that is shown.
                    cst::Value::StringValue(text) => {
                        let text = text.source_string();
                        Some(text.trim_matches([' ', ',', '\n', '"']).to_owned())
                            .filter(|it| !it.contains(['\\', '"']))
                    }
                    cst::Value::EnumValue(word) => word.name().map(|name| name.text().to_string()),
                    _ => None,
                };
                input.extend(value.map(|value| (name, value)));
            }
        }
        (_, None) => {}
    }
    Some(Mutation { name: field.name()?.text().to_string(), input })
}

/// An object's strings and numbers.
pub fn plain_members(object: Node) -> Names {
    object.members().filter_map(|(key, value)| Some((key.text()?.into_owned(), plain(value)?))).collect()
}

fn plain(value: Node) -> Option<String> {
    value.text().map(Into::into).or_else(|| (value.kind() == Kind::Number).then(|| value.raw().to_owned()))
}
