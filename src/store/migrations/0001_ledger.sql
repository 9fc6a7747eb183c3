-- Columns named `body` hold JSON. Instants are seconds since 1970; stamps are local ISO text.

CREATE TABLE settings (name TEXT PRIMARY KEY, value BLOB NOT NULL) WITHOUT ROWID;

-- A correction does not delete the load that it replaces.
CREATE TABLE loads (
    id INTEGER PRIMARY KEY,
    feed TEXT NOT NULL,
    instance TEXT NOT NULL,
    stamp TEXT NOT NULL,
    rows INTEGER NOT NULL,
    shape_hash TEXT,
    fingerprint TEXT NOT NULL,
    files TEXT NOT NULL,
    arrived_at INTEGER NOT NULL,
    recorded_at INTEGER NOT NULL,
    own TEXT NOT NULL,
    judgement TEXT NOT NULL,
    is_replaced INTEGER NOT NULL DEFAULT 0
);
CREATE UNIQUE INDEX current_loads ON loads (feed, instance, stamp) WHERE NOT is_replaced;

CREATE TABLE profiles (load INTEGER PRIMARY KEY REFERENCES loads, summary BLOB NOT NULL);
CREATE TABLE samples (load INTEGER PRIMARY KEY REFERENCES loads, sample BLOB NOT NULL);

-- Files that need no second reading, and remarks that have been made. A load is one subject,
-- so that only its latest files are remembered.
CREATE TABLE sightings (
    feed TEXT NOT NULL,
    subject INTEGER NOT NULL,
    signature INTEGER NOT NULL,
    PRIMARY KEY (feed, subject)
) WITHOUT ROWID;

-- An approval has a body. A version that an acceptance made has its change.
CREATE TABLE baselines (
    id INTEGER PRIMARY KEY,
    feed TEXT NOT NULL,
    instance TEXT NOT NULL,
    version INTEGER NOT NULL,
    approved_by TEXT NOT NULL,
    approved_at INTEGER NOT NULL,
    change INTEGER REFERENCES changes,
    body TEXT,
    UNIQUE (feed, instance, version)
);

CREATE TABLE changes (id INTEGER PRIMARY KEY, feed TEXT NOT NULL, told_at INTEGER);

CREATE TABLE episodes (
    feed TEXT NOT NULL,
    instance TEXT NOT NULL,
    key TEXT NOT NULL,
    first TEXT NOT NULL,
    change INTEGER NOT NULL REFERENCES changes,
    body TEXT NOT NULL,
    PRIMARY KEY (feed, instance, key, first)
);

CREATE TABLE reviews (id INTEGER PRIMARY KEY, change INTEGER NOT NULL REFERENCES changes, body TEXT NOT NULL);
CREATE TRIGGER reviews_stand BEFORE UPDATE ON reviews BEGIN SELECT raise(ABORT, 'reviews are append-only'); END;
CREATE TRIGGER reviews_stay BEFORE DELETE ON reviews BEGIN SELECT raise(ABORT, 'reviews are append-only'); END;

CREATE TABLE notices (id INTEGER PRIMARY KEY, feed TEXT NOT NULL, recorded_at INTEGER NOT NULL, body TEXT NOT NULL);

-- What has to be told. It is written with its load, and made into one message per feed when the pass ends.
CREATE TABLE news (id INTEGER PRIMARY KEY, feed TEXT NOT NULL, for_digest INTEGER NOT NULL, at INTEGER NOT NULL, body TEXT NOT NULL);

-- One row for each message and destination.
CREATE TABLE outbox (
    id INTEGER PRIMARY KEY,
    message_id TEXT NOT NULL,
    destination TEXT NOT NULL,
    feed TEXT,
    subject TEXT NOT NULL,
    content BLOB NOT NULL,
    created_at INTEGER NOT NULL,
    attempts INTEGER NOT NULL DEFAULT 0,
    retry_at INTEGER,
    error TEXT,
    sent_at INTEGER
);
CREATE INDEX unsent ON outbox (id) WHERE sent_at IS NULL;

CREATE TABLE tallies (
    quarter TEXT NOT NULL,
    vendor TEXT NOT NULL,
    mailed_at INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (quarter, vendor)
);
