filegroup(
    name = "migrations",
    srcs = glob(["migrations/*.sql"]),
    visibility = ["//harness/history/store:__pkg__"],
)
