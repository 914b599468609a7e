load("//scripts/bazel:cc.bzl", "hr_python_test")
load("//tests/exec:programs.bzl", "cuda_program")

package(default_testonly = True)

SOURCES = {
    "prefill": "//examples:cuda_plugin/plugin.cu",
    "decode": "decode.cu",
    "mamba": "mamba.cu",
}

[genrule(
    name = "plant_" + name,
    srcs = [
        source,
        "bugs.py",
        "plant.py",
    ],
    outs = ["planted_%s.cu" % name],
    cmd = "python3 -B -m tests.planted.plain.plant %s >$@" % name,
) for name, source in SOURCES.items()]

[cuda_program(
    name = name + ".so",
    srcs = ["planted_%s.cu" % name],
    flags = "-shared -Xcompiler -fPIC -cudart shared -arch=compute_75",
) for name in SOURCES]

hr_python_test(
    name = "plain_test",
    data = ["bugs.py"] + [name + ".so" for name in SOURCES],
    tags = ["no-asan"],
)
