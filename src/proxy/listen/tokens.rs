//! Whose each bearer token is.

use std::collections::BTreeMap;

use crate::core::config::Variable;
use crate::core::model::ActorId;
use crate::net::access::Token;
use crate::proxy::remote::Credential;

pub const TOKEN_VARIABLE: &str = "LODESTAR_LISTEN_TOKEN";
/// The shortest token that is offered to a network.
const MIN_EXPOSED: usize = 16;

/// Each names a variable, never its value.
#[derive(Debug, thiserror::Error)]
pub enum TokenError {
    #[error("the token of {actor} is ${{{variable}}}, which is not set")]
    Unset { actor: ActorId, variable: String },
    #[error("{0} holds a space or a character that a header cannot carry")]
    Unsendable(String),
    #[error("{0} has fewer than {MIN_EXPOSED} characters, which is too few to face a network")]
    Short(String),
    #[error("{0} and {1} have the same token, so they could not be told apart")]
    Shared(ActorId, ActorId),
}

pub struct Tokens {
    known: Vec<(ActorId, Token)>,
    is_made: bool,
}

impl Tokens {
    /// `usual` is the actor of the token that is no configured actor's.
    pub fn read(
        usual: ActorId,
        configured: &BTreeMap<ActorId, Variable>,
        is_exposed: bool,
    ) -> Result<Self, TokenError> {
        let mut tokens = Self { known: Vec::new(), is_made: false };
        for (actor, Variable(variable)) in configured {
            let unset = || TokenError::Unset { actor: actor.clone(), variable: variable.clone() };
            tokens.add(actor.clone(), read(variable, is_exposed)?.ok_or_else(unset)?)?;
        }
        if configured.values().all(|variable| variable.0 != TOKEN_VARIABLE) {
            let given = read(TOKEN_VARIABLE, is_exposed)?;
            tokens.is_made = given.is_none() && configured.is_empty();
            if let Some(token) = given.or_else(|| tokens.is_made.then(Token::random)) {
                tokens.add(usual, token)?;
            }
        }
        Ok(tokens)
    }

    fn add(&mut self, actor: ActorId, token: Token) -> Result<(), TokenError> {
        if let Some(other) = self.owner_of(&token) {
            return Err(TokenError::Shared(other.clone(), actor));
        }
        self.known.push((actor, token));
        Ok(())
    }

    pub fn owner_of(&self, offered: &Token) -> Option<&ActorId> {
        self.known.iter().find(|(_, token)| token.is(offered)).map(|(actor, _)| actor)
    }

    /// A server may read one from a client's settings, and no agent or log should be shown it.
    pub fn as_credentials(&self) -> Vec<Credential> {
        let credential = |(actor, token): &(ActorId, Token)| Credential {
            name: actor.to_string(),
            value: token.reveal().to_owned(),
        };
        self.known.iter().map(credential).collect()
    }

    pub fn made(&self) -> Option<&Token> {
        self.known.first().filter(|_| self.is_made).map(|(_, token)| token)
    }
}

/// A variable that is set to nothing is unset, and one read from a file may end in a line break.
fn read(variable: &str, is_exposed: bool) -> Result<Option<Token>, TokenError> {
    let value = std::env::var_os(variable).unwrap_or_default();
    match value.to_string_lossy().trim() {
        "" => Ok(None),
        text if !text.bytes().all(|byte| byte.is_ascii_graphic()) => {
            Err(TokenError::Unsendable(variable.to_owned()))
        }
        text if is_exposed && text.len() < MIN_EXPOSED => Err(TokenError::Short(variable.to_owned())),
        text => Ok(Some(Token::new(text.to_owned()))),
    }
}
