exports_files(
    ["targets.tsv"],
    visibility = ["//harness/run/ratios:__pkg__"],
)

filegroup(
    name = "bundled",
    srcs = [
        "run",
        "steps.sh",
        "targets.tsv",
    ],
    visibility = ["//tests:__subpackages__"],
)
