load("//scripts/bazel:cc.bzl", "hr_binary", "hr_library")

package(default_visibility = ["//harness/exec:__pkg__"])

genrule(
    name = "all_symbols",
    srcs = [
        "list_symbols.sh",
        "@cuda//:include/cuda_runtime_api.h",
        "@cuda//:include/cuda.h",
    ],
    outs = ["all_symbols.c"],
    cmd = "sh $(SRCS) > $@",
)

hr_library(
    name = "calls",
    srcs = glob(
        ["*.c"],
        exclude = [
            "plugin.c",
            "program.c",
            "tally.c",
        ],
    ) + ["all_symbols.c"],
    hdrs = glob(["*.h"]),
    deps = [
        "//harness/base:hash",
        "//harness/exec:contracts",
        "//harness/exec:images",
        "@cuda//:headers",
    ],
    alwayslink = True,
)

# The plugins' runtime leaves sim_* undefined, and so works on Headroom's own simulator.
[hr_binary(
    name = "for_%s.so" % owner,
    srcs = srcs,
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        "-Wl,-soname,libcudart.so.13,-Bsymbolic,--strip-debug",
        "-Wl,--version-script,$(location exports.lds)",
    ],
    linkshared = True,
    deps = [":calls"] + deps,
) for owner, srcs, deps in [
    ("program", ["program.c", "tally.c"], ["//harness/sim"]),
    ("plugin", ["plugin.c"], []),
]]

# Empty: it answers to the driver's name, and leads to the runtime, which has the driver's calls.
hr_binary(
    name = "driver.so",
    additional_linker_inputs = [":for_plugin.so"],
    linkopts = ["-Wl,-soname,libcuda.so.1,--push-state,--no-as-needed,$(location :for_plugin.so),--pop-state"],
    linkshared = True,
)
