-- Findings are stored as claims with evidence. store/format1.rs rewrites the JSON that holds them.
-- With the new name, a process of format 1 that is still running fails, and cannot write old findings.
ALTER TABLE loads RENAME COLUMN own TO on_arrival;
