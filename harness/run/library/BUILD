load("//scripts/bazel:cc.bzl", "hr_binary", "hr_library")

package(default_visibility = ["//harness:users_of_run"])

exports_files(["headroom.h"])

hr_library(
    name = "header",
    hdrs = ["headroom.h"],
)

hr_library(
    name = "entry_points",
    srcs = [
        "entry_points.c",
        "host_modes.h",
    ] + glob([
        "python/**/*.c",
        "python/**/*.h",
    ]),
    visibility = ["//tests/host_time:__pkg__"],
    deps = [
        "//harness/devices/cuda/driver",
        "//harness/run",
    ],
    alwayslink = True,
)

hr_binary(
    name = "libheadroom.so.1",
    additional_linker_inputs = ["exports.lds"],
    linkopts = [
        "-Wl,-soname,libheadroom.so.1,-Bsymbolic",
        "-Wl,-z,nodelete",  # plugins stay loaded, and call into it
        "-Wl,--version-script,$(location exports.lds)",
    ],
    linkshared = True,
    deps = [":entry_points"],
)

# As it is installed: <headroom/headroom.h>.
hr_library(
    name = "library",
    srcs = [":libheadroom.so.1"],
    hdrs = ["headroom.h"],
    include_prefix = "headroom",
    strip_include_prefix = ".",
)
