load("//scripts/bazel:cc.bzl", "hr_python_test")
load(":programs.bzl", "cuda_program")

package(
    default_testonly = True,
    default_visibility = ["//tests:__subpackages__"],
)

exports_files(["expect.cuh"])

cuda_program(
    name = "scenarios",
    srcs = [
        "faults.cu",
        "graphs.cu",
        "launches.cu",
        "memory.cu",
        "streams.cu",
    ],
    flags = "-cudart shared -arch=sm_80",
)

cuda_program(
    name = "hopper",
    srcs = ["hopper.cu"],
    flags = "-cudart shared -arch=sm_90a -lcuda",
)

SMALL = {
    "small_cublas": "-cudart shared -DWITH_CUBLAS -lcublas --no-compress",
    "small_no_ptx": "-cudart shared -gencode arch=compute_80,code=sm_80",
    "small_odd": "-cudart shared --compress-mode=speed --default-stream per-thread -Xcompiler -ffast-math " +
                 "-Xlinker --disable-new-dtags,-rpath,\\$$ORIGIN,-z,now",
    "small_static": "",
}

[cuda_program(
    name = name,
    srcs = ["small.cu"],
    flags = flags,
) for name, flags in SMALL.items()]

hr_python_test(
    name = "exec_test",
    data = SMALL.keys() + [
        "hopper",
        "scenarios",
    ],
)

cuda_program(
    name = "stream_races",
    srcs = ["stream_races.cu"],
    flags = "-cudart shared -arch=compute_90 -lineinfo",
)

hr_python_test(
    name = "stream_races_test",
    data = ["stream_races"],
)

cuda_program(
    name = "driver_only",
    srcs = ["driver_only.cu"],
    flags = "-lcuda",
)

FORMS = [
    "cubin",
    "fatbin",
    "ptx",
]

[cuda_program(
    name = "kernels." + form,
    srcs = ["driver_kernels.cu"],
    flags = "-arch=sm_80 -" + form,
) for form in FORMS]

hr_python_test(
    name = "driver_test",
    data = ["driver_only"] + ["kernels." + form for form in FORMS],
)

cuda_program(
    name = "counted",
    srcs = ["counted.cu"],
    flags = "-cudart shared -arch=sm_80",
)

hr_python_test(
    name = "rows_test",
    data = ["counted"],
)

EXAMPLE = "//examples:cuda_plugin/plugin.cu"

[cuda_program(
    name = name,
    srcs = [source],
    hdrs = [EXAMPLE] if source != EXAMPLE else [],
    flags = "-shared -Xcompiler -fPIC " + flags,
) for name, source, flags in [
    ("example.so", EXAMPLE, "-cudart shared"),
    ("static.so", EXAMPLE, ""),
    ("variants.so", "variants_plugin.cu", "-cudart shared -lcuda"),
]]

hr_python_test(
    name = "plugin_test",
    data = [
        "example.so",
        "static.so",
        "variants.so",
        "version_plugin.c",
        "//kernels/api:headers",
        "//tests/standin:gpu",
    ],
)
