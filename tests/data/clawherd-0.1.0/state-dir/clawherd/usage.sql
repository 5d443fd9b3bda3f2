PRAGMA auto_vacuum = 0;
PRAGMA journal_mode = delete;
PRAGMA user_version = 1;
BEGIN TRANSACTION;
CREATE TABLE budget_notices (agent TEXT PRIMARY KEY, day TEXT);
CREATE TABLE usage (
    day TEXT, agent TEXT, session TEXT, model TEXT,
    calls INTEGER, input INTEGER, output INTEGER, cache_read INTEGER, cache_write INTEGER, cost REAL,
    PRIMARY KEY (day, agent, session, model)
) WITHOUT ROWID;
INSERT INTO "usage" VALUES('2027-01-04','main','agent:main:cron:cbdc3316-1c66-4c3f-9785-50b16c7836cc','acme/swift-1',1,3392,10,0,0,0.0);
INSERT INTO "usage" VALUES('2027-01-04','main','agent:main:main','acme/swift-1',1,3380,10,0,0,0.0);
INSERT INTO "usage" VALUES('2027-01-04','main','agent:main:subagent:b7b02241-2963-419a-940c-b07583e29c2a','acme/deep-2',1,2466,10,0,0,0.0);
INSERT INTO "usage" VALUES('2027-01-04','main','agent:main:telegram:direct:1001','acme/deep-2',6,23858,60,0,0,0.0);
INSERT INTO "usage" VALUES('2027-01-04','main','agent:main:telegram:direct:1001','acme/swift-1',4,14494,40,0,0,0.0);
INSERT INTO "usage" VALUES('2027-01-04','main','agent:main:telegram:direct:1002','acme/swift-1',2,6295,20,0,0,0.0);
INSERT INTO "usage" VALUES('2027-01-04','main','agent:main:telegram:group:-1007','acme/swift-1',2,6998,20,0,0,0.0);
CREATE INDEX usage_by_session ON usage (session);
COMMIT;
