-- Each version of a feed's contract that has been published, with its whole document.
CREATE TABLE contracts (id INTEGER PRIMARY KEY, feed TEXT NOT NULL, body TEXT NOT NULL);
CREATE TRIGGER contracts_stand BEFORE UPDATE OF body ON contracts BEGIN SELECT raise(ABORT, 'contracts are append-only'); END;
CREATE TRIGGER contracts_stay BEFORE DELETE ON contracts BEGIN SELECT raise(ABORT, 'contracts are append-only'); END;

-- What was found in each of a feed's query logs, and in its SQL files together. Any row can be made again.
CREATE TABLE readers (
    feed TEXT NOT NULL,
    source TEXT NOT NULL,
    signature INTEGER NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (feed, source)
);
