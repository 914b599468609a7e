"""Compiles an attention kernel for each of its tile shapes, and describes them to its plan."""

load("@tuning//:table.bzl", "TUNING_TABLE")
load("//scripts/bazel:cc.bzl", "hr_library")
load("//scripts/bazel:cuda.bzl", "cuda_images")

def shape(head_dim, keys, rows = 0, warps = 4, v_dim = None, slices = 1, q_in_registers = False, stages = 0, from_rows = 0, needs_cp_async = False, default = True, archs = None):
    """One row of a kernel's shapes. `tile_shape` in shapes.h explains the fields.

    `archs` lists the architectures whose plans choose the shape, so that the default build can leave
    out the others.
    """
    name = "d%d_%s%d" % (head_dim, "%dx" % rows if rows else "k", keys)
    name += ("_w%d" % warps if rows else "") + ("_c%d" % slices if slices > 1 else "")
    name += ("_q" if q_in_registers else "") + ("_s%d" % stages if stages else "")
    return struct(name = name, default = default, archs = archs, fields = dict(
        head_dim = head_dim,
        v_dim = v_dim or head_dim,
        rows = rows,
        keys = keys,
        warps = warps,
        slices = slices,
        q_in_registers = int(q_in_registers),
        stages = stages,
        from_rows = from_rows,
        needs_cp_async = int(needs_cp_async),
    ))

def shape_defines(shape):
    """The macros through which a shape reaches its kernel's source."""
    return ["%s=%d" % (name.upper(), value) for name, value in shape.fields.items()]

def _winners(table, kernel, shapes):
    """The kernel's (model, variant) pairs in the text of a tuning table."""
    sizes = {s.name: str(s.fields["head_dim"]) for s in shapes}
    winners = {}
    for number, line in enumerate(table.splitlines(), 1):
        cells = [cell.strip() for cell in line.split("\t")]
        if not line.strip() or line.startswith("#"):
            continue
        if len(cells) != 4:
            fail("tuning table, line %d: expected model, kernel, size and variant, with tabs" % number)
        model, owner, size, variant = [cells[0]] + [cell.lower() for cell in cells[1:]]
        if owner == kernel:
            if sizes.get(variant) != size:
                fail("tuning table, line %d: %s has no variant %s of size %s" % (number, kernel, variant, size))
            winners[(model, size)] = (model, variant)
    return winners.values()

def _write_impl(ctx):
    ctx.actions.write(ctx.outputs.out, ctx.attr.text)

_write = rule(implementation = _write_impl, attrs = {"out": attr.output(), "text": attr.string()})

_SET = """\
#include "kernels/common/shapes.h"
extern const image_set {name}_images;
static const tile_shape shapes[] = {{
{shapes}  {{0}}}};
static const tuned_shape tuned[] = {{
{tuned}  {{0}}}};
const shape_set {name}_shapes = {{&{name}_images, shapes, tuned}};
"""

_VARIANT = """\
&(const hr_kernel){{.size = sizeof(hr_kernel), .name = "{name}/{variant}", .op = "{op}",
                   .role = HR_ROLE_VARIANT, .data = "{variant}", .build = {name}_plan}},
"""

def attention_shapes(name, op, shapes, hdrs, families = ["75", "80"], by_head_dims = True, src = None, table = TUNING_TABLE, **kwargs):
    """A library, `<name>_shapes`, with a `shape_set` of that name and `<name>_variants.inc`.

    Args:
      name: the kernel, whose plan is `<name>_plan`.
      op: its op.
      shapes: by size, then by preference.
      hdrs: what the source includes.
      families: as for cuda_images.
      by_head_dims: whether --head_dims selects among the sizes.
      src: the source, by default <name>.cu.
      table: the text of the tuning table. Its winners are compiled by default.
      **kwargs: visibility, testonly and the like.
    """
    winners = _winners(table, name, shapes)
    won = [variant for _, variant in winners]
    cuda_images(
        name = name + "_images",
        src = src or name + ".cu",
        hdrs = hdrs,
        modules = {s.name: shape_defines(s) for s in shapes},
        families = families,
        module_families = {s.name: ["80"] for s in shapes if s.fields["needs_cp_async"]},
        module_archs = {s.name: s.archs for s in shapes if s.archs and s.name not in won},
        head_dims = {s.name: str(s.fields["head_dim"]) for s in shapes if by_head_dims},
        tuning = [s.name for s in shapes if not s.default and s.name not in won],
        **kwargs
    )
    rows = [
        '  {.name = "%s", %s.is_default = %d},\n' %
        (s.name, "".join([".%s = %d, " % field for field in s.fields.items()]), int(s.default))
        for s in shapes
    ]
    tuned = ["  {%s, %s},\n" % (json.encode(model), json.encode(variant)) for model, variant in winners]
    _write(
        name = name + "_set",
        out = name + "_shapes.c",
        text = _SET.format(name = name, shapes = "".join(rows), tuned = "".join(tuned)),
    )
    _write(
        name = name + "_variants",
        out = name + "_variants.inc",
        text = "".join([_VARIANT.format(name = name, op = op, variant = s.name) for s in shapes]),
    )
    hr_library(
        name = name + "_shapes",
        srcs = [name + "_shapes.c"],
        textual_hdrs = [name + "_variants.inc"],
        deps = [name + "_images", Label(":shapes")],
        **kwargs
    )
