load("//scripts/bazel:cc.bzl", "hr_binary")

# Keeps a released label and path.
hr_binary(
    name = "libheadroom_timing.so",
    linkopts = ["-Wl,-Bsymbolic"],  # PyTorch's libraries must not replace its globals
    linkshared = True,
    visibility = ["//harness:internal"],
    deps = ["//harness/devices/timing:bridge"],
)
