do $$ begin
    if current_setting('server_encoding') not in ('UTF8', 'SQL_ASCII') then
        raise 'its encoding is %; create it with ENCODING ''UTF8''', current_setting('server_encoding');
    end if;
    -- An administrator may have made it already, for a role that may not.
    if not exists (select from pg_namespace where nspname = 'lodestar') then
        create schema lodestar;
    end if;
end $$;

create table lodestar.migrations (
    version integer primary key,
    applied timestamptz not null default now()
);

-- One row a session log. `head` says how far it has been mirrored, and its host signs it.
create table lodestar.logs (
    id bigint generated always as identity primary key,
    host text not null,
    genesis text not null,
    project text not null,
    session text collate "C" not null,
    records bigint not null default 0,
    head text not null default '',
    signature text not null default '',
    updated timestamptz not null default now(),
    -- When its last open request lapses.
    held_until timestamptz,
    unique (host, genesis)
);
create index logs_by_session on lodestar.logs (session);
create index logs_by_project on lodestar.logs (project, updated);
create index logs_by_time on lodestar.logs (updated);
create index logs_with_holds on lodestar.logs (held_until) where held_until is not null;

create table lodestar.events (
    log bigint not null,
    seq bigint not null,
    -- The id of the action or request that the record introduces.
    name text collate "C",
    line text not null,
    content bytea,
    primary key (log, seq)
);
create index events_by_name on lodestar.events (name) where name is not null;

-- Signed answers on their way to the machine that holds the call.
create table lodestar.answers (
    id bigint generated always as identity primary key,
    log bigint not null,
    letter text not null,
    delivered boolean not null default false
);
create index answers_by_log on lodestar.answers (log);

-- In the rest, `source` is the log that a row was drawn from, and `folder` its host and folder.
create table lodestar.cursors (
    source text not null,
    session text not null,
    records bigint not null,
    body text not null,
    signature text not null,
    primary key (source, session)
);

-- A claim, with the evidence that one source has for it.
create table lodestar.beliefs (
    project text not null,
    belief bytea not null,
    source text not null,
    folder text not null,
    host text not null,
    topic bytea,
    observed boolean not null,
    last_seen bigint not null,
    words text not null,
    body text not null,
    signature text not null,
    primary key (project, belief, source)
);
create index beliefs_by_topic on lodestar.beliefs (topic) where topic is not null;

-- Each observation of a topic.
create table lodestar.readings (
    project text not null,
    topic bytea not null,
    at bigint not null,
    session text collate "C" not null,
    seq bigint not null,
    source text not null,
    folder text not null,
    host text not null,
    body text not null,
    signature text not null,
    primary key (project, topic, at, session, seq, source)
);

-- People's moves of a belief, and the decisions that rest on it.
create table lodestar.remarks (
    project text not null,
    belief bytea not null,
    is_move boolean not null,
    digest bytea not null,
    source text not null,
    folder text not null,
    body text not null,
    primary key (project, belief, digest, source)
);

-- Several times quicker than the default, where the server has it.
do $$ begin
    execute 'alter table lodestar.events alter line set compression lz4, alter content set compression lz4';
    execute 'alter table lodestar.beliefs alter words set compression lz4';
exception when feature_not_supported or syntax_error then null;
end $$
