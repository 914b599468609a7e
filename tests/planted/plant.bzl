"""Plants bugs in copies of the real kernels, and offers the results through a plugin."""

load("//kernels/common:shapes.bzl", "shape_defines")
load("//scripts/bazel:cc.bzl", "hr_binary")

# The changed copy comes first on the include path. The output is a row of `mutants`, with the PTX
# as a string.
_COMPILE = r"""
set -e
nvcc=$1 original=$2 changed=$3 out=$4 head=$5 intact=$6
shift 6
if [ -z "$intact" ] && cmp -s "$original" "$changed"; then
  echo "$original no longer holds the text that $(basename "$out" .inc) replaces" >&2
  exit 1
fi
"$nvcc" -ptx -std=c++17 -w -I"${changed%/"$original"}" -I. "$@" -o "$out.ptx"
{ echo "$head"; sed -e '/^\s*\(\/\/.*\)\?$/d' -e 's/["\\]/\\&/g; s/.*/"&\\n"/' "$out.ptx"; echo '}},'; } >"$out"
rm "$out.ptx"
"""

_HEAD = """\
{{.real = &{kernel}_kernel, .name = "{name}",
  .image = {{.size = sizeof(hr_image), .module = "{module}", .cc = {cc}, .ptx ="""

def _mutant_impl(ctx):
    original, source = ctx.file.file, ctx.file.source
    changed = ctx.actions.declare_file("%s.tree/%s" % (ctx.label.name, original.path))
    ctx.actions.expand_template(template = original, output = changed, substitutions = ctx.attr.edits)
    out = ctx.actions.declare_file(ctx.label.name + ".inc")
    ctx.actions.run_shell(
        command = _COMPILE,
        arguments = [ctx.executable._nvcc.path, original.path, changed.path, out.path, ctx.attr.head] +
                    ["" if ctx.attr.edits else "intact", (changed if original == source else source).path] +
                    ctx.attr.flags,
        inputs = [original, changed, source] + ctx.files._headers,
        tools = [ctx.executable._nvcc],
        outputs = [out],
        use_default_shell_env = True,
        mnemonic = "Nvcc",
        progress_message = "Planting " + ctx.label.name,
    )
    return [DefaultInfo(files = depset([out]))]

_mutant = rule(
    implementation = _mutant_impl,
    attrs = {
        "source": attr.label(allow_single_file = True),
        "file": attr.label(allow_single_file = True),
        "edits": attr.string_dict(),
        "head": attr.string(),
        "flags": attr.string_list(),
        "_headers": attr.label_list(allow_files = True, default = [
            "//kernels/decode:device_headers",
            "//kernels/delta:device_headers",
            "//kernels/mla:device_headers",
            "//kernels/paged_prefill:mma_headers",
            "//kernels/paged_prefill:wgmma_headers",
            "//kernels/prefill/tcgen05:device_headers",
            "//kernels/prefill:device_headers",
            "//kernels/prefill_backward:device_headers",
            "//kernels/prefill:wgmma_params.h",
            "//kernels/sparse_mla:device_headers",
            "//kernels/ssd:device_headers",
            "//kernels/ssd_backward:device_headers",
            "//kernels/wgmma_attention:device_headers",
        ]),
        "_nvcc": attr.label(default = "@cuda//:bin/nvcc", allow_single_file = True, executable = True, cfg = "exec"),
    },
)

def _label(path):
    return "//kernels/" + ":".join(path.rsplit("/", 1))

def _cc(host):
    return int(host.family.rstrip("af"))

def mutant_plugin(name, mutants):
    """A plugin, <name>.so, with a kernel for each mutant, and <name>.txt, which lists them.

    Args:
      name: the plugin.
      mutants: kernel name -> (host, cases, file under kernels/, {old text: new text}). A host is
        the module to rebuild: a struct of its kernel, source, shape (or None) and family.
    """
    for kernel, (host, _, file, edits) in mutants.items():
        module = host.shape.name if host.shape else host.source.split("/")[-1].removesuffix(".cu")
        _mutant(
            name = "%s_%s" % (name, kernel),
            source = _label(host.source),
            file = _label(file),
            edits = edits,
            head = _HEAD.format(kernel = host.kernel, name = kernel, module = module, cc = _cc(host)),
            flags = ["-arch=compute_" + host.family] + ["-D" + d for d in (shape_defines(host.shape) if host.shape else [])],
            tags = ["manual"],
        )
    rows = ["%s_%s" % (name, kernel) for kernel in mutants]

    # As tools, the rows are compiled once for the plain and the sanitized build.
    native.genrule(
        name = name + "_table",
        outs = [name + "_table.c"],
        tools = rows,
        cmd = """{ echo '#include "tests/planted/mutant.h"'; echo 'const mutant mutants[] = {'; cat %s; echo '{0}};'; } >$@""" %
              " ".join(["$(location %s)" % row for row in rows]),
    )
    native.genrule(
        name = name + "_list",
        outs = [name + ".txt"],
        cmd = r"printf '%%s\n' %s >$@" %
              " ".join(["'%s sim:%d.0 %s'" % (kernel, _cc(host) // 10, cases) for kernel, (host, cases, _, _) in mutants.items()]),
    )
    hr_binary(
        name = name + ".so",
        srcs = [name + "_table.c", "mutant.h", "plugin.c"],
        linkshared = True,
        deps = [
            "//kernels/decode",
            "//kernels/delta",
            "//kernels/mla",
            "//kernels/paged_prefill",
            "//kernels/prefill",
            "//kernels/prefill_backward",
            "//kernels/sparse_mla",
            "//kernels/ssd",
            "//kernels/ssd_backward",
        ],
    )
