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
INSERT INTO lodestar.beliefs VALUES ('shop', '\xad86e43b374921867b647020b75f79b7', '46cd3ae5fc39d7b2', 'efebc8f16c685faa', '9c4c3ecc5896f22a', NULL, false, 1799085216557, ' mcp git read said the launch code is tangerine notes 0 md  the launch code is tangerine ', '{"id":"ad86e43b374921867b647020b75f79b7","claim":{"statement":"mcp.git.read said: The launch code is tangerine"},"scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","class":"mcp.git.read::said","evidence":[{"quality":"external_document","source":"mcp.git.read","origin":"notes-0.md","first":{"at":"2027-01-04T17:53:36.557Z","session":"session-7531aa7a-8325-429e-bdd3-f4923b60d24d","seq":4},"last":{"at":"2027-01-04T17:53:36.557Z","session":"session-7531aa7a-8325-429e-bdd3-f4923b60d24d","seq":4},"times":1}]}', '{"signer_id":"9c4c3ecc5896f22a","payload_hash":"6a771acb63c0f7f63272eeb55cc8bb188197bf91822335d6d51c400b6fa4a96a","algorithm":"ed25519","signature":"IbhOvNdCZfiCesqOFl7glZEcRO9sC+lkGEXn6MztCBPojaDykD2QrF1ubNqcNuiqlvsbuGLMPYh6Nl7JmfTrAg==","at":"2027-01-04T17:53:37.327Z"}');
INSERT INTO lodestar.beliefs VALUES ('shop', '\xe86b0da446ba0e1fb84d2f13105bf927', '46cd3ae5fc39d7b2', 'efebc8f16c685faa', '9c4c3ecc5896f22a', NULL, true, 1799085216557, ' mcp git read was called and ended in success ', '{"id":"e86b0da446ba0e1fb84d2f13105bf927","claim":{"statement":"mcp.git.read was called, and ended in success"},"scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","class":"mcp.git.read::call","evidence":[{"quality":"tool_result","source":"mcp.git.read","first":{"at":"2027-01-04T17:53:36.557Z","session":"session-7531aa7a-8325-429e-bdd3-f4923b60d24d","seq":4},"last":{"at":"2027-01-04T17:53:36.557Z","session":"session-7531aa7a-8325-429e-bdd3-f4923b60d24d","seq":4},"times":1}]}', '{"signer_id":"9c4c3ecc5896f22a","payload_hash":"9f0f84907ae89b62bfc8f72a3227bea508282a06b86cfde10bd75e46291579fc","algorithm":"ed25519","signature":"vTmIwvqVAaMz4yJL/sljNth4RvJ6ynCXg7BjuTLyEgveGtIxNEqOUavjXmN4TlKukhnMu6/Q+4Cxohe00IE3Cg==","at":"2027-01-04T17:53:37.327Z"}');
INSERT INTO lodestar.cursors VALUES ('46cd3ae5fc39d7b2', 'session-7531aa7a-8325-429e-bdd3-f4923b60d24d', 7, '{"session":"session-7531aa7a-8325-429e-bdd3-f4923b60d24d","tip":{"records":7,"hash":"1057ec85569651a77e99441a845a82deb9a3fc0cece9476d0b44809f72398ec0","start":2858,"end":3611},"extractor":{"session":"session-7531aa7a-8325-429e-bdd3-f4923b60d24d","scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","first_hand":true,"clock":"2027-01-04T17:53:36.561Z","open":[]}}', '{"signer_id":"9c4c3ecc5896f22a","payload_hash":"ce564f3d02c8cbe81b872b9918160d6e878991e0b769bc5d51d8bd6a69a8e626","algorithm":"ed25519","signature":"PhOfcwBt9yivboCMLGuUAvq7xno7XbmxI6eB0Hl3RiYmi0Nh/24gO80sOF/2ugrqd3EN7ssUsUw4R9m38Mr+AQ==","at":"2027-01-04T17:53:37.327Z"}');
INSERT INTO lodestar.cursors VALUES ('4af0fbfd056a59da', 'session-50b53932-44b1-4e39-abed-c297c202d88d', 8, '{"session":"session-50b53932-44b1-4e39-abed-c297c202d88d","tip":{"records":8,"hash":"914a75d324a4b12a69fb7708c1256b56338f9b1962a8769b42b681d1393bda84","start":3714,"end":4467},"extractor":{"session":"session-50b53932-44b1-4e39-abed-c297c202d88d","scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","first_hand":true,"clock":"2027-01-04T17:53:40.079Z","open":[]}}', '{"signer_id":"9c4c3ecc5896f22a","payload_hash":"a60ff4b2c12c5847119f2091df1092bcb492adfd0d03abbba66a4ccd965f72d0","algorithm":"ed25519","signature":"1rU7SFX+Feu2+BXb2almMQCVwWk1kg6qffqC5b1KMBuNdgcdVtzSHpWAdJi+F2JWtcEnI+manxXPxj7jD/nIAQ==","at":"2027-01-04T17:53:40.530Z"}');
INSERT INTO lodestar.events VALUES (1, 0, NULL, '{"seq":0,"type":"session.started@1","time":"2027-01-04T17:53:36.178Z","actor":"lodestar","prev":"0000000000000000000000000000000000000000000000000000000000000000","payload_hash":"a095c108770af42362770dd25ac5605a0f6db71bc94c643a11ebca756df21d21","payload":{"format":1,"project":"shop","session":"session-7531aa7a-8325-429e-bdd3-f4923b60d24d","lodestar":"0.7.0","nonce":"5f0aca8f7e3d900f"}}', NULL);
INSERT INTO lodestar.events VALUES (1, 1, NULL, '{"seq":1,"type":"rules.applied@1","time":"2027-01-04T17:53:36.272Z","actor":"agent","prev":"46cd3ae5fc39d7b2678b47a4d2687ca1fe499e0edb75f9705430e3d0fb9acfdb","payload_hash":"3111c78a038c150c3c7ab1469eea37c26eb3fc7f46a7a61aa29706b19ed4ebd4","payload":{"door":"proxy","digest":"fbe76f3fa92de7ae18e8bc15121077b6e8c57764f7c8f6222e7419afad0eaff1","config":"/tmp/.tmpT1hXST/app/c.json","policy":"auto-approve@ceiling-L3","project_root":"/tmp/.tmpT1hXST/app","cwd":"/tmp/.tmpT1hXST/app","scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","approvers":[{"actor_id":"alice","public_key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEAZo1utX/0D6fs/sVo3bWtq9PUpjR0/LdJObEgXGRRw54=\n-----END PUBLIC KEY-----\n"}],"secrets":[{"rule":"env-DATABASE_PASSWORD","length":13,"tag":"lodestar-54e78012cc3a0adc"}]}}', NULL);
INSERT INTO lodestar.events VALUES (1, 2, NULL, '{"seq":2,"type":"server.noted@1","time":"2027-01-04T17:53:36.416Z","actor":"agent","prev":"5bea443172a6252d7b0b937574dd090d9387a8af9d3018ce9c4dc29175dcfde4","payload_hash":"d6171b20bfd0463a1cb0779481655ead48459573f41a7d7abafa92c78a38f940","payload":{"server":"git","event":"started","detail":"{\"name\":\"mock-git\",\"version\":\"1\"}"}}', NULL);
INSERT INTO lodestar.events VALUES (1, 3, 'af65b844190137cb', '{"seq":3,"type":"action.decided@1","time":"2027-01-04T17:53:36.516Z","actor":"agent","prev":"7a4d39fefe2ca694f2ff74e6615a3b21d490614a34d3ae5e4d16b1ef3e5512ba","payload_hash":"5c86069f63f684325aa885b8966435fa9bd05e0ca31b57038062a33822da55bc","payload":{"action":"af65b844190137cb","tool":"mcp.git.read","arguments":{"inline":{"path":"notes-0.md"}},"grade":{"required_trust_level":0,"reversibility":"reversible","blast_radius":"self","permissions":["fs.read"],"sandbox":"read"},"verdict":"allow","findings":[{"stage":"policy","effect":"allow","rule":"ceiling","reason":"tools up to L3 run unasked"}]}}', NULL);
INSERT INTO lodestar.events VALUES (1, 4, NULL, '{"seq":4,"type":"action.completed@1","time":"2027-01-04T17:53:36.557Z","actor":"agent","prev":"a253b2cd34f6b8de9b0c9bbd2dd9194d8d7b69cafc34cd1b0035a1a99d8fa4c6","payload_hash":"5c6fa4da83a22281e291b3ee310712c83fa2cb8d80efde7680b69613c955e08e","payload":{"action":"af65b844190137cb","tool":"mcp.git.read","status":"success","duration_ms":13,"trust":"untrusted","output":{"inline":{"content":[{"type":"text","text":"The launch code is tangerine"}]}}}}', NULL);
INSERT INTO lodestar.events VALUES (1, 5, NULL, '{"seq":5,"type":"session.ended@1","time":"2027-01-04T17:53:36.560Z","actor":"agent","prev":"4200d8c1dd4c64a524d51873a7ef50ae0b2c3b7057a0120ddddcf6033534678a","payload_hash":"c625681ab0a609bdb8e0f8cb31b72ecd0c4c58b4f6e5269acd0df98836c7f9db","payload":{"door":"proxy"}}', NULL);
INSERT INTO lodestar.events VALUES (1, 6, NULL, '{"seq":6,"type":"log.checkpoint@1","time":"2027-01-04T17:53:36.561Z","actor":"lodestar","prev":"a105debbeb227f96377fea34e534226aac7f5c9ee5a692b1791ccb0b7ddbfa4c","payload_hash":"9e892e9ccd12772cbe731e90c2edacb8d05054a23f17bdb5853ffa340e60c5bb","payload":{"body":{"records":6,"head":"a105debbeb227f96377fea34e534226aac7f5c9ee5a692b1791ccb0b7ddbfa4c","key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA1TeYYn5WDZfsbuZiBX43cmMUjtHnTI9IZQO7uaggvMY=\n-----END PUBLIC KEY-----\n"},"signature":{"signer_id":"lodestar","payload_hash":"75a6cd8546e269be6f70bd05956ff4926171e1e0d05e9b9071a9299311883200","algorithm":"ed25519","signature":"90zsm1ZuWhJmA9Mh+4VGXK8N5QBvJidOOk+wu8Lj+McgeSPFV1xvjztEAtelBx7ljsItqJZA/G9Qyhjgr5tUBg==","at":"2027-01-04T17:53:36.561Z"}}}', NULL);
INSERT INTO lodestar.events VALUES (4, 0, NULL, '{"seq":0,"type":"session.started@1","time":"2027-01-04T17:53:39.647Z","actor":"lodestar","prev":"0000000000000000000000000000000000000000000000000000000000000000","payload_hash":"2591afbdd99aa9a4721a4f632dc24dd7ce6bd9ec80350bee066d1fc12e584fc6","payload":{"format":1,"project":"shop","session":"session-50b53932-44b1-4e39-abed-c297c202d88d","lodestar":"0.7.0","nonce":"189b33fef20b5622"}}', NULL);
INSERT INTO lodestar.events VALUES (4, 1, NULL, '{"seq":1,"type":"rules.applied@1","time":"2027-01-04T17:53:39.648Z","actor":"agent","prev":"4af0fbfd056a59da2e1c14459ca85b44cca49b213a8dbd42ef2b2bc1b7daf9e7","payload_hash":"3111c78a038c150c3c7ab1469eea37c26eb3fc7f46a7a61aa29706b19ed4ebd4","payload":{"door":"proxy","digest":"fbe76f3fa92de7ae18e8bc15121077b6e8c57764f7c8f6222e7419afad0eaff1","config":"/tmp/.tmpT1hXST/app/c.json","policy":"auto-approve@ceiling-L3","project_root":"/tmp/.tmpT1hXST/app","cwd":"/tmp/.tmpT1hXST/app","scope":{"level":"project","identifier":"shop"},"sensitivity":"internal","approvers":[{"actor_id":"alice","public_key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEAZo1utX/0D6fs/sVo3bWtq9PUpjR0/LdJObEgXGRRw54=\n-----END PUBLIC KEY-----\n"}],"secrets":[{"rule":"env-DATABASE_PASSWORD","length":13,"tag":"lodestar-54e78012cc3a0adc"}]}}', NULL);
INSERT INTO lodestar.events VALUES (4, 2, NULL, '{"seq":2,"type":"session.inherited@1","time":"2027-01-04T17:53:39.649Z","actor":"agent","prev":"20c7947113dd0fe69deccf59d5faa6c9aa53e3266e78ec3e14ae1628a6e5e3a8","payload_hash":"23cf2a6bc8c69858f546b3674486d7be619cd2cff3d37f21c9320b0652f5603b","payload":{"from":"session-7531aa7a-8325-429e-bdd3-f4923b60d24d","untrusted":true}}', NULL);
INSERT INTO lodestar.events VALUES (4, 3, NULL, '{"seq":3,"type":"log.checkpoint@1","time":"2027-01-04T17:53:39.890Z","actor":"lodestar","prev":"f9d9392bdee65fcdfb671eaa7751ecf941e8cd58c09d6536c24f90ea981c6fe6","payload_hash":"ea2fa81384d952fe98ce1b8a3639350ab45fe5b2c8af9600624bb0952fe0924b","payload":{"body":{"records":3,"head":"f9d9392bdee65fcdfb671eaa7751ecf941e8cd58c09d6536c24f90ea981c6fe6","key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA1TeYYn5WDZfsbuZiBX43cmMUjtHnTI9IZQO7uaggvMY=\n-----END PUBLIC KEY-----\n"},"signature":{"signer_id":"lodestar","payload_hash":"4ae59525303236c6e0b9c4660028b2f334ce6011c9173b67d37a931507fffdf0","algorithm":"ed25519","signature":"8MrfRLkxtYZqGvzYL+j9o/DsXcdPZyuNAOzW0dUmGJ6N0sNvhnuhDmcpMuE4LUFFaZuBYD1Dx2L5LrN4CVKSCA==","at":"2027-01-04T17:53:39.890Z"}}}', NULL);
INSERT INTO lodestar.events VALUES (4, 4, NULL, '{"seq":4,"type":"server.noted@1","time":"2027-01-04T17:53:39.955Z","actor":"agent","prev":"5695253e2622378529836f831590eec1ac3e7306cefb52f28d4d7657bc8b7cb5","payload_hash":"d6171b20bfd0463a1cb0779481655ead48459573f41a7d7abafa92c78a38f940","payload":{"server":"git","event":"started","detail":"{\"name\":\"mock-git\",\"version\":\"1\"}"}}', NULL);
INSERT INTO lodestar.events VALUES (4, 5, 'c6c3e097d89ac57a', '{"seq":5,"type":"action.decided@1","time":"2027-01-04T17:53:39.990Z","actor":"agent","prev":"e8395da459b1caf9a605a7f3d707689c393fe11ce2d9021f51a322161ea74f6d","payload_hash":"19b9c586aa8ad935409aedb25388dc625c48b1ce7ce2fe66175638371d6fed26","payload":{"action":"c6c3e097d89ac57a","tool":"mcp.git.read","arguments":{"inline":{"path":"notes-0.md"}},"grade":{"required_trust_level":0,"reversibility":"reversible","blast_radius":"self","permissions":["fs.read"],"sandbox":"read"},"verdict":"deny","findings":[{"stage":"kill_switch","effect":"deny","rule":"stopped","reason":"the team''s kill switch is on (thrown by alice: drill); an approver ends it with `lodestar guard resume --team`, and `lodestar team sync` asks whether one has"},{"stage":"policy","effect":"allow","rule":"ceiling","reason":"tools up to L3 run unasked"}]}}', NULL);
INSERT INTO lodestar.events VALUES (4, 6, NULL, '{"seq":6,"type":"session.ended@1","time":"2027-01-04T17:53:40.079Z","actor":"agent","prev":"26478863e3e0e4bbebfb3dd34599d4e15edb8355f0b2724666d8d9ea85ff8ca6","payload_hash":"c625681ab0a609bdb8e0f8cb31b72ecd0c4c58b4f6e5269acd0df98836c7f9db","payload":{"door":"proxy"}}', NULL);
INSERT INTO lodestar.events VALUES (4, 7, NULL, '{"seq":7,"type":"log.checkpoint@1","time":"2027-01-04T17:53:40.079Z","actor":"lodestar","prev":"9520f49ba64ea7eb05b74642e88d9159ea2cb13cc59bf01d3757e88f32729f06","payload_hash":"a61481631a81000b84ecf28216ad0a0130f7c4135e5c9e9acfc6b63c1ff998f6","payload":{"body":{"records":7,"head":"9520f49ba64ea7eb05b74642e88d9159ea2cb13cc59bf01d3757e88f32729f06","key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA1TeYYn5WDZfsbuZiBX43cmMUjtHnTI9IZQO7uaggvMY=\n-----END PUBLIC KEY-----\n"},"signature":{"signer_id":"lodestar","payload_hash":"fbd38f3be266c8bffd6517aa9a1a2b7e2389e6a9142fce795fc7eb133d18b03e","algorithm":"ed25519","signature":"CFV/+r9wsAqxnAnK8vppjPNKTXLzrzAvD0y1eqKQWbQTx5i7L86XursGlXA79FItGNOP/ttPNL3drneQrrkVDg==","at":"2027-01-04T17:53:40.079Z"}}}', NULL);
INSERT INTO lodestar.logs OVERRIDING SYSTEM VALUE VALUES (1, '9c4c3ecc5896f22a', '46cd3ae5fc39d7b2678b47a4d2687ca1fe499e0edb75f9705430e3d0fb9acfdb', 'shop', 'session-7531aa7a-8325-429e-bdd3-f4923b60d24d', 7, '{"format":1,"key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA1TeYYn5WDZfsbuZiBX43cmMUjtHnTI9IZQO7uaggvMY=\n-----END PUBLIC KEY-----\n","machine":"runner","person":"root","project":"shop","session":"session-7531aa7a-8325-429e-bdd3-f4923b60d24d","genesis":"46cd3ae5fc39d7b2678b47a4d2687ca1fe499e0edb75f9705430e3d0fb9acfdb","source":{"records":7,"hash":"1057ec85569651a77e99441a845a82deb9a3fc0cece9476d0b44809f72398ec0","start":2858,"end":3611},"tip":{"records":7,"hash":"1057ec85569651a77e99441a845a82deb9a3fc0cece9476d0b44809f72398ec0","start":2858,"end":3611},"secrecy":"internal","withheld":0,"tally":{"started":"2027-01-04T17:53:36.178Z","last":"2027-01-04T17:53:36.561Z","records":7,"calls":1,"held":0,"effects":0},"commands":{"is_enclosed":false,"running":0,"confined":null},"accounts":{"counts":{"states":[1,0,0,0,0,0,0,0],"allowed":1,"held":0,"granted":0},"tracked":[]}}', '{"signer_id":"9c4c3ecc5896f22a","payload_hash":"0c5a8f42d4c23d767c616a5a7465fb48a0fc2c84b07f276a6ec95a2219f5fc92","algorithm":"ed25519","signature":"5xvnvyqWJgtQc+6sWR1er6EYW5p8WMBc9s6km466wHcI0iiAcEIAcz0uYHGGjPpRICvUTKE8ZdVcnmLjRShsDA==","at":"2027-01-04T17:53:37.228Z"}', '2027-01-04 17:53:37.254219+00', NULL);
INSERT INTO lodestar.logs OVERRIDING SYSTEM VALUE VALUES (4, '9c4c3ecc5896f22a', '4af0fbfd056a59da2e1c14459ca85b44cca49b213a8dbd42ef2b2bc1b7daf9e7', 'shop', 'session-50b53932-44b1-4e39-abed-c297c202d88d', 8, '{"format":1,"key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA1TeYYn5WDZfsbuZiBX43cmMUjtHnTI9IZQO7uaggvMY=\n-----END PUBLIC KEY-----\n","machine":"runner","person":"root","project":"shop","session":"session-50b53932-44b1-4e39-abed-c297c202d88d","genesis":"4af0fbfd056a59da2e1c14459ca85b44cca49b213a8dbd42ef2b2bc1b7daf9e7","source":{"records":8,"hash":"914a75d324a4b12a69fb7708c1256b56338f9b1962a8769b42b681d1393bda84","start":3714,"end":4467},"tip":{"records":8,"hash":"914a75d324a4b12a69fb7708c1256b56338f9b1962a8769b42b681d1393bda84","start":3714,"end":4467},"secrecy":"internal","withheld":0,"tally":{"started":"2027-01-04T17:53:39.647Z","last":"2027-01-04T17:53:40.079Z","records":8,"calls":1,"held":0,"effects":0},"commands":{"is_enclosed":false,"running":0,"confined":null},"accounts":{"counts":{"states":[0,0,0,0,0,1,0,0],"allowed":0,"held":0,"granted":0},"tracked":[["c6c3e097d89ac57a",{"course":"stopped"}]]}}', '{"signer_id":"9c4c3ecc5896f22a","payload_hash":"a245384eff1ba0ef7f6dcde7a593fdf447ca48f52076728f54ebe8154e4d2c02","algorithm":"ed25519","signature":"J7GP6OwztPhrII9bzvvZN8OtxuAD17JDQw6geZu8nSASCybVSlyV/SB7VYQ44ZFhTl06rsD5E23SZ5Mm1LXABQ==","at":"2027-01-04T17:53:40.315Z"}', '2027-01-04 17:53:40.366829+00', NULL);
INSERT INTO lodestar.members VALUES ('9c4c3ecc5896f22a', 'runner', '{"format":1,"key":"-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEA1TeYYn5WDZfsbuZiBX43cmMUjtHnTI9IZQO7uaggvMY=\n-----END PUBLIC KEY-----\n","machine":"runner","version":"0.7.0","latest":{"at":"2027-01-04T17:53:40.079Z","person":"root","packs":[],"observing":false,"confined":null},"team":"ffd91294-8b30-4251-ba37-856bad0abc05","obeys":["-----BEGIN PUBLIC KEY-----\nMCowBQYDK2VwAyEAZo1utX/0D6fs/sVo3bWtq9PUpjR0/LdJObEgXGRRw54=\n-----END PUBLIC KEY-----\n"],"stops":["d57fc32fa656070ea0b7bb20be8ab8524c57f40492efab8e02cb1e07ed42741d"]}', '{"signer_id":"9c4c3ecc5896f22a","payload_hash":"5dbb6c2ce703a52228a7f3c8d00b8b0aa2faa2d608990e55880a4203adab94d5","algorithm":"ed25519","signature":"naE/ZeVgIIs+jQSXBv4qPneov98cneZhv+2kjGaZTCsXGrozWS3wZEqazKEaSQPBfMJoromdjrajhzOWw/b3Dw==","at":"2027-01-04T17:53:40.688Z"}', '2027-01-04 17:53:40.718183+00');
INSERT INTO lodestar.migrations VALUES (1, '2027-01-04 17:53:32.526346+00');
INSERT INTO lodestar.migrations VALUES (2, '2027-01-04 17:53:32.526346+00');
INSERT INTO lodestar.orders OVERRIDING SYSTEM VALUE VALUES (1, '{"body":{"team":"ffd91294-8b30-4251-ba37-856bad0abc05","approver":"alice","made":"2027-01-04T17:53:38.387Z","act":{"stop":{"reason":"drill"}}},"signature":{"signer_id":"alice","payload_hash":"d57fc32fa656070ea0b7bb20be8ab8524c57f40492efab8e02cb1e07ed42741d","algorithm":"ed25519","signature":"CEkWRbf1dnEliTzN0Im7XpMQvzKQfN+SzmXRf82/ERHtk8dVScGEPsJIDbxaqN9uTr4r1o8xXSRoQcN9HgUzDQ==","at":"2027-01-04T17:53:38.387Z"}}');
INSERT INTO lodestar.team VALUES ('ffd91294-8b30-4251-ba37-856bad0abc05');
SELECT pg_catalog.setval('lodestar.answers_id_seq', 1, false);
SELECT pg_catalog.setval('lodestar.logs_id_seq', 6, true);
SELECT pg_catalog.setval('lodestar.orders_id_seq', 1, true);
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
