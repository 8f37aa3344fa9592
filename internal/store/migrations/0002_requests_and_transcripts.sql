-- A transcript is rows that are only appended. Each holds a JSON list of the entries that one save added.
CREATE TABLE transcripts (
    turn_id  BIGINT NOT NULL,
    position INTEGER NOT NULL, -- how many entries come before these
    entries  TEXT NOT NULL,
    PRIMARY KEY (turn_id, position)
);
INSERT INTO transcripts SELECT id, 0, transcript FROM inbox WHERE transcript <> '';
ALTER TABLE inbox DROP COLUMN transcript;

-- What started a turn, which says what its message column holds.
ALTER TABLE inbox ADD COLUMN via TEXT NOT NULL DEFAULT 'chat';
UPDATE inbox SET via = 'schedule' WHERE sender LIKE 'schedule:%' AND message_key LIKE 'schedule:%';

-- A request no longer has to be a call of a turn. upgradeRequests fills the new table, and drops the old.
DROP INDEX requests_pending;
DROP INDEX requests_solo;
ALTER TABLE requests RENAME TO requests_1;
CREATE TABLE requests (
    seq        {{id}},
    id         TEXT NOT NULL UNIQUE,
    turn_id    BIGINT NOT NULL,
    call_index INTEGER, -- null unless the turn waits for this very request
    parent     TEXT NOT NULL,
    channel    TEXT NOT NULL,
    requester  TEXT NOT NULL,
    state      TEXT NOT NULL,
    solo       TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    deadline   BIGINT NOT NULL,
    body       TEXT NOT NULL,
    UNIQUE (turn_id, call_index)
);
CREATE INDEX requests_pending ON requests (deadline) WHERE state = 'pending';
CREATE INDEX requests_children ON requests (parent) WHERE parent <> '';
CREATE UNIQUE INDEX requests_solo ON requests (solo) WHERE state = 'started' AND solo <> '';

-- A file's content is no longer in the row that names it. upgradeFiles moves it here, and drops the data columns.
CREATE TABLE file_parts (
    file     TEXT NOT NULL,
    position BIGINT NOT NULL, -- how many bytes come before these
    data     {{bytes}} NOT NULL,
    PRIMARY KEY (file, position)
);
ALTER TABLE outbox ADD COLUMN file TEXT NOT NULL DEFAULT '';
ALTER TABLE outbox ADD COLUMN file_size BIGINT NOT NULL DEFAULT 0;
ALTER TABLE console_messages ADD COLUMN file TEXT NOT NULL DEFAULT '';
ALTER TABLE console_messages ADD COLUMN file_size BIGINT NOT NULL DEFAULT 0;

-- Whose share of the outbox a delivery uses, and how it may be reordered or dropped.
ALTER TABLE outbox ADD COLUMN person TEXT NOT NULL DEFAULT '';
ALTER TABLE outbox ADD COLUMN direct BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE outbox ADD COLUMN continues BOOLEAN NOT NULL DEFAULT FALSE;
ALTER TABLE outbox ADD COLUMN droppable BOOLEAN NOT NULL DEFAULT FALSE;
CREATE INDEX outbox_files ON outbox (channel, person) WHERE file <> '';

-- Which share of the workers a turn waits for, and how many of one person's wait.
ALTER TABLE inbox ADD COLUMN needs_model BOOLEAN NOT NULL DEFAULT TRUE;
CREATE INDEX inbox_line ON inbox (channel, sender, id) WHERE state = 'ready';
CREATE INDEX inbox_dropped ON inbox (channel, sender, id) WHERE halt = 'dropped';

-- The request whose approval covers the rest of a turn, and the message that shows the turn's work.
ALTER TABLE inbox ADD COLUMN task TEXT NOT NULL DEFAULT '';
ALTER TABLE inbox ADD COLUMN status_chat TEXT NOT NULL DEFAULT '';
ALTER TABLE inbox ADD COLUMN status_id TEXT NOT NULL DEFAULT '';

-- Tokens that only read. The digest stands for the secret.
CREATE TABLE tokens (
    name       TEXT PRIMARY KEY,
    scope      TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    digest     TEXT NOT NULL UNIQUE
);

-- The text of the question whose digest an audit entry holds. It is no part of the chain, so that it can be removed.
CREATE TABLE audit_questions (
    entry    BIGINT PRIMARY KEY,
    kept_at  BIGINT NOT NULL,
    question TEXT NOT NULL
);
CREATE INDEX audit_at ON audit (at);

-- The search index of the audit log. It is made from the log, so it is no part of a backup.
{{audit_words}};

-- A message of a hook's, which is kept so that it can be edited, and so that work can go in its thread.
CREATE TABLE hook_posts (
    id       {{id}},
    hook     TEXT NOT NULL,
    name     TEXT NOT NULL, -- by which later events find it; empty if none will
    due_at   BIGINT NOT NULL, -- when to send its text; 0 if it has been queued
    sending  BOOLEAN NOT NULL,
    sent     BOOLEAN NOT NULL, -- at least once
    heard_at BIGINT NOT NULL,
    body     TEXT NOT NULL
);
CREATE INDEX hook_posts_name ON hook_posts (hook, name, id);
CREATE INDEX hook_posts_due ON hook_posts (due_at) WHERE due_at > 0;

-- The events that count towards a hook's max_per_hour. One has work until its post is out, and it becomes a turn.
CREATE TABLE hook_events (
    id          {{id}},
    hook        TEXT NOT NULL,
    post_id     BIGINT NOT NULL,
    received_at BIGINT NOT NULL,
    halt        TEXT NOT NULL,
    work        TEXT NOT NULL
);
CREATE INDEX hook_events_recent ON hook_events (hook, received_at);
CREATE INDEX hook_events_waiting ON hook_events (id) WHERE work <> '';

-- The tokens that models have used, by UTC day. A call that is under way counts with its estimate.
CREATE TABLE usage (
    day           TEXT NOT NULL,
    agent         TEXT NOT NULL,
    channel       TEXT NOT NULL,
    person        TEXT NOT NULL,
    input_tokens  BIGINT NOT NULL,
    output_tokens BIGINT NOT NULL,
    cached_tokens BIGINT NOT NULL,
    PRIMARY KEY (day, agent, channel, person)
);

CREATE INDEX requests_running ON requests (seq) WHERE state IN ('approved', 'started') AND parent = '';
