"""The project's C and test rules."""

_COPTS = [
    "-std=c11",
    "-D_GNU_SOURCE",
    "-Wall",
    "-Wextra",
    "-Werror",
    "-ffp-contract=off",
    "-fno-semantic-interposition",  # or position-independent code inlines no global function
]

def hr_library(name, copts = [], **kwargs):
    native.cc_library(name = name, copts = _COPTS + copts, linkstatic = True, **kwargs)

def hr_binary(name, copts = [], **kwargs):
    native.cc_binary(name = name, copts = _COPTS + copts, **kwargs)

def hr_test(name, deps, srcs = None, copts = [], size = "medium", **kwargs):
    """A cmocka test, by default of <name>.c, which includes "tests/unit.h"."""
    native.cc_test(
        name = name,
        srcs = srcs or [name + ".c"],
        copts = _COPTS + copts,
        size = size,
        deps = deps + [Label("//tests:unit")],
        **kwargs
    )

def hr_python_test(name, data = [], size = "medium", **kwargs):
    """A unittest module, <name>.py, that drives the binary through tests/cli.py."""
    native.sh_test(
        name = name,
        srcs = [Label("//scripts/bazel:run_unittest.sh")],
        args = ["$(rootpath %s.py)" % name],
        data = data + [name + ".py", Label("//tests:cli")],
        size = size,
        **kwargs
    )

def hr_fuzzer(name, **kwargs):
    """A libFuzzer target, <name>.c, that scripts/fuzz builds with --config=fuzz."""
    hr_binary(
        name = name,
        srcs = [name + ".c"],
        linkopts = ["-fsanitize=fuzzer"],
        tags = ["manual"],
        testonly = True,
        **kwargs
    )
