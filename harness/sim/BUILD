load("//scripts/bazel:cc.bzl", "hr_binary", "hr_fuzzer", "hr_library", "hr_test")

# For code that is loaded into a process which has the simulator already.
hr_library(
    name = "header",
    hdrs = [
        "borrowed.h",
        "sim.h",
    ],
    visibility = ["//harness:users_of_sim"],
)

hr_library(
    name = "sim",
    srcs = glob(
        [
            "*/*.c",
            "*/*.h",
        ],
        exclude = [
            "**/*_test.c",
            "testing/*",
        ],
    ),
    hdrs = [
        "borrowed.h",
        "sim.h",
    ],
    # Registers are read as words, halves and floats, and nothing reads errno or the FPU's flags.
    copts = [
        "-O2",
        "-ftree-vectorize",
        "-fno-strict-aliasing",
        "-fno-math-errno",
        "-fno-trapping-math",
    ],
    linkopts = [
        "-l:libsupc++.a",  # for __cxa_demangle
        "-lm",
        "-pthread",
    ],
    visibility = ["//harness:users_of_sim"],
    deps = [
        "//harness/base:hash",
        "//kernels/common:limits",
    ],
    alwayslink = True,  # a plugin's runtime calls functions that the command itself never does
)

hr_fuzzer(
    name = "ptx_fuzz",
    deps = [":sim"],
)

hr_library(
    name = "snippet",
    testonly = True,
    srcs = ["testing/snippet.c"],
    hdrs = glob(["testing/*.h"]),
    deps = [
        ":sim",
        "//tests:unit",
    ],
)

[
    hr_test(
        name = source.split("/")[1][:-2],
        srcs = [source],
        deps = [":snippet"],
    )
    for source in glob(["*/*_test.c"])
]

hr_binary(
    name = "benchmark",
    testonly = True,
    srcs = ["benchmark.c"],
    deps = [":snippet"],
)

hr_binary(
    name = "streams_benchmark",
    testonly = True,
    srcs = ["streams_benchmark.c"],
    deps = [":snippet"],
)
