load("//scripts/bazel:cc.bzl", "hr_python_test")
load("//tests/exec:programs.bzl", "cuda_program")

package(default_testonly = True)

# The second program has its library only as machine code.
genrule(
    name = "programs",
    srcs = [
        "main.cu",
        "shapes.cu",
        "shapes.cuh",
        "//tests/exec:expect.cuh",
    ],
    outs = [
        "linked",
        "partly_cubin",
        "shapes.o",
    ],
    cmd = """nvcc="$(location @cuda//:bin/nvcc) -I. -cudart shared -lineinfo" && built=$$(mktemp -d)
      $$nvcc -arch=sm_80 -dc $(location main.cu) -o $$built/main.o
      $$nvcc -arch=sm_80 -dc $(location shapes.cu) -o $(location shapes.o)
      $$nvcc -gencode arch=compute_80,code=sm_80 -dc $(location shapes.cu) -o $$built/cubin.o
      $$nvcc -arch=sm_80 $$built/main.o $(location shapes.o) -o $(location linked)
      $$nvcc -arch=sm_80 $$built/main.o $$built/cubin.o -o $(location partly_cubin)
      rm -r $$built
    """,
    tools = ["@cuda//:bin/nvcc"],
)

cuda_program(
    name = "jit",
    srcs = ["jit.cu"],
    hdrs = ["//tests/exec:expect.cuh"],
    flags = "-cudart shared -lcuda",
)

hr_python_test(
    name = "linked_test",
    data = [
        "jit",
        "linked",
        "partly_cubin",
        "shapes.o",
    ],
)
