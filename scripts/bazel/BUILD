package(default_visibility = ["//visibility:public"])

exports_files([
    "run_suite.sh",
    "run_unittest.sh",
])

config_setting(
    name = "static",
    define_values = {"link": "static"},
)

config_setting(
    name = "sanitized",
    define_values = {"sanitizers": "on"},
)

# The system's libraries. libc stays dynamic in both modes, since the driver is opened with dlopen.
[cc_library(
    name = library,
    linkopts = select({
        ":static": ["-l:lib%s.a" % library],
        "//conditions:default": ["-l" + library],
    }) + [
        "-lm",
        "-pthread",
    ],
) for library in [
    "csv",
    "json-c",
    "openblas",
    "popt",
    "sqlite3",
    "yaml",
    "zstd",
]]
