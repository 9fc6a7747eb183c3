-- A user who is removed keeps a row, so that a server which has had users stays closed.
CREATE TABLE users (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    role TEXT NOT NULL,
    token_hash TEXT NOT NULL UNIQUE,
    added_at INTEGER NOT NULL,
    added_by TEXT,
    removed_at INTEGER,
    removed_by TEXT
);
CREATE TRIGGER users_stay BEFORE DELETE ON users BEGIN SELECT raise(ABORT, 'users are only marked as removed'); END;

-- The latest edit of the load of each instance and date. A server that keeps a ledger in memory reads only those again.
CREATE TABLE load_edits (
    edit INTEGER PRIMARY KEY AUTOINCREMENT,
    feed TEXT NOT NULL,
    instance TEXT NOT NULL,
    stamp TEXT NOT NULL,
    UNIQUE (feed, instance, stamp)
);
CREATE INDEX load_edits_by_feed ON load_edits (feed, edit);
CREATE TRIGGER load_added AFTER INSERT ON loads BEGIN
    DELETE FROM load_edits WHERE (feed, instance, stamp) = (new.feed, new.instance, new.stamp);
    INSERT INTO load_edits VALUES (NULL, new.feed, new.instance, new.stamp);
END;
CREATE TRIGGER load_updated AFTER UPDATE ON loads BEGIN
    DELETE FROM load_edits WHERE (feed, instance, stamp) = (new.feed, new.instance, new.stamp);
    INSERT INTO load_edits VALUES (NULL, new.feed, new.instance, new.stamp);
END;
CREATE TRIGGER load_moved AFTER UPDATE OF feed, instance, stamp ON loads BEGIN
    DELETE FROM load_edits WHERE (feed, instance, stamp) = (old.feed, old.instance, old.stamp);
    INSERT INTO load_edits VALUES (NULL, old.feed, old.instance, old.stamp);
END;
CREATE TRIGGER load_deleted AFTER DELETE ON loads BEGIN
    DELETE FROM load_edits WHERE (feed, instance, stamp) = (old.feed, old.instance, old.stamp);
    INSERT INTO load_edits VALUES (NULL, old.feed, old.instance, old.stamp);
END;
CREATE TRIGGER profile_written AFTER INSERT ON profiles BEGIN
    DELETE FROM load_edits WHERE (feed, instance, stamp) = (SELECT feed, instance, stamp FROM loads WHERE id = new.load);
    INSERT INTO load_edits SELECT NULL, feed, instance, stamp FROM loads WHERE id = new.load;
END;
