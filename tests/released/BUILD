load("//scripts/bazel:cc.bzl", "hr_python_test")

package(default_testonly = True)

hr_python_test(
    name = "released_test",
    data = [
        "baseline.jsonl",
        "export.csv",
        "export.jsonl",
        "runs.json",
        "schema1.sql",
    ],
)

HEADERS = glob(["headroom/*.h"])

genrule(
    name = "build_cuda_plugin",
    srcs = HEADERS + ["examples/cuda_plugin/plugin.cu"],
    outs = ["cuda_plugin.so"],
    cmd = "$(location @cuda//:bin/nvcc) -shared -Xcompiler -fPIC -cudart shared -Itests/released " +
          "$(location examples/cuda_plugin/plugin.cu) -o $@",
    tools = ["@cuda//:bin/nvcc"],
)

hr_python_test(
    name = "plugins_test",
    data = HEADERS + glob(["examples/**"]) + [
        "cuda_plugin.so",
        "//kernels/api:headers",
        "//tests/standin:gpu",
    ],
)

hr_python_test(
    name = "suites_test",
    data = glob(["suites/*"]) + ["smoke.jsonl"],
)
