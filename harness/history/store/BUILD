load("//scripts/bazel:cc.bzl", "hr_library", "hr_test")
load("//scripts/bazel:embed.bzl", "hr_embed_text")

package(default_visibility = ["//harness:users_of_history"])

hr_embed_text(
    name = "store_migrations",
    srcs = ["//results:migrations"],
)

hr_library(
    name = "store",
    srcs = glob(
        ["*.c"],
        exclude = ["*_test.c"],
    ) + [
        "connection.h",
        "fields.h",
        ":store_migrations",
    ],
    hdrs = [
        "cards.h",
        "history.h",
        "lines.h",
        "shrunk.h",
        "store.h",
        "wholes.h",
    ],
    deps = [
        "//harness/base",
        "//harness/result",
        "//scripts/bazel:sqlite3",
    ],
)

hr_test(
    name = "crash_test",
    deps = [":store"],
)

hr_test(
    name = "store_test",
    deps = [":store"],
)
