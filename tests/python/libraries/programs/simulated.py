"""Runs a program of this folder on the simulator, and ends with the kernels that it launched.

Usage: python simulated.py PROGRAM DEVICE CONFIGS, where CONFIGS is a number or `all`
"""

import runpy
import sys

import headroom_gpu as hr

program, device, configs = sys.argv[1:]
with hr.simulate(device, autotune=configs if configs == "all" else int(configs)) as sim:
    runpy.run_path(program, run_name="__main__")
assert not sim.failures
print(f"{len(sim.launches)} launches, {len(sim.hazards)} hazards")
print(*sorted({launch.name for launch in sim.launches}))
