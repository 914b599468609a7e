package(default_visibility = ["//:__subpackages__"])

# For the tests that plant bugs in them.
exports_files(glob(["*.cuh"]))

filegroup(
    name = "device_headers",
    srcs = glob(["*.cuh"]) + ["//kernels/common:device_headers"],
)
