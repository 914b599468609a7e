load("//scripts/bazel:cc.bzl", "hr_library")

package(default_visibility = ["//harness:users_of_run"])

hr_library(
    name = "header",
    hdrs = ["headroom.h"],
)
