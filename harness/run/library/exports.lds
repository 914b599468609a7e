HEADROOM_1 {
  global:
    hr_version; hr_open; hr_close; hr_interrupt;
    hr_plan_cases; hr_run_cases; hr_replay_files;
  local: *;
};

/* For the CUDA runtime that is loaded for plugins, which has no simulator of its own, and for the
 * Python package, which comes with its own copy of the library. */
HEADROOM_PRIVATE {
  global: sim_*; hr_py_*;
};
