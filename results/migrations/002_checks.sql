-- Of the output's rows, those held to float64.
ALTER TABLE details ADD COLUMN judged_share REAL;

-- JSON arrays of texts, or NULL for none: the hazards, and the suppressions that matched.
ALTER TABLE details ADD COLUMN hazards TEXT;
ALTER TABLE details ADD COLUMN suppressed TEXT;
CREATE INDEX details_with_warnings ON details (run_id, series_id)
  WHERE hazards IS NOT NULL OR suppressed IS NOT NULL;

-- What the simulator ran, such as sm_90a.
ALTER TABLE details ADD COLUMN ptx_target TEXT;

-- The part of tensor_flops that went through tensor memory.
ALTER TABLE figures ADD COLUMN tcgen05_flops INTEGER;

-- What a plan asks for, or NULL for none.
ALTER TABLE details ADD COLUMN workspace_bytes INTEGER;

DROP VIEW results;
CREATE VIEW results AS
SELECT details.id AS result_id, figures.run_id, runs.started_at, runs.label, runs.commit_hash,
       runs.dirty, runs.host, runs.toolkit, figures.position, figures.series_id,
       cases.op, cases.name, cases.key, cases.axes, seed, series.kernel, kernel_hash,
       devices.device, devices.model, devices.uuid, devices.driver, devices.cc, devices.simulated,
       status, fault, reason, error_over_tolerance,
       shared_bytes, shared_limit, registers, spill_bytes, tile, occupancy, occupancy_bound,
       instructions, tensor_flops, wgmma_flops, global_read_sectors, global_write_sectors,
       shared_wavefronts, shared_bank_conflicts,
       time_us, time_mode, noise, flops / time_us / 1e6 AS tflops, bytes / time_us / 1e3 AS gbps,
       speedup, roofline_share, peak_tflops, peak_gbps, clock_mhz, dropped_samples,
       throttle_reasons, flops, bytes, kv_heads_per_rank, kv_cache_bytes_per_rank, reproducer,
       samples_us, judged_share, hazards, suppressed, ptx_target, tcgen05_flops, workspace_bytes
FROM figures
JOIN details USING (run_id, position, series_id)
JOIN runs ON runs.id = figures.run_id
JOIN cases ON cases.id = details.case_id
JOIN series ON series.id = figures.series_id
JOIN devices ON devices.id = figures.device_id;

-- Of the binary, plugins, cards and options that made the results; `run --resume` needs the same.
-- NULL for a run that was imported, merged or made by an earlier release, which is never resumed.
ALTER TABLE runs ADD COLUMN build_hash TEXT;

-- What a dirty checkout held: a line for each changed file, with a hash of its contents and its path.
-- NULL for a clean one, and where it is not known.
ALTER TABLE runs ADD COLUMN edits TEXT;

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

-- What `--by-line` counted: a JSON object from each source line to its counters that are not 0.
CREATE TABLE lines (
  run_id    INTEGER NOT NULL,
  position  INTEGER NOT NULL,
  series_id INTEGER NOT NULL,
  by_place  TEXT NOT NULL,
  PRIMARY KEY (run_id, position, series_id),
  FOREIGN KEY (run_id, position, series_id) REFERENCES figures ON DELETE CASCADE
);
CREATE INDEX lines_by_series ON lines (series_id);
