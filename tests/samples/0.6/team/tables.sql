SELECT pg_catalog.set_config('search_path', '', false);
CREATE SCHEMA lodestar;
ALTER SCHEMA lodestar OWNER TO lodestar_owner;
CREATE TABLE lodestar.answers (
    id bigint NOT NULL,
    log bigint NOT NULL,
    letter text NOT NULL,
    delivered boolean DEFAULT false NOT NULL
);
ALTER TABLE lodestar.answers OWNER TO lodestar_owner;
ALTER TABLE lodestar.answers ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lodestar.answers_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE lodestar.beliefs (
    project text NOT NULL,
    belief bytea NOT NULL,
    source text NOT NULL,
    folder text NOT NULL,
    host text NOT NULL,
    topic bytea,
    observed boolean NOT NULL,
    last_seen bigint NOT NULL,
    words text NOT NULL,
    body text NOT NULL,
    signature text NOT NULL
);
ALTER TABLE ONLY lodestar.beliefs ALTER COLUMN words SET COMPRESSION lz4;
ALTER TABLE lodestar.beliefs OWNER TO lodestar_owner;
CREATE TABLE lodestar.cursors (
    source text NOT NULL,
    session text NOT NULL,
    records bigint NOT NULL,
    body text NOT NULL,
    signature text NOT NULL
);
ALTER TABLE lodestar.cursors OWNER TO lodestar_owner;
CREATE TABLE lodestar.events (
    log bigint NOT NULL,
    seq bigint NOT NULL,
    name text COLLATE pg_catalog."C",
    line text NOT NULL,
    content bytea
);
ALTER TABLE ONLY lodestar.events ALTER COLUMN line SET COMPRESSION lz4;
ALTER TABLE ONLY lodestar.events ALTER COLUMN content SET COMPRESSION lz4;
ALTER TABLE lodestar.events OWNER TO lodestar_owner;
CREATE TABLE lodestar.logs (
    id bigint NOT NULL,
    host text NOT NULL,
    genesis text NOT NULL,
    project text NOT NULL,
    session text NOT NULL COLLATE pg_catalog."C",
    records bigint DEFAULT 0 NOT NULL,
    head text DEFAULT ''::text NOT NULL,
    signature text DEFAULT ''::text NOT NULL,
    updated timestamp with time zone DEFAULT now() NOT NULL,
    held_until timestamp with time zone
);
ALTER TABLE lodestar.logs OWNER TO lodestar_owner;
ALTER TABLE lodestar.logs ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lodestar.logs_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
CREATE TABLE lodestar.migrations (
    version integer NOT NULL,
    applied timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE lodestar.migrations OWNER TO lodestar_owner;
CREATE TABLE lodestar.readings (
    project text NOT NULL,
    topic bytea NOT NULL,
    at bigint NOT NULL,
    session text NOT NULL COLLATE pg_catalog."C",
    seq bigint NOT NULL,
    source text NOT NULL,
    folder text NOT NULL,
    host text NOT NULL,
    body text NOT NULL,
    signature text NOT NULL
);
ALTER TABLE lodestar.readings OWNER TO lodestar_owner;
CREATE TABLE lodestar.remarks (
    project text NOT NULL,
    belief bytea NOT NULL,
    is_move boolean NOT NULL,
    digest bytea NOT NULL,
    source text NOT NULL,
    folder text NOT NULL,
    body text NOT NULL
);
ALTER TABLE lodestar.remarks OWNER TO lodestar_owner;
INSERT INTO lodestar.beliefs VALUES ('shop', '\xad86e43b374921867b647020b75f79b7', '46fa79670dc7d7b5', 'ee816467fa2b5b9a', 'e30190aac22529bb', NULL, false, 1798880512054, ' mcp git read said the launch code is tangerine notes 0 md  the launch code is tangerine ', '{"id":"ad86e43b374921867b647020b75f79b7","claim":{"statement":"mcp.git.read said: The launch code is tangerine"},"scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","class":"mcp.git.read::said","evidence":[{"quality":"external_document","source":"mcp.git.read","origin":"notes-0.md","first":{"at":"2027-01-02T09:01:52.054Z","session":"session-6ba689b4-fe46-422e-a98c-f6d76d7975a1","seq":4},"last":{"at":"2027-01-02T09:01:52.054Z","session":"session-6ba689b4-fe46-422e-a98c-f6d76d7975a1","seq":4},"times":1}]}', '{"signer_id":"e30190aac22529bb","payload_hash":"bb1b84528c5cfa445853449542c460ce4c44999824ad2622fc5994b11cc60470","algorithm":"ed25519","signature":"VhqGikvzVX0vy+5MxAiaj96+aZ6SHFeMU18IhVKF/HmXFDEhOB8UVHxtmFJumqoj8ylWOw4RvI5K5T/JEwZ9Aw==","at":"2027-01-02T09:01:52.189Z"}');
INSERT INTO lodestar.beliefs VALUES ('shop', '\xe86b0da446ba0e1fb84d2f13105bf927', '46fa79670dc7d7b5', 'ee816467fa2b5b9a', 'e30190aac22529bb', NULL, true, 1798880512054, ' mcp git read was called and ended in success ', '{"id":"e86b0da446ba0e1fb84d2f13105bf927","claim":{"statement":"mcp.git.read was called, and ended in success"},"scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","class":"mcp.git.read::call","evidence":[{"quality":"tool_result","source":"mcp.git.read","first":{"at":"2027-01-02T09:01:52.054Z","session":"session-6ba689b4-fe46-422e-a98c-f6d76d7975a1","seq":4},"last":{"at":"2027-01-02T09:01:52.054Z","session":"session-6ba689b4-fe46-422e-a98c-f6d76d7975a1","seq":4},"times":1}]}', '{"signer_id":"e30190aac22529bb","payload_hash":"7296eedc2dcb279636a6566466bf17c699854e2e20f1acc42b319cfea08704aa","algorithm":"ed25519","signature":"zsH7yFpGc8XlTpFokbX1gj2z3evYsAAjC2vPp5sEZds5d0pvbeuxuWN+DAqO2+HWdigjJe57VrJeZ6+VZhi1Ag==","at":"2027-01-02T09:01:52.189Z"}');
INSERT INTO lodestar.cursors VALUES ('46fa79670dc7d7b5', 'session-6ba689b4-fe46-422e-a98c-f6d76d7975a1', 7, '{"session":"session-6ba689b4-fe46-422e-a98c-f6d76d7975a1","tip":{"records":7,"hash":"268d2cd4e8955a5dc89f6f3e2fb1113ab66b7ecba2f31237ee005172816e249f","start":2615,"end":3368},"extractor":{"session":"session-6ba689b4-fe46-422e-a98c-f6d76d7975a1","scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","first_hand":true,"clock":"2027-01-02T09:01:52.068Z","open":[]}}', '{"signer_id":"e30190aac22529bb","payload_hash":"86142ff4f991371ca1aec5d1c2f48cb13a9029835f8d21e5b3dc6699d81ce81b","algorithm":"ed25519","signature":"v0oTnEd42I4hlEUfkyU6gxI13GBom1lZ2pi2lAnRlBZH5HKVRLpvsrIsg2tW7SVe0+M60VWgn6jpJ1dEwpfIBw==","at":"2027-01-02T09:01:52.189Z"}');
INSERT INTO lodestar.cursors VALUES ('e150f6d3d0c8e976', 'memory', 4, '{"session":"memory","tip":{"records":4,"hash":"635d0cddfd15ae29d55d8ecb10d9bcf0904d023ff62f1297c26b5da967f48162","start":1404,"end":2157},"extractor":{"session":"memory","scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","first_hand":false,"clock":"2027-01-02T09:01:52.516Z","open":[]}}', '{"signer_id":"e30190aac22529bb","payload_hash":"a2b0276479477cd014f1a4a36866265b7144d90579e982ea01b57ea1ba48fd01","algorithm":"ed25519","signature":"9jmfeCUmYbP04oiR42s4ilqafNLMxQtDdZ1Q4xoCZGsQ968OMji0lgFxUS6GcHztNiTX2XgO07IudGl6RLEFDQ==","at":"2027-01-02T09:01:52.580Z"}');
INSERT INTO lodestar.events VALUES (1, 0, NULL, '{"seq":0,"type":"session.started@1","time":"2027-01-02T09:01:51.962Z","actor":"lodestar","prev":"0000000000000000000000000000000000000000000000000000000000000000","payload_hash":"66a47f3c1f4190eddbfc7fb0da6478ef2f269fea8bd39b0c4752b87341f9f0ae","payload":{"format":1,"project":"shop","session":"session-6ba689b4-fe46-422e-a98c-f6d76d7975a1","lodestar":"0.6.0","nonce":"c5e44f99a5712e39"}}', NULL);
INSERT INTO lodestar.events VALUES (1, 1, NULL, '{"seq":1,"type":"rules.applied@1","time":"2027-01-02T09:01:51.963Z","actor":"agent","prev":"46fa79670dc7d7b5bfe6c759d08bdc651b6b2ba242fb035dad21aeb50372427c","payload_hash":"2aab0c5e09c2755d7b3f853bc6852710fbbcff6919185ed7db1be9f76bc04c64","payload":{"door":"proxy","digest":"77e47731cae5b853ee4020efe89193e3644d722ada5563414e12974d23b5aa85","config":"/tmp/.tmpTDmd7A/app/c.json","policy":"auto-approve@ceiling-L3","project_root":"/tmp/.tmpTDmd7A/app","cwd":"/tmp/.tmpTDmd7A/app","scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","approvers":[]}}', NULL);
INSERT INTO lodestar.events VALUES (1, 2, NULL, '{"seq":2,"type":"server.noted@1","time":"2027-01-02T09:01:52.019Z","actor":"agent","prev":"c1a70734c4ec762ba30cd9313df13916fe9515a85972edf32f9a19bc8a62d903","payload_hash":"d6171b20bfd0463a1cb0779481655ead48459573f41a7d7abafa92c78a38f940","payload":{"server":"git","event":"started","detail":"{\"name\":\"mock-git\",\"version\":\"1\"}"}}', NULL);
INSERT INTO lodestar.events VALUES (1, 3, '7ecd3e71eadeec13', '{"seq":3,"type":"action.decided@1","time":"2027-01-02T09:01:52.027Z","actor":"agent","prev":"f339b8d8b5fdc28a141bf27986c170098605edfbbe73af4339eb8cd76846028b","payload_hash":"a2623ff569d61291f87f2a4326c3eda5416492d61286fbd97639605ae810c87c","payload":{"action":"7ecd3e71eadeec13","tool":"mcp.git.read","arguments":{"inline":{"path":"notes-0.md"}},"grade":{"required_trust_level":0,"reversibility":"reversible","blast_radius":"self","permissions":["fs.read"],"sandbox":"read"},"verdict":"allow","findings":[{"stage":"policy","effect":"allow","rule":"ceiling","reason":"tools up to L3 run unasked"}]}}', NULL);
INSERT INTO lodestar.events VALUES (1, 4, NULL, '{"seq":4,"type":"action.completed@1","time":"2027-01-02T09:01:52.054Z","actor":"agent","prev":"3f21372246a4277a18006dd9bda37f20663459635e53091da577a17c1fd45e94","payload_hash":"be2305079103b588381b2202dcee4fdd5c3842b6745fa914bf0c0c0e15fe89de","payload":{"action":"7ecd3e71eadeec13","tool":"mcp.git.read","status":"success","duration_ms":25,"trust":"untrusted","output":{"inline":{"content":[{"type":"text","text":"The launch code is tangerine"}]}}}}', NULL);
INSERT INTO lodestar.events VALUES (1, 5, NULL, '{"seq":5,"type":"session.ended@1","time":"2027-01-02T09:01:52.068Z","actor":"agent","prev":"f6982362571fcc3d58f6c8a24d3695ef833f6a9a040c214069cd4d74682e24b1","payload_hash":"c625681ab0a609bdb8e0f8cb31b72ecd0c4c58b4f6e5269acd0df98836c7f9db","payload":{"door":"proxy"}}', NULL);
INSERT INTO lodestar.events VALUES (1, 6, NULL, '{"seq":6,"type":"log.checkpoint@1","time":"2027-01-02T09:01:52.068Z","actor":"lodestar","prev":"31aa14e94b7ce00dd1de8b60f94e5ed297d5a80d632b82a192abc8691d393821","payload_hash":"e4fea9f0f83415869fb70834f01c77614416df562b8cb95be18e1b5b6289c338","payload":{"body":{"records":6,"head":"31aa14e94b7ce00dd1de8b60f94e5ed297d5a80d632b82a192abc8691d393821","key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEAtgKyfedVNRKtmAI2wdrQWCcYlhtaNk9YRuFIkgauPNE=\n-----END PUBLIC KEY-----\n"},"signature":{"signer_id":"lodestar","payload_hash":"15cd350b0f7acc179569e4c75455eabb25ffd9a11b95e3ac34ae799afc695524","algorithm":"ed25519","signature":"p66JhVEoGu6ytKD2OL5QBcMWoiPU5s1soMxeVCMWXGbRAqhRHxuuIy00QBHjhCymnclPz90DA4Z+5srnJpjBAA==","at":"2027-01-02T09:01:52.068Z"}}}', NULL);
INSERT INTO lodestar.events VALUES (3, 0, NULL, '{"seq":0,"type":"session.started@1","time":"2027-01-02T09:01:52.511Z","actor":"lodestar","prev":"0000000000000000000000000000000000000000000000000000000000000000","payload_hash":"20e920aae7ff8af431fc817a9eabeb1b1f23600b6768d6093fbcab6574a1727f","payload":{"format":1,"project":"shop","session":"memory","lodestar":"0.6.0","nonce":"283028b29f1f8885"}}', NULL);
INSERT INTO lodestar.events VALUES (3, 1, NULL, '{"seq":1,"type":"rules.applied@1","time":"2027-01-02T09:01:52.511Z","actor":"agent","prev":"e150f6d3d0c8e976590902812c8384f8966fa5e67065f77c1da0ee3f16d1f70e","payload_hash":"ecb155fef6ce88af74df242f4b358083da285ed2f4ebdaf19c8199df77dca84b","payload":{"door":"memory","digest":"77e47731cae5b853ee4020efe89193e3644d722ada5563414e12974d23b5aa85","config":"/tmp/.tmpTDmd7A/app/c.json","policy":"auto-approve@ceiling-L3","project_root":"/tmp/.tmpTDmd7A/app","cwd":"/tmp/.tmpTDmd7A/app","scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","approvers":[]}}', NULL);
INSERT INTO lodestar.events VALUES (3, 2, NULL, '{"seq":2,"type":"belief.revised@1","time":"2027-01-02T09:01:52.511Z","actor":"user","prev":"afd674979fac987e25bae275cd6372e89414213fcc5f6d2b66d3ef38f4493f9e","payload_hash":"adf45b68eb6c3fa4c4a0e169814882287de79a7f9d5ed6489b7623db67f42b93","payload":{"body":{"project":"shop","belief":"ad86e43b374921867b647020b75f79b7","claim":"6d00a7f2b4aa87ce58f82cb8ac19fdd6a0dac7b270e05425a1cc4ddc9f31c488","to":["quarantined"],"reason":"no reason was given","at":"2027-01-02T09:01:52.453Z"}}}', NULL);
INSERT INTO lodestar.events VALUES (3, 3, NULL, '{"seq":3,"type":"log.checkpoint@1","time":"2027-01-02T09:01:52.516Z","actor":"lodestar","prev":"528c64784050ba335b9254a0d0739548f83d82f7ad968fe69572e2653c2c3d7d","payload_hash":"ff15cd292d40f2d7516b22fccb08f6b762ab2fd172a6f280be866767f3577983","payload":{"body":{"records":3,"head":"528c64784050ba335b9254a0d0739548f83d82f7ad968fe69572e2653c2c3d7d","key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEAtgKyfedVNRKtmAI2wdrQWCcYlhtaNk9YRuFIkgauPNE=\n-----END PUBLIC KEY-----\n"},"signature":{"signer_id":"lodestar","payload_hash":"5166cea8c8053ba96b6c70aa434469f1ee4b835ec37d14bd08d5d33de263278e","algorithm":"ed25519","signature":"cfRkyCkIPkdPfXV1r0q1s85JD7TmwG8GyirfyXpWnOAphad3QdDV0QmSDztcmF+trVIIg0XqsIvZ7tUemeVBAA==","at":"2027-01-02T09:01:52.516Z"}}}', NULL);
INSERT INTO lodestar.logs OVERRIDING SYSTEM VALUE VALUES (1, 'e30190aac22529bb', '46fa79670dc7d7b5bfe6c759d08bdc651b6b2ba242fb035dad21aeb50372427c', 'shop', 'session-6ba689b4-fe46-422e-a98c-f6d76d7975a1', 7, '{"format":1,"key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEAtgKyfedVNRKtmAI2wdrQWCcYlhtaNk9YRuFIkgauPNE=\n-----END PUBLIC KEY-----\n","machine":"vm","project":"shop","session":"session-6ba689b4-fe46-422e-a98c-f6d76d7975a1","genesis":"46fa79670dc7d7b5bfe6c759d08bdc651b6b2ba242fb035dad21aeb50372427c","source":{"records":7,"hash":"268d2cd4e8955a5dc89f6f3e2fb1113ab66b7ecba2f31237ee005172816e249f","start":2615,"end":3368},"tip":{"records":7,"hash":"268d2cd4e8955a5dc89f6f3e2fb1113ab66b7ecba2f31237ee005172816e249f","start":2615,"end":3368},"secrecy":"internal","withheld":0,"tally":{"started":"2027-01-02T09:01:51.962Z","last":"2027-01-02T09:01:52.068Z","records":7,"calls":1,"held":0,"denied":0}}', '{"signer_id":"e30190aac22529bb","payload_hash":"ddc2f84bfef95b804c22b7202b6240770c7eb0a03f7b7cff2bfee7a477911635","algorithm":"ed25519","signature":"W5Xj1KP9AMxy8NpCW5KRSkbvKn8/tULKMJha4Y2BE4+aM5bsEbOrD5+48Y/9a4FpMbvbGmgowQ1R9wkBX5wPBQ==","at":"2027-01-02T09:01:52.180Z"}', '2027-01-02 09:01:52.180677+00', NULL);
INSERT INTO lodestar.logs OVERRIDING SYSTEM VALUE VALUES (3, 'e30190aac22529bb', 'e150f6d3d0c8e976590902812c8384f8966fa5e67065f77c1da0ee3f16d1f70e', 'shop', 'memory', 4, '{"format":1,"key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEAtgKyfedVNRKtmAI2wdrQWCcYlhtaNk9YRuFIkgauPNE=\n-----END PUBLIC KEY-----\n","machine":"vm","project":"shop","session":"memory","genesis":"e150f6d3d0c8e976590902812c8384f8966fa5e67065f77c1da0ee3f16d1f70e","source":{"records":4,"hash":"635d0cddfd15ae29d55d8ecb10d9bcf0904d023ff62f1297c26b5da967f48162","start":1404,"end":2157},"tip":{"records":4,"hash":"635d0cddfd15ae29d55d8ecb10d9bcf0904d023ff62f1297c26b5da967f48162","start":1404,"end":2157},"secrecy":"internal","withheld":0,"tally":{"started":"2027-01-02T09:01:52.511Z","last":"2027-01-02T09:01:52.516Z","records":4,"calls":0,"held":0,"denied":0}}', '{"signer_id":"e30190aac22529bb","payload_hash":"cc84eb83ef57668b3e52e065c03a590a448ee5a8b2650c1625f6b9a0179f6234","algorithm":"ed25519","signature":"hSOgprxJS5+B8x467sy65hpGgWzgLfaxmFVqhrETuap/3j9X4BU2ajo9EtywGOe2rHQB9b4TXzkhiD7YzV+6BA==","at":"2027-01-02T09:01:52.571Z"}', '2027-01-02 09:01:52.574131+00', NULL);
INSERT INTO lodestar.migrations VALUES (1, '2027-01-02 09:01:51.50436+00');
INSERT INTO lodestar.remarks VALUES ('shop', '\xad86e43b374921867b647020b75f79b7', true, '\xadf45b68eb6c3fa4c4a0e169814882287de79a7f9d5ed6489b7623db67f42b93', 'e150f6d3d0c8e976', 'ee816467fa2b5b9a', '{"body":{"project":"shop","belief":"ad86e43b374921867b647020b75f79b7","claim":"6d00a7f2b4aa87ce58f82cb8ac19fdd6a0dac7b270e05425a1cc4ddc9f31c488","to":["quarantined"],"reason":"no reason was given","at":"2027-01-02T09:01:52.453Z"}}');
SELECT pg_catalog.setval('lodestar.answers_id_seq', 1, false);
SELECT pg_catalog.setval('lodestar.logs_id_seq', 5, true);
ALTER TABLE ONLY lodestar.answers
    ADD CONSTRAINT answers_pkey PRIMARY KEY (id);
ALTER TABLE ONLY lodestar.beliefs
    ADD CONSTRAINT beliefs_pkey PRIMARY KEY (project, belief, source);
ALTER TABLE ONLY lodestar.cursors
    ADD CONSTRAINT cursors_pkey PRIMARY KEY (source, session);
ALTER TABLE ONLY lodestar.events
    ADD CONSTRAINT events_pkey PRIMARY KEY (log, seq);
ALTER TABLE ONLY lodestar.logs
    ADD CONSTRAINT logs_host_genesis_key UNIQUE (host, genesis);
ALTER TABLE ONLY lodestar.logs
    ADD CONSTRAINT logs_pkey PRIMARY KEY (id);
ALTER TABLE ONLY lodestar.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY lodestar.readings
    ADD CONSTRAINT readings_pkey PRIMARY KEY (project, topic, at, session, seq, source);
ALTER TABLE ONLY lodestar.remarks
    ADD CONSTRAINT remarks_pkey PRIMARY KEY (project, belief, digest, source);
CREATE INDEX answers_by_log ON lodestar.answers USING btree (log);
CREATE INDEX beliefs_by_topic ON lodestar.beliefs USING btree (topic) WHERE (topic IS NOT NULL);
CREATE INDEX events_by_name ON lodestar.events USING btree (name) WHERE (name IS NOT NULL);
CREATE INDEX logs_by_project ON lodestar.logs USING btree (project, updated);
CREATE INDEX logs_by_session ON lodestar.logs USING btree (session);
CREATE INDEX logs_by_time ON lodestar.logs USING btree (updated);
CREATE INDEX logs_with_holds ON lodestar.logs USING btree (held_until) WHERE (held_until IS NOT NULL);
