load("//scripts/bazel:cc.bzl", "hr_library")
load("//scripts/bazel:embed.bzl", "hr_embed_file")

package(default_visibility = ["//harness:users_of_devices"])

hr_library(
    name = "contracts",
    hdrs = [
        "bridge.h",
        "session.h",
    ],
    deps = [
        "//harness/result:footprint",
        "//harness/sim:header",
        "//kernels/api",
    ],
)

hr_embed_file(
    name = "embedded_program_runtime",
    src = "//harness/devices/cuda/exec/libraries:for_program.so",
    unsanitized = True,
)

hr_embed_file(
    name = "embedded_plugin_runtime",
    src = "//harness/devices/cuda/exec/libraries:for_plugin.so",
)

hr_embed_file(
    name = "embedded_driver",
    src = "//harness/devices/cuda/exec/libraries:driver.so",
    unsanitized = True,
)

hr_embed_file(
    name = "embedded_unversioned_driver",
    src = "//harness/devices/cuda/exec/libraries:unversioned_driver.so",
    unsanitized = True,
)

hr_library(
    name = "exec",
    srcs = [
        "memory_file.c",
        "memory_file.h",
        "plugin_runtime.c",
        "supervisor.c",
    ],
    hdrs = [
        "plugin_runtime.h",
        "supervisor.h",
    ],
    additional_linker_inputs = ["simulator.lds"],
    linkopts = ["-Wl,--dynamic-list,$(location simulator.lds)"],
    deps = [
        ":contracts",
        ":embedded_driver",
        ":embedded_plugin_runtime",
        ":embedded_program_runtime",
        ":embedded_unversioned_driver",
        "//harness/base",
        "//harness/devices/backends",
        "//harness/devices/cuda/driver:images",
    ],
)
