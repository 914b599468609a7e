load("//scripts/bazel:cc.bzl", "hr_binary")

# For the data that the harness embeds, and the tests' tools.
package_group(
    name = "internal",
    packages = [
        "//harness/...",
        "//tests/...",
    ],
)

# A folder is visible to itself and to those before it, so each uses only those after it.
package_group(
    name = "users_of_cli",
    packages = [
        "//harness",
        "//harness/cli/...",
        "//tests/...",
    ],
)

package_group(
    name = "users_of_qualify",
    includes = [":users_of_cli"],
    packages = ["//harness/qualify/..."],
)

package_group(
    name = "users_of_run",
    includes = [":users_of_qualify"],
    packages = ["//harness/run/..."],
)

package_group(
    name = "users_of_cases",
    includes = [":users_of_run"],
    packages = ["//harness/cases/..."],
)

package_group(
    name = "users_of_history",
    includes = [":users_of_cases"],
    packages = [
        "//harness/gate",
        "//harness/history/...",
    ],
)

package_group(
    name = "users_of_devices",
    includes = [":users_of_history"],
    packages = [
        "//harness/devices/...",
        "//harness/timing",
    ],
)

package_group(
    name = "users_of_result",
    includes = [":users_of_devices"],
    packages = ["//harness/result/..."],
)

package_group(
    name = "users_of_sim",
    includes = [":users_of_result"],
    packages = ["//harness/sim/..."],
)

package_group(
    name = "users_of_base",
    includes = [":users_of_sim"],
    packages = ["//harness/base/..."],
)

hr_binary(
    name = "headroom",
    visibility = ["//visibility:public"],
    deps = ["//harness/cli"],
)

[alias(
    name = name,
    actual = "//harness/run/library:" + actual,
    visibility = ["//visibility:public"],
) for name, actual in [
    ("library", "library"),
    ("libheadroom.so", "libheadroom.so.1"),
]]
