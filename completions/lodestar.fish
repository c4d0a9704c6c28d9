# Print an optspec for argparse to handle cmd's options that are independent of any subcommand.
function __fish_lodestar_global_optspecs
    string join \n h/help V/version
end

function __fish_lodestar_needs_command
    # Figure out if the current invocation already has a command.
    set -l cmd (commandline -opc)
    set -e cmd[1]
    argparse -s (__fish_lodestar_global_optspecs) -- $cmd 2>/dev/null
    or return
    if set -q argv[1]
        # Also print the command, so this can be used to figure out what it is.
        echo $argv[1]
        return 1
    end
    return 0
end

function __fish_lodestar_using_subcommand
    set -l cmd (__fish_lodestar_needs_command)
    test -z "$cmd"
    and return 1
    contains -- $cmd[1] $argv
end

complete -c lodestar -n "__fish_lodestar_needs_command" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_needs_command" -s V -l version -d 'Print version'
complete -c lodestar -n "__fish_lodestar_needs_command" -f -a "demo" -d 'Watch a scripted agent being governed, in a temporary folder, and read its report'
complete -c lodestar -n "__fish_lodestar_needs_command" -f -a "init" -d 'Wire up this project\'s agents: a key, a config, hooks, and their MCP servers wrapped'
complete -c lodestar -n "__fish_lodestar_needs_command" -f -a "doctor" -d 'Check that governance really is on, and say where it ends'
complete -c lodestar -n "__fish_lodestar_needs_command" -f -a "guard" -d 'Stand between an agent and its tools'
complete -c lodestar -n "__fish_lodestar_needs_command" -f -a "approve" -d 'Decide held actions from a second terminal'
complete -c lodestar -n "__fish_lodestar_needs_command" -f -a "policy" -d 'Write, understand and sign the rules'
complete -c lodestar -n "__fish_lodestar_needs_command" -f -a "report" -d 'Tell what an agent did and why, and whether its log is intact'
complete -c lodestar -n "__fish_lodestar_needs_command" -f -a "why" -d 'Tell one action\'s story, from what the agent read to the outcome'
complete -c lodestar -n "__fish_lodestar_needs_command" -f -a "view" -d 'Serve the live dashboard on this machine. It can stop agents, but not resume or approve'
complete -c lodestar -n "__fish_lodestar_needs_command" -f -a "log" -d 'Read and check the raw record'
complete -c lodestar -n "__fish_lodestar_needs_command" -f -a "memory" -d 'See and govern what is believed, across sessions'
complete -c lodestar -n "__fish_lodestar_needs_command" -f -a "harness" -d 'Lock invariants in CI, and check confidence against outcomes'
complete -c lodestar -n "__fish_lodestar_needs_command" -f -a "completions" -d 'Print a shell\'s completion script'
complete -c lodestar -n "__fish_lodestar_needs_command" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c lodestar -n "__fish_lodestar_using_subcommand demo" -l keep -d 'Keep the folder, to try other commands on its log'
complete -c lodestar -n "__fish_lodestar_using_subcommand demo" -l serve -d 'Be the MCP server that the demo puts behind the proxy'
complete -c lodestar -n "__fish_lodestar_using_subcommand demo" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand init" -l client -d 'Only this client; repeat it for several [default: every one that is installed]' -r -f -a "claude-code\t''
codex\t''
gemini\t''
opencode\t''
cursor\t''
claude-desktop\t''
vscode\t''"
complete -c lodestar -n "__fish_lodestar_using_subcommand init" -l approval-timeout -d 'How long a held call waits for a person [default: 120000]' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand init" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand init" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand init" -s y -l yes -d 'Do not ask. A new key then has no passphrase'
complete -c lodestar -n "__fish_lodestar_using_subcommand init" -l undo -d 'Put back the files that `init` changed. Keys and logs stay'
complete -c lodestar -n "__fish_lodestar_using_subcommand init" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c lodestar -n "__fish_lodestar_using_subcommand doctor" -l client -d 'Only this client; repeat it for several [default: every one that is installed]' -r -f -a "claude-code\t''
codex\t''
gemini\t''
opencode\t''
cursor\t''
claude-desktop\t''
vscode\t''"
complete -c lodestar -n "__fish_lodestar_using_subcommand doctor" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand doctor" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and not __fish_seen_subcommand_from mcp-proxy wrap hook stop resume help" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and not __fish_seen_subcommand_from mcp-proxy wrap hook stop resume help" -f -a "mcp-proxy" -d 'Serve a config\'s MCP servers as one governed server, on stdin and stdout'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and not __fish_seen_subcommand_from mcp-proxy wrap hook stop resume help" -f -a "wrap" -d 'Govern one MCP server, leaving its identity and tool names as they are'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and not __fish_seen_subcommand_from mcp-proxy wrap hook stop resume help" -f -a "hook" -d 'Govern an agent\'s built-in tools. The client runs this, with its payload on stdin'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and not __fish_seen_subcommand_from mcp-proxy wrap hook stop resume help" -f -a "stop" -d 'Throw the kill switch: every door refuses its next call, and every hold ends'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and not __fish_seen_subcommand_from mcp-proxy wrap hook stop resume help" -f -a "resume" -d 'Release the kill switch. Once an approver is pinned, this needs their key'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and not __fish_seen_subcommand_from mcp-proxy wrap hook stop resume help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from mcp-proxy" -s c -l config -d 'The config that lists the servers [default: the project\'s accepted config]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from mcp-proxy" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from wrap" -s c -l config -d 'A config or an Agent Wall file [default: $AGENT_WALL_CONFIG, or else the project\'s accepted one, or else the built-in profile]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from wrap" -l name -d 'The server\'s name in rules and logs [default: its package or file name]' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from wrap" -l env -d 'Pass this variable on even if it looks like another program\'s credential; `*` is a wildcard' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from wrap" -l approval-timeout -d 'How long a held call waits for a person [default: the config\'s `approval_timeout_ms`]' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from wrap" -s l -l log-file -d 'Also append each verdict to this file, as Agent Wall does [default: $AGENT_WALL_LOG]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from wrap" -l dashboard-port -d 'The dashboard\'s port; implies --dashboard [default: 61100, or any if that is taken]' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from wrap" -l prompt -d 'Ask on this terminal about holds below L4'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from wrap" -s s -l silent -d 'Leave out the opening lines and the closing totals'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from wrap" -l dry-run -d 'List the rules, and start nothing'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from wrap" -l memory -d 'Also offer the agent `remember` and `recall`, a governed memory'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from wrap" -s d -l dashboard -d 'Serve the live dashboard for as long as the server runs'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from wrap" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from hook" -s c -l config -d 'The rules [default: the project\'s accepted config, or else the built-in profile]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from hook" -l client-timeout -d 'How long the client waits for this hook; a hold ends before then [default: the client\'s own default]' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from hook" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from stop" -s r -l reason -d 'Why. It reaches the agents and the logs' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from stop" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from resume" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from resume" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from resume" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from help" -f -a "mcp-proxy" -d 'Serve a config\'s MCP servers as one governed server, on stdin and stdout'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from help" -f -a "wrap" -d 'Govern one MCP server, leaving its identity and tool names as they are'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from help" -f -a "hook" -d 'Govern an agent\'s built-in tools. The client runs this, with its payload on stdin'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from help" -f -a "stop" -d 'Throw the kill switch: every door refuses its next call, and every hold ends'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from help" -f -a "resume" -d 'Release the kill switch. Once an approver is pinned, this needs their key'
complete -c lodestar -n "__fish_lodestar_using_subcommand guard; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and not __fish_seen_subcommand_from keygen list show grant deny watch vouch clear revoke help" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and not __fish_seen_subcommand_from keygen list show grant deny watch vouch clear revoke help" -f -a "keygen" -d 'Make an approver\'s key, and print the entry that pins it'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and not __fish_seen_subcommand_from keygen list show grant deny watch vouch clear revoke help" -f -a "list" -d 'List the calls that are waiting for a decision, oldest first'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and not __fish_seen_subcommand_from keygen list show grant deny watch vouch clear revoke help" -f -a "show" -d 'Show a held call: its tool, its exact arguments and why it was held'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and not __fish_seen_subcommand_from keygen list show grant deny watch vouch clear revoke help" -f -a "grant" -d 'Let a held call run, once or for a while'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and not __fish_seen_subcommand_from keygen list show grant deny watch vouch clear revoke help" -f -a "deny" -d 'Refuse a held call'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and not __fish_seen_subcommand_from keygen list show grant deny watch vouch clear revoke help" -f -a "watch" -d 'Wait for held calls from all your projects, and decide each with one key'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and not __fish_seen_subcommand_from keygen list show grant deny watch vouch clear revoke help" -f -a "vouch" -d 'Vouch for a value or a source, for the rest of one session'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and not __fish_seen_subcommand_from keygen list show grant deny watch vouch clear revoke help" -f -a "clear" -d 'Declare harmless what a sentinel has seen so far in one session'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and not __fish_seen_subcommand_from keygen list show grant deny watch vouch clear revoke help" -f -a "revoke" -d 'End a standing grant now. This only tightens, so it needs no key'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and not __fish_seen_subcommand_from keygen list show grant deny watch vouch clear revoke help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from keygen" -s a -l approver -d 'The name that the key signs under' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from keygen" -s o -l out -d 'Write PREFIX.key and PREFIX.pub. Without this the key goes in Lodestar\'s home, and is pinned wherever a config pins none' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from keygen" -s k -l key -d 'The key of an approver who is already pinned, and agrees to another' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from keygen" -l passphrase -d 'Ask for a passphrase. Without one, any program that you run can read the key and sign'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from keygen" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from keygen" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from list" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from list" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from list" -l standing -d 'List the standing grants instead'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from list" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from show" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from show" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from show" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from grant" -s r -l reason -d 'Why. It is recorded, and a denial\'s reason reaches the agent' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from grant" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from grant" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from grant" -l clearance -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from grant" -l trust-baseline -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from grant" -l scope -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from grant" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from grant" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from grant" -l for -d 'Also grant calls with the same tool and targets in this session, for this long: 30m, 2h' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from grant" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from grant" -l whole-project -d 'With --for: in every session of the project'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from grant" -l vouched -d 'With --for: for any targets that provenance vouches for'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from grant" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from deny" -s r -l reason -d 'Why. It is recorded, and a denial\'s reason reaches the agent' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from deny" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from deny" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from deny" -l clearance -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from deny" -l trust-baseline -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from deny" -l scope -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from deny" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from deny" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from deny" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from deny" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from watch" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from watch" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from watch" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from watch" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from watch" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from vouch" -l source -d 'A tool, a file, a URL or an action, whose results then vouch for what they name' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from vouch" -s s -l session -d 'By default, the latest' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from vouch" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from vouch" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from vouch" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from vouch" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from vouch" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from vouch" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from clear" -s s -l session -d 'By default, the latest' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from clear" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from clear" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from clear" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from clear" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from clear" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from clear" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from revoke" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from revoke" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from revoke" -l all -d 'End every standing grant'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from revoke" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from help" -f -a "keygen" -d 'Make an approver\'s key, and print the entry that pins it'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from help" -f -a "list" -d 'List the calls that are waiting for a decision, oldest first'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from help" -f -a "show" -d 'Show a held call: its tool, its exact arguments and why it was held'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from help" -f -a "grant" -d 'Let a held call run, once or for a while'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from help" -f -a "deny" -d 'Refuse a held call'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from help" -f -a "watch" -d 'Wait for held calls from all your projects, and decide each with one key'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from help" -f -a "vouch" -d 'Vouch for a value or a source, for the rest of one session'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from help" -f -a "clear" -d 'Declare harmless what a sentinel has seen so far in one session'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from help" -f -a "revoke" -d 'End a standing grant now. This only tightens, so it needs no key'
complete -c lodestar -n "__fish_lodestar_using_subcommand approve; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and not __fish_seen_subcommand_from init check explain test grade trust sign verify replay pins help" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and not __fish_seen_subcommand_from init check explain test grade trust sign verify replay pins help" -f -a "init" -d 'Write a short, commented starting policy, and point the project\'s config at it'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and not __fish_seen_subcommand_from init check explain test grade trust sign verify replay pins help" -f -a "check" -d 'Find mistakes in a config and its policy, and rules that can never decide a call'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and not __fish_seen_subcommand_from init check explain test grade trust sign verify replay pins help" -f -a "explain" -d 'Show what each stage of the gate makes of a call, and which rule decides it'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and not __fish_seen_subcommand_from init check explain test grade trust sign verify replay pins help" -f -a "test" -d 'Judge the calls in a file of cases, and fail if any gets another verdict than it expects'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and not __fish_seen_subcommand_from init check explain test grade trust sign verify replay pins help" -f -a "grade" -d 'List a server\'s tools, and propose a grade for each that has none'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and not __fish_seen_subcommand_from init check explain test grade trust sign verify replay pins help" -f -a "trust" -d 'Show what changed in a config and its policy, and put it in force, for running doors too'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and not __fish_seen_subcommand_from init check explain test grade trust sign verify replay pins help" -f -a "sign" -d 'Sign a policy\'s id, version and rules, and write the signature into its file'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and not __fish_seen_subcommand_from init check explain test grade trust sign verify replay pins help" -f -a "verify" -d 'Check that a pinned key signed exactly this policy'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and not __fish_seen_subcommand_from init check explain test grade trust sign verify replay pins help" -f -a "replay" -d 'Show which recorded calls a policy would decide otherwise'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and not __fish_seen_subcommand_from init check explain test grade trust sign verify replay pins help" -f -a "pins" -d 'Show the tools whose definitions changed since they were pinned, and accept the changes'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and not __fish_seen_subcommand_from init check explain test grade trust sign verify replay pins help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from init" -l from-log -d 'Draft the narrowest policy that allows what ran in these sessions; with none named, in all the project\'s' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from init" -l path -d 'Write only the policy, to this YAML file; `-` prints it' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from init" -s c -l config -d 'The config, or an Agent Wall file. By default, the project\'s' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from init" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from init" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from init" -s f -l force -d 'Replace the file if it exists'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from init" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from check" -s c -l config -d 'The config, or an Agent Wall file. By default, the project\'s' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from check" -l servers -d 'Also start the config\'s servers, and check tool and argument names against their lists'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from check" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from check" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from explain" -s t -l tool -d 'The tool, such as `mcp.fs.write_file` or `builtin.shell`' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from explain" -l args -d 'Its arguments, as a JSON object' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from explain" -s a -l arg -d 'One text argument; may be repeated' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from explain" -l session -d 'Judge it as the next call of this session, after all that was read there. By default, the latest' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from explain" -s c -l config -d 'The config, or an Agent Wall file. By default, the project\'s' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from explain" -l policy -d 'A policy to use instead of the config\'s' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from explain" -l grades -d 'Shipped grades for tools that the config does not grade, as `guard wrap` would choose them' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from explain" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from explain" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from test" -s c -l config -d 'The config, or an Agent Wall file. By default, the project\'s' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from test" -l policy -d 'A policy to use instead of the config\'s' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from test" -l grades -d 'Shipped grades for tools that the config does not grade, as `guard wrap` would choose them' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from test" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from test" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from grade" -s c -l config -d 'The config, or an Agent Wall file. By default, the project\'s' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from grade" -s w -l write -d 'Add the proposals to the config\'s `tool_defaults`, after asking which to keep'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from grade" -s y -l yes -d 'Keep them all, without asking'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from grade" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from grade" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from trust" -s c -l config -d 'The config. By default, the project\'s' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from trust" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from trust" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from trust" -s y -l yes -d 'Do not ask'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from trust" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from sign" -s c -l config -d 'The config, or an Agent Wall file. By default, the project\'s' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from sign" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from sign" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from sign" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from verify" -s c -l config -d 'The config, or an Agent Wall file. By default, the project\'s' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from verify" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from verify" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from replay" -s c -l config -d 'The config, or an Agent Wall file. By default, the project\'s' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from replay" -l policy -d 'A policy to use instead of the config\'s' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from replay" -l grades -d 'Shipped grades for tools that the config does not grade, as `guard wrap` would choose them' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from replay" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from replay" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from replay" -l all -d 'Every session of the project'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from replay" -l check -d 'Exit 1 if any call would be decided otherwise'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from replay" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from replay" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from pins" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from pins" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from pins" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from pins" -s y -l accept -l yes -d 'Accept the changes shown, without asking'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from pins" -l list -d 'List every pin'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from pins" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from pins" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "init" -d 'Write a short, commented starting policy, and point the project\'s config at it'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "check" -d 'Find mistakes in a config and its policy, and rules that can never decide a call'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "explain" -d 'Show what each stage of the gate makes of a call, and which rule decides it'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "test" -d 'Judge the calls in a file of cases, and fail if any gets another verdict than it expects'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "grade" -d 'List a server\'s tools, and propose a grade for each that has none'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "trust" -d 'Show what changed in a config and its policy, and put it in force, for running doors too'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "sign" -d 'Sign a policy\'s id, version and rules, and write the signature into its file'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "verify" -d 'Check that a pinned key signed exactly this policy'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "replay" -d 'Show which recorded calls a policy would decide otherwise'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "pins" -d 'Show the tools whose definitions changed since they were pinned, and accept the changes'
complete -c lodestar -n "__fish_lodestar_using_subcommand policy; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c lodestar -n "__fish_lodestar_using_subcommand report" -l since -d 'Sum up every session active since then: `7d`, `12h`, or a date and time in UTC' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand report" -s s -l sensitivity-ceiling -d 'Withhold the content of a session more sensitive than this: public, internal, confidential or secret' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand report" -s f -l format -d 'By default, text on a terminal, and otherwise Markdown or what the name given to --out says' -r -f -a "text\t''
markdown\t''
html\t''
json\t''"
complete -c lodestar -n "__fish_lodestar_using_subcommand report" -s o -l out -d 'Write to this file' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand report" -l raw-events -d 'End with the first N records of the log' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand report" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand report" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand report" -l json -d 'Short for --format json'
complete -c lodestar -n "__fish_lodestar_using_subcommand report" -l all -d 'List every call and belief, however many'
complete -c lodestar -n "__fish_lodestar_using_subcommand report" -l check -d 'Exit 1 unless all three opening answers are the good ones'
complete -c lodestar -n "__fish_lodestar_using_subcommand report" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand why" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand why" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand why" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand why" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand view" -l port -d 'The port on 127.0.0.1; 0 picks one [default: 61100, or any if that is taken]' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand view" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand view" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand view" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and not __fish_seen_subcommand_from list show verify help" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and not __fish_seen_subcommand_from list show verify help" -f -a "list" -d 'List sessions, the latest last'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and not __fish_seen_subcommand_from list show verify help" -f -a "show" -d 'Print a session\'s records, one a line'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and not __fish_seen_subcommand_from list show verify help" -f -a "verify" -d 'Check that no record was edited, deleted or cut off'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and not __fish_seen_subcommand_from list show verify help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from list" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from list" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from list" -l all -d 'Every project\'s sessions, not only those of the working folder'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from list" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from show" -l verdict -d 'Only calls that the gate judged so, with their approvals and outcomes' -r -f -a "allow\t''
hold\t''
deny\t''"
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from show" -l tool -d 'Only calls to this tool, by its whole or bare name; `*` is a wildcard' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from show" -l grep -d 'Only calls with this in their tool, arguments, rules or reasons, in any letter case' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from show" -l since -d 'Only records from then on: `30m`, `7d`, or a date and time in UTC' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from show" -l until -d 'Only records up to then' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from show" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from show" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from show" -s f -l follow -d 'Go on printing records as they are written'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from show" -l content -d 'Print each record\'s arguments or result in full beneath it'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from show" -l json -d 'Print the records as a JSON array or, with --follow, one object a line'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from verify" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from verify" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from verify" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from verify" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from help" -f -a "list" -d 'List sessions, the latest last'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from help" -f -a "show" -d 'Print a session\'s records, one a line'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from help" -f -a "verify" -d 'Check that no record was edited, deleted or cut off'
complete -c lodestar -n "__fish_lodestar_using_subcommand log; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -f -a "list" -d 'List beliefs in every state, the latest first'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -f -a "show" -d 'Show one belief: its evidence, its history and the decisions that rest on it'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -f -a "recall" -d 'Search beliefs as an agent would: only those that are supported, clean and fresh'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -f -a "decisions" -d 'List the declared decisions that rest on a belief which is now refuted, superseded or suspect'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -f -a "import" -d 'Read an export of mem0, Letta or Zep. All of it is unverified'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -f -a "export" -d 'Write the beliefs that are supported, clean and fresh as records of mem0, Letta or Zep'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -f -a "promote" -d 'Vouch for a belief, so that agents are given it. This needs an approver\'s key'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -f -a "contradict" -d 'Say that a belief is false'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -f -a "quarantine" -d 'Keep a belief from every agent, and flag the decisions that rest on it'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -f -a "clear" -d 'Lift a suspicion or a quarantine. This needs an approver\'s key'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -f -a "hide" -d 'Keep a belief from every agent, without doubting it'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -f -a "move" -d 'Make any other legal move. One that raises trust needs an approver\'s key'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -f -a "rebuild" -d 'Throw the index of beliefs away, and make it again from the logs'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and not __fish_seen_subcommand_from list show recall decisions import export promote contradict quarantine clear hide move rebuild help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from list" -l only -d 'Only those in this state, such as `unverified` or `quarantined`' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from list" -s n -l limit -d 'The most to list [default: 50 on a terminal, and otherwise all]' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from list" -s c -l config -d 'The config that names the project and pins its approvers [default: the project\'s own]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from list" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from list" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from list" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from show" -s c -l config -d 'The config that names the project and pins its approvers [default: the project\'s own]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from show" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from show" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from show" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from show" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from recall" -s n -l limit -d 'The most to return' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from recall" -l sensitivity-ceiling -d 'Nothing more sensitive than this [default: internal]' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from recall" -l scope -d 'Only this scope, such as `user:alice`' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from recall" -s c -l config -d 'The config that names the project and pins its approvers [default: the project\'s own]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from recall" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from recall" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from recall" -l unverified -l include-unverified -d 'Also what is unverified or stale, with its source'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from recall" -l audit -l all -d 'Every match, even one that is quarantined, hidden or secret'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from recall" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from recall" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from decisions" -s c -l config -d 'The config that names the project and pins its approvers [default: the project\'s own]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from decisions" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from decisions" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from decisions" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from decisions" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from import" -l scope -d 'What the memories belong to, such as `user:alice` [default: the project\'s scope]' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from import" -l sensitivity -d 'How sensitive they are [default: the config\'s `default_sensitivity`]' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from import" -s c -l config -d 'The config that names the project and pins its approvers [default: the project\'s own]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from import" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from import" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from import" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from import" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from export" -s f -l format -d '`mem0`, `letta` or `zep`' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from export" -s o -l out -d 'Write to this file instead of stdout' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from export" -l sensitivity-ceiling -d 'Nothing more sensitive than this [default: internal]' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from export" -l scope -d 'Only this scope, such as `user:alice`' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from export" -s c -l config -d 'The config that names the project and pins its approvers [default: the project\'s own]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from export" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from export" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from export" -l json -d 'Accepted for consistency: an export is always JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from export" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from promote" -s r -l reason -d 'Why, for the belief\'s history' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from promote" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from promote" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from promote" -s c -l config -d 'The config that names the project and pins its approvers [default: the project\'s own]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from promote" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from promote" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from promote" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from promote" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from contradict" -s r -l reason -d 'Why, for the belief\'s history' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from contradict" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from contradict" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from contradict" -s c -l config -d 'The config that names the project and pins its approvers [default: the project\'s own]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from contradict" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from contradict" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from contradict" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from contradict" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from quarantine" -s r -l reason -d 'Why, for the belief\'s history' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from quarantine" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from quarantine" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from quarantine" -s c -l config -d 'The config that names the project and pins its approvers [default: the project\'s own]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from quarantine" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from quarantine" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from quarantine" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from quarantine" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from clear" -s r -l reason -d 'Why, for the belief\'s history' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from clear" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from clear" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from clear" -s c -l config -d 'The config that names the project and pins its approvers [default: the project\'s own]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from clear" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from clear" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from clear" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from clear" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from hide" -s r -l reason -d 'Why, for the belief\'s history' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from hide" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from hide" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from hide" -s c -l config -d 'The config that names the project and pins its approvers [default: the project\'s own]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from hide" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from hide" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from hide" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from hide" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from move" -s r -l reason -d 'Why, for the belief\'s history' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from move" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from move" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from move" -s c -l config -d 'The config that names the project and pins its approvers [default: the project\'s own]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from move" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from move" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from move" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from move" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from rebuild" -s c -l config -d 'The config that names the project and pins its approvers [default: the project\'s own]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from rebuild" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from rebuild" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from rebuild" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from help" -f -a "list" -d 'List beliefs in every state, the latest first'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from help" -f -a "show" -d 'Show one belief: its evidence, its history and the decisions that rest on it'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from help" -f -a "recall" -d 'Search beliefs as an agent would: only those that are supported, clean and fresh'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from help" -f -a "decisions" -d 'List the declared decisions that rest on a belief which is now refuted, superseded or suspect'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from help" -f -a "import" -d 'Read an export of mem0, Letta or Zep. All of it is unverified'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from help" -f -a "export" -d 'Write the beliefs that are supported, clean and fresh as records of mem0, Letta or Zep'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from help" -f -a "promote" -d 'Vouch for a belief, so that agents are given it. This needs an approver\'s key'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from help" -f -a "contradict" -d 'Say that a belief is false'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from help" -f -a "quarantine" -d 'Keep a belief from every agent, and flag the decisions that rest on it'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from help" -f -a "clear" -d 'Lift a suspicion or a quarantine. This needs an approver\'s key'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from help" -f -a "hide" -d 'Keep a belief from every agent, without doubting it'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from help" -f -a "move" -d 'Make any other legal move. One that raises trust needs an approver\'s key'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from help" -f -a "rebuild" -d 'Throw the index of beliefs away, and make it again from the logs'
complete -c lodestar -n "__fish_lodestar_using_subcommand memory; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and not __fish_seen_subcommand_from run list new sign calibrate help" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and not __fish_seen_subcommand_from run list new sign calibrate help" -f -a "run" -d 'Run a pack of probes'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and not __fish_seen_subcommand_from run list new sign calibrate help" -f -a "list" -d 'Show packs and their probes. Nothing is run'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and not __fish_seen_subcommand_from run list new sign calibrate help" -f -a "new" -d 'Make a working pack in a new folder'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and not __fish_seen_subcommand_from run list new sign calibrate help" -f -a "sign" -d 'Sign a pack\'s manifest and every file in its folder, so that it does not load once altered'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and not __fish_seen_subcommand_from run list new sign calibrate help" -f -a "calibrate" -d 'Set stated confidence against how calls really ended'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and not __fish_seen_subcommand_from run list new sign calibrate help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from run" -l pack -d 'A first-party pack\'s name, a folder, or a manifest' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from run" -l only -d 'Run only the probes whose names have this in them' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from run" -s c -l config -d 'The config that scenarios run against, as it now stands [default: the project\'s]' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from run" -l timeout -d 'How long each probe may take' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from run" -l allow-env -d 'Pass this variable on to executable probes' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from run" -l junit -d 'Also write JUnit XML to this file' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from run" -l author-key -d 'Accept a pack that this author signed. Your pinned approvers are accepted too' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from run" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from run" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from run" -l allow-skips -d 'Let the run pass although a probe was skipped'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from run" -l no-record -d 'Do not log the run'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from run" -l require-signed -d 'Refuse a pack that is not signed'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from run" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from run" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from list" -l pack -d 'A first-party pack\'s name, a folder, or a manifest [default: every first-party pack]' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from list" -l author-key -d 'Accept a pack that this author signed. Your pinned approvers are accepted too' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from list" -l require-signed -d 'Refuse a pack that is not signed'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from list" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from list" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from new" -l from -d 'Turn this recorded session, or the latest, into the pack\'s scenario' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from new" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from new" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from new" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from sign" -l pack -d 'The pack\'s folder or manifest' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from sign" -s a -l approver -d 'Who signs. By default, whoever the key is pinned for' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from sign" -s k -l key -d 'The private key, or the .pub file of one in the SSH agent. By default, the PEM text in $LODESTAR_APPROVER_KEY, or else the key in Lodestar\'s home' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from sign" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from calibrate" -s p -l project -d 'Only this project' -r
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from calibrate" -s l -l log-root -d 'Read logs from here, instead of finding them' -r -F
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from calibrate" -l no-record -d 'Do not log the result'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from calibrate" -l json -d 'Print JSON'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from calibrate" -s h -l help -d 'Print help (see more with \'--help\')'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from help" -f -a "run" -d 'Run a pack of probes'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from help" -f -a "list" -d 'Show packs and their probes. Nothing is run'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from help" -f -a "new" -d 'Make a working pack in a new folder'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from help" -f -a "sign" -d 'Sign a pack\'s manifest and every file in its folder, so that it does not load once altered'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from help" -f -a "calibrate" -d 'Set stated confidence against how calls really ended'
complete -c lodestar -n "__fish_lodestar_using_subcommand harness; and __fish_seen_subcommand_from help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c lodestar -n "__fish_lodestar_using_subcommand completions" -s h -l help -d 'Print help'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and not __fish_seen_subcommand_from demo init doctor guard approve policy report why view log memory harness completions help" -f -a "demo" -d 'Watch a scripted agent being governed, in a temporary folder, and read its report'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and not __fish_seen_subcommand_from demo init doctor guard approve policy report why view log memory harness completions help" -f -a "init" -d 'Wire up this project\'s agents: a key, a config, hooks, and their MCP servers wrapped'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and not __fish_seen_subcommand_from demo init doctor guard approve policy report why view log memory harness completions help" -f -a "doctor" -d 'Check that governance really is on, and say where it ends'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and not __fish_seen_subcommand_from demo init doctor guard approve policy report why view log memory harness completions help" -f -a "guard" -d 'Stand between an agent and its tools'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and not __fish_seen_subcommand_from demo init doctor guard approve policy report why view log memory harness completions help" -f -a "approve" -d 'Decide held actions from a second terminal'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and not __fish_seen_subcommand_from demo init doctor guard approve policy report why view log memory harness completions help" -f -a "policy" -d 'Write, understand and sign the rules'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and not __fish_seen_subcommand_from demo init doctor guard approve policy report why view log memory harness completions help" -f -a "report" -d 'Tell what an agent did and why, and whether its log is intact'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and not __fish_seen_subcommand_from demo init doctor guard approve policy report why view log memory harness completions help" -f -a "why" -d 'Tell one action\'s story, from what the agent read to the outcome'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and not __fish_seen_subcommand_from demo init doctor guard approve policy report why view log memory harness completions help" -f -a "view" -d 'Serve the live dashboard on this machine. It can stop agents, but not resume or approve'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and not __fish_seen_subcommand_from demo init doctor guard approve policy report why view log memory harness completions help" -f -a "log" -d 'Read and check the raw record'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and not __fish_seen_subcommand_from demo init doctor guard approve policy report why view log memory harness completions help" -f -a "memory" -d 'See and govern what is believed, across sessions'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and not __fish_seen_subcommand_from demo init doctor guard approve policy report why view log memory harness completions help" -f -a "harness" -d 'Lock invariants in CI, and check confidence against outcomes'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and not __fish_seen_subcommand_from demo init doctor guard approve policy report why view log memory harness completions help" -f -a "completions" -d 'Print a shell\'s completion script'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and not __fish_seen_subcommand_from demo init doctor guard approve policy report why view log memory harness completions help" -f -a "help" -d 'Print this message or the help of the given subcommand(s)'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from guard" -f -a "mcp-proxy" -d 'Serve a config\'s MCP servers as one governed server, on stdin and stdout'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from guard" -f -a "wrap" -d 'Govern one MCP server, leaving its identity and tool names as they are'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from guard" -f -a "hook" -d 'Govern an agent\'s built-in tools. The client runs this, with its payload on stdin'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from guard" -f -a "stop" -d 'Throw the kill switch: every door refuses its next call, and every hold ends'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from guard" -f -a "resume" -d 'Release the kill switch. Once an approver is pinned, this needs their key'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from approve" -f -a "keygen" -d 'Make an approver\'s key, and print the entry that pins it'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from approve" -f -a "list" -d 'List the calls that are waiting for a decision, oldest first'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from approve" -f -a "show" -d 'Show a held call: its tool, its exact arguments and why it was held'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from approve" -f -a "grant" -d 'Let a held call run, once or for a while'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from approve" -f -a "deny" -d 'Refuse a held call'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from approve" -f -a "watch" -d 'Wait for held calls from all your projects, and decide each with one key'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from approve" -f -a "vouch" -d 'Vouch for a value or a source, for the rest of one session'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from approve" -f -a "clear" -d 'Declare harmless what a sentinel has seen so far in one session'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from approve" -f -a "revoke" -d 'End a standing grant now. This only tightens, so it needs no key'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "init" -d 'Write a short, commented starting policy, and point the project\'s config at it'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "check" -d 'Find mistakes in a config and its policy, and rules that can never decide a call'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "explain" -d 'Show what each stage of the gate makes of a call, and which rule decides it'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "test" -d 'Judge the calls in a file of cases, and fail if any gets another verdict than it expects'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "grade" -d 'List a server\'s tools, and propose a grade for each that has none'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "trust" -d 'Show what changed in a config and its policy, and put it in force, for running doors too'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "sign" -d 'Sign a policy\'s id, version and rules, and write the signature into its file'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "verify" -d 'Check that a pinned key signed exactly this policy'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "replay" -d 'Show which recorded calls a policy would decide otherwise'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from policy" -f -a "pins" -d 'Show the tools whose definitions changed since they were pinned, and accept the changes'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from log" -f -a "list" -d 'List sessions, the latest last'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from log" -f -a "show" -d 'Print a session\'s records, one a line'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from log" -f -a "verify" -d 'Check that no record was edited, deleted or cut off'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from memory" -f -a "list" -d 'List beliefs in every state, the latest first'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from memory" -f -a "show" -d 'Show one belief: its evidence, its history and the decisions that rest on it'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from memory" -f -a "recall" -d 'Search beliefs as an agent would: only those that are supported, clean and fresh'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from memory" -f -a "decisions" -d 'List the declared decisions that rest on a belief which is now refuted, superseded or suspect'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from memory" -f -a "import" -d 'Read an export of mem0, Letta or Zep. All of it is unverified'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from memory" -f -a "export" -d 'Write the beliefs that are supported, clean and fresh as records of mem0, Letta or Zep'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from memory" -f -a "promote" -d 'Vouch for a belief, so that agents are given it. This needs an approver\'s key'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from memory" -f -a "contradict" -d 'Say that a belief is false'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from memory" -f -a "quarantine" -d 'Keep a belief from every agent, and flag the decisions that rest on it'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from memory" -f -a "clear" -d 'Lift a suspicion or a quarantine. This needs an approver\'s key'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from memory" -f -a "hide" -d 'Keep a belief from every agent, without doubting it'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from memory" -f -a "move" -d 'Make any other legal move. One that raises trust needs an approver\'s key'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from memory" -f -a "rebuild" -d 'Throw the index of beliefs away, and make it again from the logs'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from harness" -f -a "run" -d 'Run a pack of probes'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from harness" -f -a "list" -d 'Show packs and their probes. Nothing is run'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from harness" -f -a "new" -d 'Make a working pack in a new folder'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from harness" -f -a "sign" -d 'Sign a pack\'s manifest and every file in its folder, so that it does not load once altered'
complete -c lodestar -n "__fish_lodestar_using_subcommand help; and __fish_seen_subcommand_from harness" -f -a "calibrate" -d 'Set stated confidence against how calls really ended'
