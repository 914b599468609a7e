load("//scripts/bazel:cc.bzl", "hr_library")
load("//scripts/bazel:flags.bzl", "bool_flag", "subset_flag")

package(default_visibility = ["//visibility:public"])

subset_flag(
    name = "head_dims",
    allowed = [
        "64",
        "96",
        "128",
        "192",
        "256",
        "512",
    ],
    build_setting_default = ["all"],
)

subset_flag(
    name = "archs",
    allowed = [
        "75",
        "80",
        "86",
        "89",
        "90",
        "100",
        "120",
    ],
    build_setting_default = ["all"],
)

bool_flag(
    name = "tune",
    build_setting_default = False,
)

config_setting(
    name = "tuning_build",
    flag_values = {":tune": "True"},
)

hr_library(
    name = "kernels",
    srcs = ["builtin.c"],
    hdrs = ["builtin.h"],
    local_defines = select({
        ":tuning_build": ["HR_TUNE"],
        "//conditions:default": [],
    }),
    visibility = [
        "//harness:__subpackages__",
        "//tests:__subpackages__",
    ],
    deps = [
        "//kernels/api",
        "//kernels/decode",
        "//kernels/delta",
        "//kernels/mla",
        "//kernels/paged_prefill",
        "//kernels/prefill",
        "//kernels/prefill_backward",
        "//kernels/sparse_mla",
        "//kernels/ssd",
        "//kernels/ssd_backward",
    ],
)
