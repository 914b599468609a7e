load("//scripts/bazel:cc.bzl", "hr_library", "hr_python_test")

package(
    default_testonly = True,
    default_visibility = ["//:__subpackages__"],
)

hr_library(
    name = "unit",
    hdrs = ["unit.h"],
    linkopts = ["-lcmocka"],
)

filegroup(
    name = "cli",
    srcs = [
        "cli.py",
        "tensor_file.py",
        "//harness:headroom",
    ],
)

hr_python_test(name = "cards_test")

hr_python_test(name = "launch_test")

hr_python_test(name = "replay_test")

hr_python_test(
    name = "run_test",
    data = [
        "//tests/plugins:faulty.so",
        "//tests/plugins:future.so",
    ],
)

hr_python_test(name = "suite_test")

[hr_python_test(
    name = name,
    data = ["made_up.py"],
) for name in [
    "compare_test",
    "durability_test",
    "encoding_test",
    "import_test",
    "import_tools_test",
    "yaml_test",
]]

[hr_python_test(
    name = name,
    data = [
        "gate_case.py",
        "made_up.py",
        "//tests/plugins:faulty.so",
    ],
) for name in [
    "gate_branches_test",
    "gate_causes_test",
    "gate_checkout_test",
    "gate_head_test",
    "gate_reuse_test",
    "gate_test",
    "gate_timing_test",
]]

[hr_python_test(
    name = name,
    data = [
        "made_up.py",
        "report_case.py",
    ],
) for name in [
    "report_findings_test",
    "report_test",
]]

hr_python_test(
    name = "gate_ci_test",
    data = [
        "made_up.py",
        "//:docs/gate.workflow.yaml",
        "//:scripts/gate",
        "//:scripts/tools.sh",
        "//tests/plugins:faulty.so",
    ],
)

hr_python_test(
    name = "bundle_test",
    data = [
        "//scripts/bundled",
        "//tests/standin:gpu",
    ],
)

hr_python_test(
    name = "ratios_test",
    data = [
        "made_up.py",
        "//scripts/bundled",
    ],
)

hr_python_test(
    name = "cublas_test",
    data = ["//tests/standin:gpu"],
)

hr_python_test(
    name = "gpu_test",
    size = "large",
    data = [
        "launch_test.py",
        "//tests/standin:gpu",
    ],
)

hr_python_test(
    name = "timing_test",
    data = ["//tests/standin:gpu"],
)

hr_python_test(
    name = "mamba_test",
    data = ["//tests/plugins:in_place.so"],
)

hr_python_test(name = "delta_test")

hr_python_test(name = "mamba_backward_test")

hr_python_test(name = "paged_prefill_test")

hr_python_test(name = "sparse_mla_test")

hr_python_test(
    name = "cheats_test",
    data = [
        "//tests/plugins:cheats.so",
        "//tests/standin:gpu",
    ],
)

hr_python_test(
    name = "plugin_op_test",
    data = [
        "//examples:rmsnorm_plugin/plugin.c",
        "//examples:rmsnorm_plugin/rmsnorm.ptx",
        "//kernels/api:headers",
    ],
)

hr_python_test(
    name = "swizzle_gate_test",
    data = [
        "made_up.py",
        "//suites:smoke.yaml",
        "//tests/planted:unswizzled.so",
    ],
)

hr_python_test(
    name = "qualify_test",
    data = ["//tests/standin:gpu"],
)

hr_python_test(
    name = "isolation_test",
    data = ["//tests/standin:gpu"],
)

hr_python_test(
    name = "fleet_test",
    data = ["synthetic_fleet.py"],
)

hr_python_test(name = "commands_test")
