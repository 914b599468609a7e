load("//scripts/bazel:cc.bzl", "hr_library")
load("//scripts/bazel:cuda.bzl", "cuda_images")

package(default_visibility = ["//harness:internal"])

hr_library(
    name = "dynamic_library",
    srcs = ["dynamic_library.c"],
    hdrs = ["dynamic_library.h"],
    linkopts = ["-ldl"],
    deps = ["//kernels/api"],
)

hr_library(
    name = "blas",
    srcs = ["blas.c"],
    hdrs = ["blas.h"],
    deps = [
        ":dynamic_library",
        "@cuda//:headers",
        "@cuda//:library_path",
    ],
)

[cuda_images(
    name = "cublas_%s_images" % family,
    src = family + ".cu",
    hdrs = [
        family + "_params.h",
        "octet.cuh",
        "//kernels/api:headers",
    ] + more,
    families = [
        "75",
        "80",
    ],
    modules = {"cublas_steps": []},
) for family, more in [
    ("attention", [
        "attention_backward/params.h",
        "attention_backward/steps.cuh",
        "attention_rows.cuh",
    ]),
    ("ssm", [
        "ssm_backward/params.h",
        "ssm_backward/steps.cuh",
    ]),
]]

cuda_images(
    name = "cublas_delta_images",
    src = "delta/steps.cu",
    hdrs = [
        "delta/params.h",
        "octet.cuh",
        "//kernels/api:headers",
    ],
    families = [
        "75",
        "80",
    ],
    modules = {"cublas_steps": []},
)

hr_library(
    name = "cublas",
    srcs = [
        "attention.c",
        "attention_backward/params.h",
        "attention_backward/prefill_backward.c",
        "attention_params.h",
        "attention_job.c",
        "attention_job.h",
        "attention_pass.c",
        "attention_pass.h",
        "baseline.c",
        "baseline.h",
        "cublas_kernels.c",
        "delta/delta.c",
        "delta/params.h",
        "ssd_pass.c",
        "ssd_pass.h",
        "ssd_scan.c",
        "ssm_backward/params.h",
        "ssm_backward/ssd_backward.c",
        "ssm_params.h",
        "ssm_step.c",
    ],
    hdrs = ["cublas_kernels.h"],
    deps = [
        ":blas",
        ":cublas_attention_images",
        ":cublas_delta_images",
        ":cublas_ssm_images",
    ],
)
