load("//kernels/common:shapes.bzl", "attention_shapes", "shape")
load("//scripts/bazel:cc.bzl", "hr_python_test", "hr_test")

package(default_testonly = True)

hr_python_test(
    name = "backward_test",
    tags = ["no-asan"],
)

hr_python_test(
    name = "counters_test",
    tags = ["no-asan"],
)

hr_python_test(name = "corners_test")

hr_python_test(
    name = "mla_test",
    tags = ["no-asan"],
)

hr_python_test(
    name = "tcgen05_test",
    data = ["//suites"],
    tags = ["no-asan"],
)

hr_python_test(
    name = "paged_mma_test",
    tags = ["no-asan"],
)

hr_python_test(
    name = "paged_wgmma_test",
    tags = ["no-asan"],
)

hr_python_test(
    name = "prefill_test",
    tags = ["no-asan"],
)

hr_test(
    name = "plans_test",
    deps = [
        "//harness/devices/backends",
        "//kernels",
        "//kernels/common:images",
        "//kernels/common:plans",
    ],
)

# A kernel with a made-up tuning table, saved as an editor on Windows would.
attention_shapes(
    name = "tuned",
    src = "tuned.cu",
    hdrs = [],
    by_head_dims = False,
    families = ["80"],
    op = "prefill",
    shapes = [
        shape(64, keys = 16),
        shape(64, keys = 32, default = False),
        shape(64, keys = 48, default = False),
    ],
    table = "# model\r\n\r\nA \"Card\"\ttuned\t64\tD64_K32\r\nOther\tprefill_mma\t64\td64_k48\r\n",
)

hr_test(
    name = "tuning_test",
    deps = [
        ":tuned_shapes",
        "//harness/devices/backends",
    ],
)
