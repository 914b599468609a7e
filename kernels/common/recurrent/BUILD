# Apart from kernels/common's, so that a change rebuilds no attention kernel.
filegroup(
    name = "device_headers",
    srcs = [
        "scalars.cuh",
        "//kernels/common:device_headers",
    ],
    visibility = ["//:__subpackages__"],
)
