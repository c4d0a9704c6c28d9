//! What a GraphQL request would do. Only one that is plainly a query is a read.

use apollo_parser::cst::{self, CstNode as _};
use apollo_parser::{Parser, SyntaxKind};

use super::fields::{Fields, scalars};
use crate::core::util::json::Node;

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
    pub input: Fields,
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
                let has_defaults =
                    operation.syntax().descendants().any(|it| cst::DefaultValue::can_cast(it.kind()));
                for selection in operation.selection_set()?.selections() {
                    let cst::Selection::Field(field) = selection else { return None };
                    let mut mutation = mutation(&field, body.get("variables"))?;
                    mutation.input.is_partial |= has_defaults;
                    mutations.push(mutation);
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
    let arguments = field.arguments().into_iter().flat_map(|arguments| arguments.arguments());
    let mut inputs = arguments.filter(|argument| argument.name().is_some_and(|name| name.text() == "input"));
    let mut input = Fields::default();
    match (inputs.next().and_then(|argument| argument.value()), inputs.next()) {
        (_, Some(_)) => return None,
        (Some(cst::Value::Variable(named)), None) => {
            variable(&named, variables).into_iter().for_each(|object| input.add_members(object));
        }
        (Some(cst::Value::ObjectValue(object)), None) => {
            for member in object.object_fields() {
                let values = written(&member.value()?, variables);
                input.is_partial |= values.is_none();
                input.add(member.name()?.text().as_str(), values.unwrap_or_default());
            }
        }
        (_, None) => {}
    }
    Some(Mutation { name: field.name()?.text().to_string(), input })
}

fn variable<'a>(named: &cst::Variable, variables: Option<Node<'a>>) -> Option<Node<'a>> {
    variables?.get(named.name()?.text().as_str())
}

/// As [`scalars`], for a value that is written in the document. `None` if a string in it cannot be read.
fn written(value: &cst::Value, variables: Option<Node>) -> Option<Vec<String>> {
    let all = |parts: Vec<cst::Value>| {
        Some(parts.iter().map(|part| written(part, variables)).collect::<Option<Vec<_>>>()?.concat())
    };
    let token = || {
        let mut tokens = value.syntax().descendants_with_tokens().filter_map(|it| it.into_token());
        let is_ignored =
            |kind| matches!(kind, SyntaxKind::WHITESPACE | SyntaxKind::COMMA | SyntaxKind::COMMENT);
        tokens.find(|token| !is_ignored(token.kind())).map(|token| token.text().to_owned())
    };
    match value {
        cst::Value::Variable(named) => Some(variable(named, variables).map(scalars).unwrap_or_default()),
        cst::Value::NullValue(_) => Some(Vec::new()),
        cst::Value::ListValue(list) => all(list.values().collect()),
        cst::Value::ObjectValue(object) => all(object.object_fields().filter_map(|it| it.value()).collect()),
        cst::Value::StringValue(_) => {
            let quoted = token()?;
            let block = quoted.strip_prefix("\"\"\"").and_then(|rest| rest.strip_suffix("\"\"\""));
            Some(vec![block.map(str::to_owned).or_else(|| serde_json::from_str(&quoted).ok())?])
        }
        _ => Some(vec![token()?]),
    }
}
