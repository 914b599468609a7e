-- The smallest case that `run --shrink` found to fail as a result does.
CREATE TABLE shrunk (
  run_id     INTEGER NOT NULL,
  position   INTEGER NOT NULL,
  series_id  INTEGER NOT NULL,
  name       TEXT NOT NULL,
  key        TEXT NOT NULL,
  reason     TEXT,
  reproducer TEXT,
  PRIMARY KEY (run_id, position, series_id),
  FOREIGN KEY (run_id, position, series_id) REFERENCES figures ON DELETE CASCADE
);
