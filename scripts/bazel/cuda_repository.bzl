"""Finds the CUDA toolkit: $CUDA_HOME, else nvcc on PATH, else /usr/local/cuda."""

_BUILD = """\
package(default_visibility = ["//visibility:public"])

exports_files(["bin/nvcc", "bin/ptxas", "include/cuda.h", "include/cudaTypedefs.h", "include/cuda_runtime_api.h"])

cc_library(
    name = "headers",
    hdrs = glob([
        "include/cuda*.h*",
        "include/cublas*.h",
        "include/*_types.h",
        "include/cuComplex.h",
        "include/vector_functions.h*",
        "include/device_functions.h",
        "include/crt/*",
        "include/nv/**",
    ]),
    includes = ["include"],
)

cc_library(
    name = "nvml_header",
    hdrs = ["nvml/nvml.h"],
    includes = ["nvml"],
)

# Where dlopen finds the toolkit's cuBLAS, after LD_LIBRARY_PATH.
cc_library(
    name = "library_path",
    linkopts = ["-Wl,--enable-new-dtags,-rpath,{root}/lib64:{root}/targets/x86_64-linux/lib"],
)
"""

def _root(ctx):
    if ctx.getenv("CUDA_HOME"):
        return ctx.path(ctx.getenv("CUDA_HOME"))

    # The nvcc on PATH may be a wrapper script, so ask it where it really is.
    nvcc = ctx.which("nvcc")
    if nvcc:
        for line in ctx.execute([nvcc.realpath, "--dryrun", "-ptx", "x.cu"]).stderr.splitlines():
            if line.startswith("#$ _HERE_="):
                return ctx.path(line.partition("=")[2]).dirname
    return ctx.path("/usr/local/cuda")

def _include_folder(roots, header):
    for root in roots:
        # conda keeps the headers under targets/ only.
        for folder in ["targets/x86_64-linux/include", "include"]:
            if root.get_child(folder, header).exists:
                return root.get_child(folder)
    fail("%s is not under %s: run scripts/setup" % (header, roots))

def _impl(ctx):
    root = _root(ctx)
    nvcc = root.get_child("bin/nvcc")
    if not nvcc.exists:
        fail("%s not found: run scripts/setup, set CUDA_HOME or put nvcc on PATH" % nvcc)
    ctx.watch(nvcc)
    about = ctx.execute([nvcc, "--version"]).stdout.strip()
    version = about.splitlines()[-1]

    # For those who run Bazel without scripts/bazelw; scripts/tools.sh has the same limit.
    release = about.partition("release ")[2].partition(",")[0]
    if int(release.partition(".")[0]) < 13:
        fail(("CUDA %s in %s is too old: Headroom needs 13 or later. " % (release, root)) +
             "Set CUDA_HOME to a newer one, or run scripts/setup and build with scripts/bazelw")

    # nvcc looks for nvcc.profile beside the path it was started by, so a symlink
    # would not do. The version is written in so that an upgrade rebuilds kernels.
    for tool in ["nvcc", "ptxas"]:
        ctx.file("bin/" + tool, "#!/bin/sh\n# %s\nexec '%s/bin/%s' \"$@\"\n" % (version, root, tool))

    ctx.symlink(_include_folder([root], "cuda.h"), "include")
    nvml_roots = [root, ctx.path(ctx.getenv("NVML_HOME", "/usr"))]
    ctx.symlink(_include_folder(nvml_roots, "nvml.h").get_child("nvml.h"), "nvml/nvml.h")
    ctx.file("BUILD", _BUILD.format(root = root))

cuda_repository = repository_rule(implementation = _impl, configure = True)
