"""Compiles device-only CUDA and embeds the PTX, cubins and ptxas reports in a C table."""

load(":cc.bzl", "hr_library")
load(":flags.bzl", "FlagInfo")

def _family(arch, families):
    """The newest instruction family that `arch` runs.

    An `a` or `f` family is built for its own arch alone. Later cards of an `f` family, such as 10.3
    for 100f, run that image.
    """
    usable = [f for f in families if f in [arch + "a", arch + "f"] or (f.isdigit() and int(f) <= int(arch))]
    return usable[-1] if usable else None

def _nvcc(ctx, module, family):
    ptx = ctx.actions.declare_file("%s/%s.compute_%s.ptx" % (ctx.label.name, module, family))
    root = ctx.label.workspace_root or "."
    ctx.actions.run(
        executable = ctx.executable._nvcc,
        arguments = ["-ptx", "-std=c++17", "-I" + root, "--Werror=all-warnings"] +
                    ["-D" + define for define in ctx.attr.modules[module]] +
                    ["-arch=compute_" + family, ctx.file.src.path, "-o", ptx.path],
        inputs = [ctx.file.src] + ctx.files.hdrs,
        tools = [ctx.executable._nvcc],
        outputs = [ptx],
        use_default_shell_env = True,  # nvcc finds gcc on PATH
        mnemonic = "Nvcc",
        progress_message = "Compiling %s %s for compute_%s" % (ctx.file.src.basename, module, family),
    )
    return ptx

def _ptxas(ctx, module, ptx, target):
    cubin, report = [
        ctx.actions.declare_file("%s/%s.sm_%s.%s" % (ctx.label.name, module, target, extension))
        for extension in ["cubin", "txt"]
    ]
    ctx.actions.run_shell(
        # Dropping "Compile time" keeps the report, and so the binary, reproducible.
        command = """log=$("$1" -v -arch="sm_$2" "$3" -o "$4" 2>&1) || { echo "$log" >&2; exit 1; }
echo "$log" | grep -v 'Compile time' >"$5"
""",
        arguments = [ctx.executable._ptxas.path, target, ptx.path, cubin.path, report.path],
        tools = [ctx.executable._ptxas],
        inputs = [ptx],
        outputs = [cubin, report],
        use_default_shell_env = True,
        mnemonic = "Ptxas",
        progress_message = "Assembling %s %s for sm_%s" % (ctx.file.src.basename, module, target),
    )
    return cubin, report

_BLOB = """\
extern const char {name}[], {name}_end[];
__asm__(".pushsection .rodata; .balign 16; {name}: .incbin \\"{path}\\"; {name}_end: .byte 0; .popsection");
"""

_TABLE = """\
#include "kernels/common/images.h"
{blobs}
static const hr_image images[] = {{
{images}  {{0}}}};
static const image_module modules[] = {{
{modules}  {{0}}}};
const image_set {symbol} = {{images, modules, "{head_dims}", "{archs}", "{all_archs}"}};
"""

