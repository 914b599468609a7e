load("//scripts/bazel:cc.bzl", "hr_binary", "hr_python_test")
load(":links.bzl", "links")

package(
    default_testonly = True,
    default_visibility = ["//harness:internal"],
)

hr_binary(
    name = "libstandin.so",
    srcs = glob([
        "*.c",
        "*.h",
    ]),
    linkopts = ["-Wl,-Bsymbolic,--version-script=$(location exports.lds)"],
    linkshared = True,
    deps = [
        "exports.lds",
        "//harness/devices/cuda/driver",
        "//harness/sim",
        "//kernels/qualify:params",
        "//reference:element",
        "//scripts/bazel:openblas",
        "@cuda//:headers",
        "@cuda//:nvml_header",
    ],
)

links(
    name = "standin",
    library = ":libstandin.so",
    names = [
        "lib/libcublas.so.13",
        "lib/libcuda.so.1",
        "lib/libnvidia-ml.so.1",
    ],
)

filegroup(
    name = "gpu",
    srcs = [
        "gpu.py",
        ":standin",
        "//tests/clock:stopped",
        "//tests/plugins:on_gpu.so",
    ],
)

hr_python_test(
    name = "misuse_test",
    data = [":gpu"],
    tags = ["no-asan"],  # Python loads the library
)
