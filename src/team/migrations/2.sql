-- Tells this team from any other. An order names it, so that none can be carried to another database.
create table lodestar.team (id text not null);
insert into lodestar.team values (gen_random_uuid());

-- What approvers have signed for every machine: stops, resumptions and revocations.
create table lodestar.orders (
    id bigint generated always as identity primary key,
    letter text not null
);

-- What each machine last said of itself. Runners may share a key, and so a `host`.
create table lodestar.members (
    host text not null,
    machine text not null,
    body text not null,
    signature text not null,
    updated timestamptz not null default now(),
    primary key (host, machine)
);

-- Roles that were set up for the first version get the like rights to these tables.
do $$ declare given record; begin
    for given in
        select wanted.rights, case when acl.grantee = 0 then 'public' else acl.grantee::regrole::text end as role
        from (values
            ('lodestar.logs', 'SELECT', 'select on lodestar.team, lodestar.orders, lodestar.members'),
            ('lodestar.answers', 'INSERT', 'insert on lodestar.orders'),
            ('lodestar.logs', 'INSERT', 'insert, update on lodestar.members')
        ) as wanted (model, privilege, rights)
        join pg_class model on model.oid = wanted.model::regclass
        cross join aclexplode(model.relacl) acl
        where acl.privilege_type = wanted.privilege
    loop
        execute format('grant %s to %s', given.rights, given.role);
    end loop;
end $$
