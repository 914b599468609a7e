"""The environment that runs `headroom` under stopped_clock.c."""

import os

from tests.cli import HEADROOM


def stopped_clock():
    """No timeout or deadline of the command comes, unless `hang_lasts` says so."""
    return {
        "LD_PRELOAD": str(HEADROOM.parents[1] / "tests/clock/stopped_clock.so"),
        "ASAN_OPTIONS": os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0",
    }


def hang_lasts(seconds, hang_file):
    """The worker that creates `hang_file` is silent for that long, by the stopped clock."""
    return {"CLOCK_JUMP_SECONDS": str(seconds), "CLOCK_HANG_FILE": str(hang_file)}
