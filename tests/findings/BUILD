load("//scripts/bazel:cc.bzl", "hr_python_test")
load("//tests/exec:programs.bzl", "cuda_program")

package(default_testonly = True)

cuda_program(
    name = "program",
    srcs = ["program.cu"],
    flags = "-cudart shared -arch=sm_80 -lineinfo",
)

cuda_program(
    name = "plugin.so",
    srcs = ["plugin.cu"],
    hdrs = ["//examples:cuda_plugin/plugin.cu"],
    flags = "-shared -Xcompiler -fPIC -cudart shared -lineinfo",
)

[hr_python_test(
    name = name,
    data = [
        "case.py",
        "kernels.cuh",
        "plugin.so",
        "program",
        "//tests/standin:gpu",
    ],
) for name in [
    "hazards_test",
    "lines_test",
    "schedules_test",
    "suppressions_test",
]]

[cuda_program(
    name = name + "_" + build,
    srcs = [name + ".cu"],
    flags = "-cudart shared -arch=compute_80 --extended-lambda " + flags,
) for name in [
    "discarded",
    "gaps",
    "idioms",
    "indexes",
] for build, flags in [
    ("optimized", "-lineinfo"),
    ("debug", "-G"),
]]

[hr_python_test(
    name = source + "_test",
    data = [
        "case.py",
        "kernels.cuh",
        source + ".cu",
        source + "_debug",
        source + "_optimized",
        "//tests/standin:gpu",
    ],
) for source in [
    "discarded",
    "idioms",
]]

hr_python_test(
    name = "unwritten_test",
    data = [
        "case.py",
        "gaps_debug",
        "gaps_optimized",
        "indexes.cu",
        "indexes_debug",
        "indexes_optimized",
        "kernels.cuh",
        "//tests/standin:gpu",
    ],
)
