load("//kernels/common:shapes.bzl", "attention_shapes", "shape")

package(default_visibility = [
    "//kernels:__subpackages__",
    "//tests:__subpackages__",
])

# For the plan, and for the tests that plant bugs in them.
exports_files(glob([
    "*.cu*",
    "params.h",
]))

filegroup(
    name = "device_headers",
    srcs = glob(["*.cuh"]) + [
        "params.h",
        "//kernels/common/blackwell:device_headers",
        "//kernels/prefill:device_headers",
    ],
)

# A stage is a slot of 16 KiB for K and V. Each size has as many as fit beside its Q.
attention_shapes(
    name = "prefill_tcgen05",
    hdrs = [":device_headers"],
    families = ["100f"],
    op = "prefill",
    shapes = [
        shape(64, rows = 256, keys = 128, warps = 16, stages = 12),
        shape(96, rows = 256, keys = 128, warps = 16, stages = 10),
        shape(128, rows = 256, keys = 128, warps = 16, stages = 10),
        shape(192, v_dim = 128, rows = 256, keys = 128, warps = 16, stages = 8),
    ],
)
