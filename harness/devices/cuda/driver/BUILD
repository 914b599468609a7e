load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = [
    "//harness/devices/cuda:__subpackages__",
    "//harness/run/library:__pkg__",
    "//tests:__subpackages__",
])

hr_library(
    name = "images",
    srcs = glob(["images/*.c"]),
    hdrs = glob(["images/*.h"]),
    linkopts = [
        "-l:liblz4.a",
        "-l:libzstd.a",
    ],
    deps = [
        "//harness/sim:header",
        "//kernels/common:limits",
    ],
)

# It leaves `owner` and sim_* for the library that links it to supply.
hr_library(
    name = "driver",
    srcs = glob([
        "*.c",
        "calls/*.c",
        "calls/*.h",
        "graphs/*.c",
    ]),
    hdrs = glob([
        "*.h",
        "graphs/*.h",
    ]),
    deps = [
        ":images",
        "//harness/base:hash",
        "//harness/result:footprint",
        "//harness/sim:header",
        "//kernels/api",
        "//kernels/common:limits",
        "@cuda//:headers",
    ],
    alwayslink = True,
)
