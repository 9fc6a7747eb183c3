-- The hashed keys of a load's linked columns. They are large and outlive the row sample, so they lie apart from both.
-- A row without keys says that they were looked for: the load lacks the column, or its rows cannot be read again.
CREATE TABLE linked_keys (
    load INTEGER NOT NULL REFERENCES loads ON DELETE CASCADE,
    name TEXT NOT NULL,
    has_column INTEGER NOT NULL,
    keys BLOB,
    PRIMARY KEY (load, name)
);
