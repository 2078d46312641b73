-- A store of format 1, as weir wrote it, with paths shortened. It must open in every later release.
PRAGMA application_id = 2003134834;
PRAGMA user_version = 1;
PRAGMA journal_mode = WAL;
BEGIN TRANSACTION;
CREATE TABLE events (
    seq        INTEGER PRIMARY KEY AUTOINCREMENT,
    at         INTEGER NOT NULL,
    kind       TEXT NOT NULL,
    submission INTEGER,
    message    TEXT NOT NULL
);
INSERT INTO "events" VALUES(1,1798898893961,'queued',1,'a: add x.txt');
INSERT INTO "events" VALUES(2,1798898894036,'checking',1,'');
INSERT INTO "events" VALUES(3,1798898894063,'check-started',NULL,'`t` on main + #1');
INSERT INTO "events" VALUES(4,1798898894107,'check-ended',NULL,'`t` on main + #1: passed');
INSERT INTO "events" VALUES(5,1798898894176,'landed',1,'as afd41805');
INSERT INTO "events" VALUES(6,1798898894243,'released',1,'');
INSERT INTO "events" VALUES(7,1798898894331,'queued',2,'b: add y.txt');
INSERT INTO "events" VALUES(8,1798898894435,'checking',2,'');
INSERT INTO "events" VALUES(9,1798898894461,'check-started',NULL,'`t` on main + #2');
INSERT INTO "events" VALUES(10,1798898894493,'check-ended',NULL,'`t` on main + #2: failed');
INSERT INTO "events" VALUES(11,1798898894506,'warning',2,'`t` failed (exit status: 1); that is being confirmed');
INSERT INTO "events" VALUES(12,1798898894506,'queued',2,'');
INSERT INTO "events" VALUES(13,1798898894526,'check-started',NULL,'`t` on afd41805');
INSERT INTO "events" VALUES(14,1798898894577,'check-ended',NULL,'`t` on afd41805: passed');
INSERT INTO "events" VALUES(15,1798898894599,'checking',2,'');
INSERT INTO "events" VALUES(16,1798898894613,'check-started',NULL,'`t` on main + #2');
INSERT INTO "events" VALUES(17,1798898894646,'check-ended',NULL,'`t` on main + #2: failed');
INSERT INTO "events" VALUES(18,1798898894658,'failed',2,'`t` failed (exit status: 1) on main with this head, and passes without it; if it passes in your worktree, it clashes with #1 (a), which landed first');
INSERT INTO "events" VALUES(19,1798898894760,'queued',3,'c: add x.txt');
INSERT INTO "events" VALUES(20,1798898894833,'conflict',3,'it conflicts with main in x.txt, changed there by #1 (a)');
INSERT INTO "events" VALUES(21,1798898895031,'check-started',NULL,'`t` on 4c3817fd');
INSERT INTO "events" VALUES(22,1798898895070,'check-ended',NULL,'`t` on 4c3817fd: passed');
INSERT INTO "events" VALUES(23,1798898895071,'rehearsed',NULL,'passed');
INSERT INTO "events" VALUES(24,1798898895107,'paused',NULL,'');
INSERT INTO "events" VALUES(25,1798898895201,'queued',4,'d: add d.txt');
INSERT INTO "events" VALUES(26,1798898895269,'held',4,'the queue is paused');
INSERT INTO "events" VALUES(27,1798898895359,'superseded',4,'#5 took its place');
INSERT INTO "events" VALUES(28,1798898895359,'queued',5,'d: again');
INSERT INTO "events" VALUES(29,1798898895456,'held',5,'the queue is paused');
INSERT INTO "events" VALUES(30,1798898895488,'withdrawn',5,'it was withdrawn');
INSERT INTO "events" VALUES(31,1798898895521,'resumed',NULL,'');
INSERT INTO "events" VALUES(32,1798898895631,'queued',6,'e: policy');
INSERT INTO "events" VALUES(33,1798898895704,'held',6,'it changes guarded paths (.config/weir.toml), so it waits for a maintainer''s approval');
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL) WITHOUT ROWID;
INSERT INTO "facts" VALUES('paused','false');
INSERT INTO "facts" VALUES('runner','{"pid":26933,"version":"0.1.0","resident":false}');
CREATE TABLE journal (
    target BLOB NOT NULL,
    remote TEXT NOT NULL, -- empty for the local branch
    move   TEXT NOT NULL, -- JSON
    PRIMARY KEY (target, remote)
);
CREATE TABLE passes (key TEXT PRIMARY KEY, at INTEGER NOT NULL) WITHOUT ROWID;
INSERT INTO "passes" VALUES('35bb5cd91b18855a5e21e173e75661a4',1798898894577);
INSERT INTO "passes" VALUES('a7382aecb708e5c0dd5a02eeb87aaadf',1798898895070);
CREATE TABLE rehearsals (
    id      INTEGER PRIMARY KEY AUTOINCREMENT,
    place   TEXT NOT NULL UNIQUE,
    path    BLOB NOT NULL,
    branch  BLOB,
    head    TEXT NOT NULL,
    subject TEXT NOT NULL,
    target  BLOB NOT NULL,
    verdict TEXT, -- JSON
    at      INTEGER NOT NULL
);
INSERT INTO "rehearsals" VALUES(1,'c444c899599b967680e72a6008a6a805',X'2F7372632F64',X'64','08e6f9f84d4afaa28af4e18954e1f83b9eace194','add d.txt',X'6D61696E','"passed"',1798898894936);
CREATE TABLE runs (
    id         INTEGER PRIMARY KEY AUTOINCREMENT,
    target     BLOB NOT NULL,
    slot       INTEGER NOT NULL,
    candidate  TEXT NOT NULL,
    members    TEXT NOT NULL, -- JSON
    name       TEXT NOT NULL,
    started_at INTEGER NOT NULL,
    ended_at   INTEGER,
    result     TEXT, -- JSON
    log_bytes  INTEGER NOT NULL DEFAULT 0
);
INSERT INTO "runs" VALUES(1,X'6D61696E',0,'afd41805030ab37ec154d71b057e2d185a767238','[1]','t',1798898894062,1798898894107,'"passed"',0);
INSERT INTO "runs" VALUES(2,X'6D61696E',0,'ad4923a142b327eb066ba55dfaf191b5ce89a485','[2]','t',1798898894461,1798898894493,'"failed"',6);
INSERT INTO "runs" VALUES(3,X'6D61696E',0,'afd41805030ab37ec154d71b057e2d185a767238','[]','t',1798898894526,1798898894577,'"passed"',0);
INSERT INTO "runs" VALUES(4,X'6D61696E',0,'ad4923a142b327eb066ba55dfaf191b5ce89a485','[2]','t',1798898894613,1798898894646,'"failed"',6);
INSERT INTO "runs" VALUES(5,X'6D61696E',0,'4c3817fda27a0b38a77a27028f68a6b620204d93','[]','t',1798898895031,1798898895070,'"passed"',0);
CREATE TABLE submissions (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    place        TEXT NOT NULL,
    path         BLOB NOT NULL,
    branch       BLOB,
    head         TEXT NOT NULL,
    subject      TEXT NOT NULL,
    target       BLOB NOT NULL,
    terms        TEXT NOT NULL, -- JSON
    state        TEXT NOT NULL, -- JSON
    warning      TEXT,          -- JSON
    faults       INTEGER NOT NULL DEFAULT 0,
    submitted_at INTEGER NOT NULL,
    decided_at   INTEGER,
    outlived     INTEGER,
    pinned       INTEGER NOT NULL DEFAULT 1,
    last_run     INTEGER
);
INSERT INTO "submissions" VALUES(1,'1337c214bdb586656b2d550851db22bd',X'2F7372632F61',X'61','afd41805030ab37ec154d71b057e2d185a767238','add x.txt',X'6D61696E','{"keep":false,"priority":0,"after":[],"message":null,"agent":null,"retried":false,"approved":false}','{"landed":{"onto":"60ba04104076ab7a4ddb8d74f190a2faf583f6c9","commit":"afd41805030ab37ec154d71b057e2d185a767238","empty":false}}',NULL,0,1798898893961,1798898894176,1,0,1);
INSERT INTO "submissions" VALUES(2,'6cda5c16d8b49616fe59770495e89a70',X'2F7372632F62',X'62','c1b44860799cf5bdadaed2ac1259bbcf28b89ecb','add y.txt',X'6D61696E','{"keep":false,"priority":0,"after":[],"message":null,"agent":null,"retried":false,"approved":false}','{"failed":{"code":"check-failed","message":"`t` failed (exit status: 1) on main with this head, and passes without it; if it passes in your worktree, it clashes with #1 (a), which landed first","check":"t","exit_code":1,"output":"y.txt","log":"/src/r/.git/weir/logs/4.log","checked_on":"afd41805030ab37ec154d71b057e2d185a767238","with":[1]}}',NULL,0,1798898894330,1798898894658,2,1,4);
INSERT INTO "submissions" VALUES(3,'869f0f4e7da3a99c8cb10e31626e66be',X'2F7372632F63',X'63','24dbfa22fcdf876f1d0f16f986eafea1331fd8a7','add x.txt',X'6D61696E','{"keep":false,"priority":0,"after":[],"message":null,"agent":null,"retried":false,"approved":false}','{"conflict":{"code":"conflict","message":"it conflicts with main in x.txt, changed there by #1 (a)","paths":["x.txt"],"with":[1]}}',NULL,0,1798898894760,1798898894833,3,1,NULL);
INSERT INTO "submissions" VALUES(4,'c444c899599b967680e72a6008a6a805',X'2F7372632F64',X'64','08e6f9f84d4afaa28af4e18954e1f83b9eace194','add d.txt',X'6D61696E','{"keep":false,"priority":0,"after":[],"message":null,"agent":null,"retried":false,"approved":false}','{"superseded":5}',NULL,0,1798898895201,1798898895359,5,0,NULL);
INSERT INTO "submissions" VALUES(5,'c444c899599b967680e72a6008a6a805',X'2F7372632F64',X'64','922ead6a9938577a896322a74809b9bf14251e82','again',X'6D61696E','{"keep":false,"priority":2,"after":[],"message":"hello","agent":null,"retried":false,"approved":false}','"withdrawn"',NULL,0,1798898895359,1798898895488,5,0,NULL);
INSERT INTO "submissions" VALUES(6,'7bccf2c48f00aa9314e06166d0aa0b46',X'2F7372632F65',X'65','c60674c2e7a998592987586fa199b2fa88771b5b','policy',X'6D61696E','{"keep":false,"priority":0,"after":[],"message":null,"agent":null,"retried":false,"approved":false}','{"held":{"code":"needs-approval","message":"it changes guarded paths (.config/weir.toml), so it waits for a maintainer''s approval","paths":[".config/weir.toml"]}}',NULL,0,1798898895631,NULL,NULL,1,NULL);
CREATE INDEX by_place ON submissions (place);
CREATE INDEX by_path ON submissions (path);
CREATE INDEX by_head ON submissions (head);
CREATE INDEX by_decision ON submissions (decided_at);
CREATE INDEX pinned ON submissions (id) WHERE pinned;
CREATE INDEX running ON runs (id) WHERE ended_at IS NULL;
CREATE INDEX passes_by_age ON passes (at);
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('submissions',6);
INSERT INTO "sqlite_sequence" VALUES('events',33);
INSERT INTO "sqlite_sequence" VALUES('runs',5);
INSERT INTO "sqlite_sequence" VALUES('rehearsals',1);
COMMIT;
