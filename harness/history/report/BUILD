load("//scripts/bazel:cc.bzl", "hr_library")
load("//scripts/bazel:embed.bzl", "hr_embed_text")

hr_embed_text(
    name = "report_styles",
    srcs = ["style.css"],
)

hr_embed_text(
    name = "report_scripts",
    srcs = ["script.js"],
)

hr_library(
    name = "report",
    srcs = glob([
        "**/*.c",
        "**/*.h",
    ]) + [
        ":report_scripts",
        ":report_styles",
    ],
    hdrs = [
        "plot.h",
        "render.h",
        "report.h",
    ],
    visibility = ["//harness:users_of_history"],
    deps = [
        "//harness/base",
        "//harness/history/gate",
        "//harness/history/gate/stats",
        "//harness/history/store",
        "//harness/result",
    ],
)
