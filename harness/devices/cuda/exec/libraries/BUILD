load("//scripts/bazel:cc.bzl", "hr_binary", "hr_library")

package(default_visibility = ["//harness/devices/cuda/exec:__pkg__"])

genrule(
    name = "all_symbols",
    srcs = [
        "list_symbols.sh",
        "@cuda//:include/cuda_runtime_api.h",
        "@cuda//:include/cuda.h",
        "@cuda//:include/cudaTypedefs.h",
    ],
    outs = ["all_symbols.c"],
    cmd = "sh $(SRCS) > $@",
)

hr_library(
    name = "calls",
    srcs = [
        "all_symbols.c",
        "lookup.c",
        "symbols.c",
    ],
    hdrs = ["symbols.h"],
    deps = [
        "//harness/base:hash",
        "//harness/devices/cuda/driver",
        "//harness/devices/cuda/driver:images",
        "//harness/devices/cuda/exec:contracts",
        "//harness/devices/cuda/runtime",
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
    ("program", ["nvrtc.c", "nvrtc.h", "program.c", "tally.c", "tally.h"], ["//harness/sim"]),
    ("plugin", ["plugin.c"], []),
]]

# Empty: each answers to a name of the driver's, and leads to the library that has its calls.
[hr_binary(
    name = name,
    additional_linker_inputs = [":for_plugin.so"],
    linkopts = ["-Wl,-soname,%s,--push-state,--no-as-needed,$(location :for_plugin.so),--pop-state" % soname],
    linkshared = True,
) for name, soname in [
    ("driver.so", "libcuda.so.1"),
    ("unversioned_driver.so", "libcuda.so"),
]]
