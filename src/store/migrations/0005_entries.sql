-- What people have put on record besides reviews and notices: events, closed instances, titles, merges and added changes.
CREATE TABLE entries (id INTEGER PRIMARY KEY, feed TEXT NOT NULL, body TEXT NOT NULL);
CREATE INDEX entries_of_feeds ON entries (feed);
CREATE TRIGGER entries_stand BEFORE UPDATE OF body ON entries BEGIN SELECT raise(ABORT, 'entries are append-only'); END;
CREATE TRIGGER entries_stay BEFORE DELETE ON entries BEGIN SELECT raise(ABORT, 'entries are append-only'); END;