def _images_impl(ctx):
    head_dims, archs = ctx.attr._head_dims[FlagInfo], ctx.attr._archs[FlagInfo]
    blobs, images, modules = {}, [], []
    for module in ctx.attr.modules:
        if module in ctx.attr.tuning and not ctx.attr._tune[FlagInfo].value:
            continue
        head_dim = ctx.attr.head_dims.get(module)
        families = ctx.attr.module_families.get(module, ctx.attr.families)
        modules.append('  {"%s", %s},\n' % (module, head_dim or 0))
        if head_dim and head_dim not in head_dims.value:
            continue
        compiled = {}
        for arch in archs.value:
            family = _family(arch, families)
            wanted = arch in ctx.attr.module_archs.get(module, [arch]) or ctx.attr._tune[FlagInfo].value
            if not (family and wanted):
                continue
            if family not in compiled:
                compiled[family] = _nvcc(ctx, module, family)
            target = arch if family.isdigit() else family
            files = (compiled[family],) + _ptxas(ctx, module, compiled[family], target)
            ptx, cubin, report = [blobs.setdefault(f, "%s_%d" % (ctx.attr.symbol, len(blobs))) for f in files]
            images.append('  {sizeof(hr_image), "%s", %s, %s, %s, %s_end, %s, "sm_%s"},\n' %
                          (module, arch, ptx, cubin, cubin, report, target))
    table = ctx.actions.declare_file(ctx.label.name + ".c")
    ctx.actions.write(table, _TABLE.format(
        blobs = "".join([_BLOB.format(name = name, path = f.path) for f, name in blobs.items()]),
        images = "".join(images),
        modules = "".join(modules),
        symbol = ctx.attr.symbol,
        head_dims = ",".join(head_dims.value),
        archs = ",".join(archs.value),
        all_archs = ",".join(archs.allowed),
    ))
    return [DefaultInfo(files = depset([table])), OutputGroupInfo(blobs = depset(blobs.keys()))]

def _tool(label):
    return attr.label(default = label, allow_single_file = True, executable = True, cfg = "exec")

_images = rule(
    implementation = _images_impl,
    attrs = {
        "src": attr.label(allow_single_file = [".cu"]),
        "hdrs": attr.label_list(allow_files = [".cuh", ".h"]),
        "symbol": attr.string(),
        "modules": attr.string_list_dict(),
        "head_dims": attr.string_dict(),
        "families": attr.string_list(),
        "module_families": attr.string_list_dict(),
        "module_archs": attr.string_list_dict(),
        "tuning": attr.string_list(),
        "_archs": attr.label(default = "//kernels:archs"),
        "_head_dims": attr.label(default = "//kernels:head_dims"),
        "_tune": attr.label(default = "//kernels:tune"),
        "_nvcc": _tool("@cuda//:bin/nvcc"),
        "_ptxas": _tool("@cuda//:bin/ptxas"),
    },
)

def _shared_output_impl(ctx):
    group = ctx.attr.group
    return [DefaultInfo(files = ctx.attr.of[OutputGroupInfo][group] if group else ctx.attr.of.files)]

# The exec configuration ignores C flags, so plain, ASan and static builds share one set of kernels.
_shared_output = rule(
    implementation = _shared_output_impl,
    attrs = {"of": attr.label(cfg = "exec"), "group": attr.string()},
)

def cuda_images(name, src, modules, families, hdrs = [], head_dims = {}, module_families = {}, module_archs = {}, tuning = [], **kwargs):
    """A C library that defines `const image_set <name>`; `<name>_files` holds the raw outputs.

    Args:
      name: the target and the C symbol.
      src: the device-only source.
      modules: module name -> its defines. nvcc runs once for each module and family.
      families: instruction families, oldest first, from 75, 80, 89, 90a and 100f.
      hdrs: what `src` includes.
      head_dims: module name -> the --head_dims value that selects it. Others are always built.
      module_families: module name -> its own `families`.
      module_archs: module name -> the only architectures that it is built for, but under --config=tune.
      tuning: the modules that only --config=tune builds.
      **kwargs: visibility, testonly and the like.
    """
    _images(
        name = name + "_compile",
        src = src,
        hdrs = hdrs,
        symbol = name,
        modules = modules,
        head_dims = head_dims,
        families = families,
        module_families = module_families,
        module_archs = module_archs,
        tuning = tuning,
        tags = ["manual"],
        testonly = kwargs.get("testonly", False),
    )
    _shared_output(name = name + "_table", of = name + "_compile", **kwargs)
    _shared_output(name = name + "_files", of = name + "_compile", group = "blobs", **kwargs)
    hr_library(
        name = name,
        srcs = [name + "_table"],
        additional_compiler_inputs = [name + "_files"],
        deps = [Label("//kernels/common:images")],
        **kwargs
    )
