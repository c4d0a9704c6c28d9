//! The model services that each agent can use: where they are, and what signs in to them.

use crate::hooks::Client;

pub struct Service {
    pub client: Client,
    /// The variable that chooses it. An agent's last service has none.
    pub switch: Option<&'static str>,
    /// Any one of these signs in.
    pub keys: &'static [&'static str],
    /// Other variables that it takes. `*` stands for any text.
    pub variables: &'static [&'static str],
    /// The variable that gives its address.
    pub address: &'static str,
    /// Where it is without that. `{A|B|text}` stands for the first variable that is set, or else the text. The
    /// hosts that renew a sign-in are left out where renewing it in a copy would sign the user out.
    pub hosts: &'static [&'static str],
    pub cloud: Option<Cloud>,
}

/// Whose own tools keep the sign-in.
#[derive(Clone, Copy, PartialEq)]
pub enum Cloud {
    Aws,
    Google,
}

/// What an agent takes with any service.
pub fn variables_of(client: Client) -> &'static [&'static str] {
    match client {
        Client::ClaudeCode => &[
            "ANTHROPIC_*MODEL*",
            "ANTHROPIC_BETAS",
            "ANTHROPIC_CUSTOM_HEADERS",
            "API_TIMEOUT_MS",
            "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS",
            "CLAUDE_CODE_MAX_OUTPUT_TOKENS",
            "CLAUDE_CODE_SUBAGENT_MODEL",
            "DISABLE_PROMPT_CACHING",
            "MAX_THINKING_TOKENS",
            "NODE_EXTRA_CA_CERTS",
        ],
        Client::Gemini => &[
            "GEMINI_MODEL",
            "GEMINI_CLI_CUSTOM_HEADERS",
            "GOOGLE_CLOUD_PROJECT*",
            "GOOGLE_GENAI_API_VERSION",
        ],
        Client::Codex => &["OPENAI_ORGANIZATION", "OPENAI_PROJECT"],
        Client::Opencode | Client::Cursor | Client::Copilot | Client::VsCode => &[],
    }
}

pub const SERVICES: [Service; 8] = [
    Service {
        client: Client::ClaudeCode,
        switch: Some("CLAUDE_CODE_USE_BEDROCK"),
        keys: &["AWS_BEARER_TOKEN_BEDROCK", "AWS_SECRET_ACCESS_KEY", "CLAUDE_CODE_SKIP_BEDROCK_AUTH"],
        variables: &[
            "ANTHROPIC_AUTH_TOKEN",
            "ANTHROPIC_BEDROCK_*",
            "AWS_ACCESS_KEY_ID",
            "AWS_*REGION",
            "AWS_SESSION_TOKEN",
        ],
        address: "ANTHROPIC_BEDROCK_BASE_URL",
        hosts: &[
            "bedrock-runtime.{AWS_REGION|AWS_DEFAULT_REGION|us-east-1}.amazonaws.com",
            "bedrock.{AWS_REGION|AWS_DEFAULT_REGION|us-east-1}.amazonaws.com",
        ],
        cloud: Some(Cloud::Aws),
    },
    Service {
        client: Client::ClaudeCode,
        switch: Some("CLAUDE_CODE_USE_VERTEX"),
        keys: &["CLAUDE_CODE_SKIP_VERTEX_AUTH"],
        variables: &["ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_VERTEX_*", "CLOUD_ML_REGION", "GOOGLE_CLOUD_PROJECT"],
        address: "ANTHROPIC_VERTEX_BASE_URL",
        hosts: &["aiplatform.googleapis.com", "{CLOUD_ML_REGION|us-east5}-aiplatform.googleapis.com"],
        cloud: Some(Cloud::Google),
    },
    Service {
        client: Client::ClaudeCode,
        switch: Some("CLAUDE_CODE_USE_FOUNDRY"),
        keys: &["ANTHROPIC_FOUNDRY_API_KEY", "ANTHROPIC_FOUNDRY_AUTH_TOKEN", "CLAUDE_CODE_SKIP_FOUNDRY_AUTH"],
        variables: &["ANTHROPIC_FOUNDRY_RESOURCE"],
        address: "ANTHROPIC_FOUNDRY_BASE_URL",
        hosts: &["{ANTHROPIC_FOUNDRY_RESOURCE|unset}.services.ai.azure.com"],
        cloud: None,
    },
    Service {
        client: Client::ClaudeCode,
        switch: None,
        keys: &["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN"],
        variables: &[],
        address: "ANTHROPIC_BASE_URL",
        hosts: &["api.anthropic.com"],
        cloud: None,
    },
    Service {
        client: Client::Codex,
        switch: None,
        keys: &["CODEX_API_KEY", "OPENAI_API_KEY"],
        variables: &[],
        address: "OPENAI_BASE_URL",
        hosts: &["api.openai.com", "chatgpt.com"],
        cloud: None,
    },
    Service {
        client: Client::Gemini,
        switch: Some(GEMINI_ON_VERTEX),
        keys: &["GOOGLE_API_KEY"],
        variables: &["GOOGLE_CLOUD_LOCATION"],
        address: "GOOGLE_VERTEX_BASE_URL",
        hosts: &[
            "aiplatform.googleapis.com",
            "{GOOGLE_CLOUD_LOCATION|us-central1}-aiplatform.googleapis.com",
        ],
        cloud: Some(Cloud::Google),
    },
    Service {
        client: Client::Gemini,
        switch: None,
        keys: &["GEMINI_API_KEY", "GOOGLE_API_KEY"],
        variables: &[],
        address: "GOOGLE_GEMINI_BASE_URL",
        hosts: &["generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com"],
        cloud: None,
    },
    Service {
        client: Client::Opencode,
        switch: None,
        keys: &["OPENCODE_API_KEY", "ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY"],
        variables: &[],
        address: "ANTHROPIC_BASE_URL",
        hosts: &["opencode.ai", "api.anthropic.com", "api.openai.com", "openrouter.ai"],
        cloud: None,
    },
];

pub const GEMINI_ON_VERTEX: &str = "GOOGLE_GENAI_USE_VERTEXAI";
