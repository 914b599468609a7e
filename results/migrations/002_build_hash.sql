-- Of the binary, plugins, cards and options that made the results; `run --resume` needs the same.
-- NULL for a run that was imported, merged or made by an earlier release, which is never resumed.
ALTER TABLE runs ADD COLUMN build_hash TEXT;
