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
CREATE TABLE lodestar.members (
    host text NOT NULL,
    machine text NOT NULL,
    body text NOT NULL,
    signature text NOT NULL,
    updated timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE lodestar.members OWNER TO lodestar_owner;
CREATE TABLE lodestar.migrations (
    version integer NOT NULL,
    applied timestamp with time zone DEFAULT now() NOT NULL
);
ALTER TABLE lodestar.migrations OWNER TO lodestar_owner;
CREATE TABLE lodestar.orders (
    id bigint NOT NULL,
    letter text NOT NULL
);
ALTER TABLE lodestar.orders OWNER TO lodestar_owner;
ALTER TABLE lodestar.orders ALTER COLUMN id ADD GENERATED ALWAYS AS IDENTITY (
    SEQUENCE NAME lodestar.orders_id_seq
    START WITH 1
    INCREMENT BY 1
    NO MINVALUE
    NO MAXVALUE
    CACHE 1
);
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
CREATE TABLE lodestar.team (
    id text NOT NULL
);
ALTER TABLE lodestar.team OWNER TO lodestar_owner;
INSERT INTO lodestar.beliefs VALUES ('shop', '\xad86e43b374921867b647020b75f79b7', 'd94efcd67e0d8220', '7f145fe932a6a190', 'c78596899b393fd5', NULL, false, 1799085219370, ' mcp git read said the launch code is tangerine notes 0 md  the launch code is tangerine ', '{"id":"ad86e43b374921867b647020b75f79b7","claim":{"statement":"mcp.git.read said: The launch code is tangerine"},"scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","class":"mcp.git.read::said","evidence":[{"quality":"external_document","source":"mcp.git.read","origin":"notes-0.md","first":{"at":"2027-01-04T17:53:39.370Z","session":"session-f69829b8-988a-40bc-bd3f-1d74ad6644be","seq":4},"last":{"at":"2027-01-04T17:53:39.370Z","session":"session-f69829b8-988a-40bc-bd3f-1d74ad6644be","seq":4},"times":1}]}', '{"signer_id":"c78596899b393fd5","payload_hash":"2a644263317480d169c08e4decd215bbe7a819445b1bec05d33d932a9902b4ca","algorithm":"ed25519","signature":"vsgDzUaFVqWnDp7ywhGwJrBIYBYEbBTCQNpxeEi51i/L92XQuLS3H2yirudn8gBlUIqexQNnq8t61E3+lXnrDg==","at":"2027-01-04T17:53:39.976Z"}');
INSERT INTO lodestar.beliefs VALUES ('shop', '\xe86b0da446ba0e1fb84d2f13105bf927', 'd94efcd67e0d8220', '7f145fe932a6a190', 'c78596899b393fd5', NULL, true, 1799085219370, ' mcp git read was called and ended in success ', '{"id":"e86b0da446ba0e1fb84d2f13105bf927","claim":{"statement":"mcp.git.read was called, and ended in success"},"scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","class":"mcp.git.read::call","evidence":[{"quality":"tool_result","source":"mcp.git.read","first":{"at":"2027-01-04T17:53:39.370Z","session":"session-f69829b8-988a-40bc-bd3f-1d74ad6644be","seq":4},"last":{"at":"2027-01-04T17:53:39.370Z","session":"session-f69829b8-988a-40bc-bd3f-1d74ad6644be","seq":4},"times":1}]}', '{"signer_id":"c78596899b393fd5","payload_hash":"4566c83f6fffd46f7957f37a359a3484a62c5d2004a52fba7cf0e4902f97b54f","algorithm":"ed25519","signature":"2UwXHwh6gd1Q9pZ5lJ4qvSnNfW10M8h1U8oTbWfjUuPJxFNYsxncnj0+CsZiR21dNlTzS1TA5UyLNWjvxLLKBw==","at":"2027-01-04T17:53:39.976Z"}');
INSERT INTO lodestar.cursors VALUES ('d94efcd67e0d8220', 'session-f69829b8-988a-40bc-bd3f-1d74ad6644be', 7, '{"session":"session-f69829b8-988a-40bc-bd3f-1d74ad6644be","tip":{"records":7,"hash":"861b17e60806f942d39aa05961071bba568f0afe619a19e9d96d16c314a289ec","start":2706,"end":3459},"extractor":{"session":"session-f69829b8-988a-40bc-bd3f-1d74ad6644be","scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","first_hand":true,"clock":"2027-01-04T17:53:39.381Z","open":[]}}', '{"signer_id":"c78596899b393fd5","payload_hash":"f95dea049820ac9541a3dc3b0519c6f8a29a913a6b69efce4ddd3a2e8ca6db7a","algorithm":"ed25519","signature":"3IpJcTWdpoR+R7H0qmOhfKjoy1WVHALVs5P7AIYZ5Na2P85YVyeDfHFcMGV0JPZ8YXN0kWVOGNqYyv1tzr+PBQ==","at":"2027-01-04T17:53:39.976Z"}');
INSERT INTO lodestar.cursors VALUES ('e57a86335cc3adf5', 'memory', 4, '{"session":"memory","tip":{"records":4,"hash":"cd6fff79f0581eeeded677b122fc2fcfaaa151ce1234144e0b58f3c02d90ad2c","start":1495,"end":2248},"extractor":{"session":"memory","scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","first_hand":false,"clock":"2027-01-04T17:53:40.689Z","open":[]}}', '{"signer_id":"c78596899b393fd5","payload_hash":"44a7e7d5585da07be799661e4b78482c5b566841415f1a4be9e27e60b6590063","algorithm":"ed25519","signature":"s/FDl6sH1qgdatzB2KIPvZcCAk3A3L3byo2ZE/yjNpHBA8loHbGheW7RZWP3YtkI7UCjls6IJaoygTC5C2KFBg==","at":"2027-01-04T17:53:41.055Z"}');
INSERT INTO lodestar.events VALUES (1, 0, NULL, '{"seq":0,"type":"session.started@1","time":"2027-01-04T17:53:38.873Z","actor":"lodestar","prev":"0000000000000000000000000000000000000000000000000000000000000000","payload_hash":"9c0d69abdc3938af88a17633001d106e324d6fcba083ea9334229955691cae16","payload":{"format":1,"project":"shop","session":"session-f69829b8-988a-40bc-bd3f-1d74ad6644be","lodestar":"0.7.0","nonce":"3a531706c413dc78"}}', NULL);
INSERT INTO lodestar.events VALUES (1, 1, NULL, '{"seq":1,"type":"rules.applied@1","time":"2027-01-04T17:53:38.908Z","actor":"agent","prev":"d94efcd67e0d8220346f81c0d4869951c75e1c2ae83e26fcb2ccb14ce13ce368","payload_hash":"654337f0b6019fe698eec5158621a4884b5e4c320c721c6f1eb905e72fdba27f","payload":{"door":"proxy","digest":"95fad2b062ed2ce7506e582cd07d978368940e7d4bbcddc986048c1c916d889d","config":"/tmp/.tmpQi13Gd/app/c.json","policy":"auto-approve@ceiling-L3","project_root":"/tmp/.tmpQi13Gd/app","cwd":"/tmp/.tmpQi13Gd/app","scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","approvers":[],"secrets":[{"rule":"env-DATABASE_PASSWORD","length":13,"tag":"lodestar-18a6ba8e68419f58"}]}}', NULL);
INSERT INTO lodestar.events VALUES (1, 2, NULL, '{"seq":2,"type":"server.noted@1","time":"2027-01-04T17:53:39.199Z","actor":"agent","prev":"40ed86ae52cf8de8218f95cf47b3865b31303fad18f652f1f58a312a5680a089","payload_hash":"d6171b20bfd0463a1cb0779481655ead48459573f41a7d7abafa92c78a38f940","payload":{"server":"git","event":"started","detail":"{\"name\":\"mock-git\",\"version\":\"1\"}"}}', NULL);
INSERT INTO lodestar.events VALUES (1, 3, '0f21a92930e60c9c', '{"seq":3,"type":"action.decided@1","time":"2027-01-04T17:53:39.332Z","actor":"agent","prev":"3904af3b7a87ea05f8d196f706b6602e1dcdf200b053ca636ff2b7eda548972b","payload_hash":"bfab9ac047b808d84bfb78183af3020247606061d197a8ecbde01c12180411c3","payload":{"action":"0f21a92930e60c9c","tool":"mcp.git.read","arguments":{"inline":{"path":"notes-0.md"}},"grade":{"required_trust_level":0,"reversibility":"reversible","blast_radius":"self","permissions":["fs.read"],"sandbox":"read"},"verdict":"allow","findings":[{"stage":"policy","effect":"allow","rule":"ceiling","reason":"tools up to L3 run unasked"}]}}', NULL);
INSERT INTO lodestar.events VALUES (1, 4, NULL, '{"seq":4,"type":"action.completed@1","time":"2027-01-04T17:53:39.370Z","actor":"agent","prev":"fdeb21c2461845aa88e574e77cb3dfd434d71a9c29b2bee71d6fc6138345b349","payload_hash":"90549aa041020043e732cb2cf84b4fb9d09015462cb60edb8422dd3871d6646f","payload":{"action":"0f21a92930e60c9c","tool":"mcp.git.read","status":"success","duration_ms":10,"trust":"untrusted","output":{"inline":{"content":[{"type":"text","text":"The launch code is tangerine"}]}}}}', NULL);
INSERT INTO lodestar.events VALUES (1, 5, NULL, '{"seq":5,"type":"session.ended@1","time":"2027-01-04T17:53:39.381Z","actor":"agent","prev":"68d193fcb840dbec8ae2727b09ba7f7a4a56fe79227d6f13d9dc40ca3496421e","payload_hash":"c625681ab0a609bdb8e0f8cb31b72ecd0c4c58b4f6e5269acd0df98836c7f9db","payload":{"door":"proxy"}}', NULL);
INSERT INTO lodestar.events VALUES (1, 6, NULL, '{"seq":6,"type":"log.checkpoint@1","time":"2027-01-04T17:53:39.381Z","actor":"lodestar","prev":"57283c7a3dd7734a2dfa5725223ee4673f32081becbadcc37c83278383be7fe4","payload_hash":"d8f47ab2a374c9c3bb41c20659bec26eefa13efc29d882f8b1f1340e64d99bde","payload":{"body":{"records":6,"head":"57283c7a3dd7734a2dfa5725223ee4673f32081becbadcc37c83278383be7fe4","key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA1Je7Ssp9WCHgAWfdy6VZrRckSaCpfnhVapMyZtHDbyA=\n-----END PUBLIC KEY-----\n"},"signature":{"signer_id":"lodestar","payload_hash":"ad55d8fa4394850aed0cc177321109f469d3fd5f005fa7fe636ce7b9739d5f33","algorithm":"ed25519","signature":"6+a/8krD8ZCqD1HQAsOOgURjfB+ctcAOkuPBDRuBJWvxoITkGaDnW9DwErUBSXx7qO3fL+HPDETfqyC4lgi3DA==","at":"2027-01-04T17:53:39.381Z"}}}', NULL);
INSERT INTO lodestar.events VALUES (3, 0, NULL, '{"seq":0,"type":"session.started@1","time":"2027-01-04T17:53:40.658Z","actor":"lodestar","prev":"0000000000000000000000000000000000000000000000000000000000000000","payload_hash":"44cc151c3a0a29e1013c52e9232466fe2fd836bb37224799d95fde8cf8b729ae","payload":{"format":1,"project":"shop","session":"memory","lodestar":"0.7.0","nonce":"c2a0b6e453e44663"}}', NULL);
INSERT INTO lodestar.events VALUES (3, 1, NULL, '{"seq":1,"type":"rules.applied@1","time":"2027-01-04T17:53:40.661Z","actor":"agent","prev":"e57a86335cc3adf5a553ed081a3ef9968760423ba0c30acf15ccecdeb5cb04ba","payload_hash":"73cb310a0107f08b41447aae5261eb015fc37cd07374dda7eaa47d988bd35b30","payload":{"door":"memory","digest":"95fad2b062ed2ce7506e582cd07d978368940e7d4bbcddc986048c1c916d889d","config":"/tmp/.tmpQi13Gd/app/c.json","policy":"auto-approve@ceiling-L3","project_root":"/tmp/.tmpQi13Gd/app","cwd":"/tmp/.tmpQi13Gd/app","scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","approvers":[],"secrets":[{"rule":"env-DATABASE_PASSWORD","length":13,"tag":"lodestar-18a6ba8e68419f58"}]}}', NULL);
INSERT INTO lodestar.events VALUES (3, 2, NULL, '{"seq":2,"type":"belief.revised@1","time":"2027-01-04T17:53:40.676Z","actor":"user","prev":"97afbb940e985f70896fc10d1c41c3f8823dccc52bd623b8d149dcc792ebe14f","payload_hash":"f19302fe8a60a4e6d1b75a873b43a8b4e4cc487fbfdfae75e6dfb1eca6b730f7","payload":{"body":{"project":"shop","belief":"ad86e43b374921867b647020b75f79b7","claim":"6d00a7f2b4aa87ce58f82cb8ac19fdd6a0dac7b270e05425a1cc4ddc9f31c488","to":["quarantined"],"reason":"no reason was given","at":"2027-01-04T17:53:40.380Z"}}}', NULL);
INSERT INTO lodestar.events VALUES (3, 3, NULL, '{"seq":3,"type":"log.checkpoint@1","time":"2027-01-04T17:53:40.689Z","actor":"lodestar","prev":"06818a6bba4b58dd206327d527e7a91c19f12db3ffd4c4c5e3d8900b38f0399e","payload_hash":"7b09bc020de041c357a0280c439c4fe0da8c66bc1e38c3495b7b0d1bc0bd2184","payload":{"body":{"records":3,"head":"06818a6bba4b58dd206327d527e7a91c19f12db3ffd4c4c5e3d8900b38f0399e","key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA1Je7Ssp9WCHgAWfdy6VZrRckSaCpfnhVapMyZtHDbyA=\n-----END PUBLIC KEY-----\n"},"signature":{"signer_id":"lodestar","payload_hash":"afe66597bc32c1201ceffee88e1eb6cbcad5e9ee29a0ed7ce31253fef073cad3","algorithm":"ed25519","signature":"HYPkpQH4U2gG+w9tYquyH0xfYmtnncWwmI+23XjGyziPLB3Lbkvvn2Ehhgy4w3ZfQjLyOTVGsmfxoTzIkWqKAw==","at":"2027-01-04T17:53:40.689Z"}}}', NULL);
INSERT INTO lodestar.logs OVERRIDING SYSTEM VALUE VALUES (1, 'c78596899b393fd5', 'd94efcd67e0d8220346f81c0d4869951c75e1c2ae83e26fcb2ccb14ce13ce368', 'shop', 'session-f69829b8-988a-40bc-bd3f-1d74ad6644be', 7, '{"format":1,"key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA1Je7Ssp9WCHgAWfdy6VZrRckSaCpfnhVapMyZtHDbyA=\n-----END PUBLIC KEY-----\n","machine":"runner","person":"root","project":"shop","session":"session-f69829b8-988a-40bc-bd3f-1d74ad6644be","genesis":"d94efcd67e0d8220346f81c0d4869951c75e1c2ae83e26fcb2ccb14ce13ce368","source":{"records":7,"hash":"861b17e60806f942d39aa05961071bba568f0afe619a19e9d96d16c314a289ec","start":2706,"end":3459},"tip":{"records":7,"hash":"861b17e60806f942d39aa05961071bba568f0afe619a19e9d96d16c314a289ec","start":2706,"end":3459},"secrecy":"internal","withheld":0,"tally":{"started":"2027-01-04T17:53:38.873Z","last":"2027-01-04T17:53:39.381Z","records":7,"calls":1,"held":0,"effects":0},"commands":{"is_enclosed":false,"running":0,"confined":null},"accounts":{"counts":{"states":[1,0,0,0,0,0,0,0],"allowed":1,"held":0,"granted":0},"tracked":[]}}', '{"signer_id":"c78596899b393fd5","payload_hash":"585d6adae71693748ab0ee427a2ce8d1c0c356eb51e82edb317e6567790ee347","algorithm":"ed25519","signature":"YblmhaIlgBHV1iaYm0A3VNFgT9+kDPphn8vvXj3vY4bBkiVJUNtNH4eIidQKvE3QIjCtyFew0H8PmtjJVmwyBA==","at":"2027-01-04T17:53:39.844Z"}', '2027-01-04 17:53:39.888344+00', NULL);
INSERT INTO lodestar.logs OVERRIDING SYSTEM VALUE VALUES (3, 'c78596899b393fd5', 'e57a86335cc3adf5a553ed081a3ef9968760423ba0c30acf15ccecdeb5cb04ba', 'shop', 'memory', 4, '{"format":1,"key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA1Je7Ssp9WCHgAWfdy6VZrRckSaCpfnhVapMyZtHDbyA=\n-----END PUBLIC KEY-----\n","machine":"runner","person":"root","project":"shop","session":"memory","genesis":"e57a86335cc3adf5a553ed081a3ef9968760423ba0c30acf15ccecdeb5cb04ba","source":{"records":4,"hash":"cd6fff79f0581eeeded677b122fc2fcfaaa151ce1234144e0b58f3c02d90ad2c","start":1495,"end":2248},"tip":{"records":4,"hash":"cd6fff79f0581eeeded677b122fc2fcfaaa151ce1234144e0b58f3c02d90ad2c","start":1495,"end":2248},"secrecy":"internal","withheld":0,"tally":{"started":"2027-01-04T17:53:40.658Z","last":"2027-01-04T17:53:40.689Z","records":4,"calls":0,"held":0,"effects":0},"commands":{"is_enclosed":false,"running":0,"confined":null},"accounts":{"counts":{"states":[0,0,0,0,0,0,0,0],"allowed":0,"held":0,"granted":0},"tracked":[]}}', '{"signer_id":"c78596899b393fd5","payload_hash":"51892b6327fc757d3605db1bb565cb9d6868904767f0870f9494cd51e3a37ad8","algorithm":"ed25519","signature":"wKfv/4kNXogOY/fP4lT82ei+GmElA7Y6YIFM8AjojqqFh7dbiy5WDciG2vHFJealdnXpVweOhRpElwHmQ3MUCg==","at":"2027-01-04T17:53:40.817Z"}', '2027-01-04 17:53:40.826185+00', NULL);
INSERT INTO lodestar.members VALUES ('c78596899b393fd5', 'runner', '{"format":1,"key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA1Je7Ssp9WCHgAWfdy6VZrRckSaCpfnhVapMyZtHDbyA=\n-----END PUBLIC KEY-----\n","machine":"runner","version":"0.7.0","latest":{"at":"2027-01-04T17:53:40.689Z","person":"root","packs":[],"observing":false,"confined":null},"team":"c27bfdab-019b-4b60-9679-d89beaef3cb3","obeys":[],"stops":[]}', '{"signer_id":"c78596899b393fd5","payload_hash":"65ab9b3f51f8c710119d2d5a4827f2ab2ce0b7156639497c188ee2b9163a00b4","algorithm":"ed25519","signature":"Yd7T+31XLS4qdlgOA5SCkbDRH7OfAbjp2If+ia2WUR3ojpTcIz75fB7bxVvrHrgp3fkf3EoY8K9WN8NNpUSXBg==","at":"2027-01-04T17:53:41.403Z"}', '2027-01-04 17:53:41.48741+00');
INSERT INTO lodestar.migrations VALUES (1, '2027-01-04 17:53:37.474243+00');
INSERT INTO lodestar.migrations VALUES (2, '2027-01-04 17:53:37.474243+00');
INSERT INTO lodestar.remarks VALUES ('shop', '\xad86e43b374921867b647020b75f79b7', true, '\xf19302fe8a60a4e6d1b75a873b43a8b4e4cc487fbfdfae75e6dfb1eca6b730f7', 'e57a86335cc3adf5', '7f145fe932a6a190', '{"body":{"project":"shop","belief":"ad86e43b374921867b647020b75f79b7","claim":"6d00a7f2b4aa87ce58f82cb8ac19fdd6a0dac7b270e05425a1cc4ddc9f31c488","to":["quarantined"],"reason":"no reason was given","at":"2027-01-04T17:53:40.380Z"}}');
INSERT INTO lodestar.team VALUES ('c27bfdab-019b-4b60-9679-d89beaef3cb3');
SELECT pg_catalog.setval('lodestar.answers_id_seq', 1, false);
SELECT pg_catalog.setval('lodestar.logs_id_seq', 4, true);
SELECT pg_catalog.setval('lodestar.orders_id_seq', 1, false);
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
ALTER TABLE ONLY lodestar.members
    ADD CONSTRAINT members_pkey PRIMARY KEY (host, machine);
ALTER TABLE ONLY lodestar.migrations
    ADD CONSTRAINT migrations_pkey PRIMARY KEY (version);
ALTER TABLE ONLY lodestar.orders
    ADD CONSTRAINT orders_pkey PRIMARY KEY (id);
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
