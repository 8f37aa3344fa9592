-- Times are Unix milliseconds. {{id}} and {{bytes}} stand for each database's own types.

CREATE TABLE conversations (
    id            {{id}},
    channel       TEXT NOT NULL,
    chat          TEXT NOT NULL,
    thread        TEXT NOT NULL,
    agent         TEXT NOT NULL,
    summary       TEXT NOT NULL DEFAULT '',
    input_tokens  BIGINT NOT NULL DEFAULT 0,
    output_tokens BIGINT NOT NULL DEFAULT 0,
    cached_tokens BIGINT NOT NULL DEFAULT 0,
    active_at     BIGINT NOT NULL,
    UNIQUE (channel, chat, thread, agent)
);

-- One row for each message received, which is also the turn that answers it.
CREATE TABLE inbox (
    id              {{id}},
    channel         TEXT NOT NULL,
    message_key     TEXT NOT NULL,
    conversation_id BIGINT NOT NULL,
    sender          TEXT NOT NULL,
    state           TEXT NOT NULL,
    owner           TEXT NOT NULL DEFAULT '',
    halt            TEXT NOT NULL DEFAULT '',
    remembered      BOOLEAN NOT NULL,
    received_at     BIGINT NOT NULL,
    message         TEXT NOT NULL,
    transcript      TEXT NOT NULL DEFAULT '',
    UNIQUE (channel, message_key)
);
CREATE INDEX inbox_open ON inbox (conversation_id, id) WHERE state <> 'done';
CREATE INDEX inbox_ready ON inbox (id) WHERE state = 'ready';
CREATE INDEX inbox_history ON inbox (conversation_id, id) WHERE remembered;

CREATE TABLE requests (
    seq        {{id}},
    id         TEXT NOT NULL UNIQUE,
    turn_id    BIGINT NOT NULL,
    call_index INTEGER NOT NULL,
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
CREATE UNIQUE INDEX requests_solo ON requests (solo) WHERE state = 'started' AND solo <> '';

-- Only what is still to be sent.
CREATE TABLE outbox (
    id         {{id}},
    channel    TEXT NOT NULL,
    chat       TEXT NOT NULL,
    turn_id    BIGINT NOT NULL,
    request_id TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    body       TEXT NOT NULL,
    data       {{bytes}}
);
CREATE INDEX outbox_chat ON outbox (channel, chat, id);

CREATE TABLE grants (
    id         TEXT PRIMARY KEY,
    channel    TEXT NOT NULL,
    agent      TEXT NOT NULL,
    requester  TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    body       TEXT NOT NULL
);

-- A row with a code waits for approval; one without is a paired person.
CREATE TABLE pairings (
    channel    TEXT NOT NULL,
    user_id    TEXT NOT NULL,
    name       TEXT NOT NULL,
    code       TEXT NOT NULL,
    owner      BOOLEAN NOT NULL,
    created_at BIGINT NOT NULL,
    PRIMARY KEY (channel, user_id)
);

CREATE TABLE audit (
    seq        BIGINT PRIMARY KEY,
    at         BIGINT NOT NULL,
    kind       TEXT NOT NULL,
    channel    TEXT NOT NULL,
    actor      TEXT NOT NULL,
    request_id TEXT NOT NULL,
    detail     TEXT NOT NULL,
    hash       TEXT NOT NULL
);
CREATE INDEX audit_request ON audit (request_id);

-- The two ends of the chain, so that entries cannot vanish from either.
CREATE TABLE audit_ends (
    pruned_seq  BIGINT NOT NULL,
    pruned_hash TEXT NOT NULL,
    head_seq    BIGINT NOT NULL,
    head_hash   TEXT NOT NULL
);
INSERT INTO audit_ends VALUES (0, '', 0, '');

CREATE TABLE notes (
    scope TEXT NOT NULL,
    name  TEXT NOT NULL,
    value TEXT NOT NULL,
    PRIMARY KEY (scope, name)
);

CREATE TABLE console_messages (
    id         {{id}},
    created_at BIGINT NOT NULL,
    body       TEXT NOT NULL,
    data       {{bytes}}
);

-- The rest is for replicas, and is no part of a backup. Its times are the database's own.

CREATE TABLE leases (
    owner      TEXT PRIMARY KEY,
    expires_at BIGINT NOT NULL
);

-- One row for each recent commit, to settle whether it happened when its answer is lost.
CREATE TABLE receipts (
    id         BIGINT PRIMARY KEY,
    created_at BIGINT NOT NULL
);
