load("//scripts/bazel:cc.bzl", "hr_binary", "hr_python_test")

package(default_testonly = True)

# Each is Headroom with one line of dimension.c rewritten; the linker takes this copy first.
PLANTED = {
    "empty_cache": "s|^  const int64_t first_unit =|  if (segment->parallel < part.ranks \\&\\& segment->mode == HR_SHARD_GROUPS) return (runs){0};\\n&|",
    "one_block": "s|^  size_t local = 0;|&\\n  const dimension block = dimension_plain(dimension_size(self, 1), HR_SHARD_SPLIT);\\n  if (self->count > 1) self = \\&block;|",
}

[genrule(
    name = name + "_source",
    srcs = ["//harness/cases/shard:dimension.c"],
    outs = [name + ".c"],
    cmd = "sed '%s' $< >$@ && ! cmp -s $< $@" % edit,
) for name, edit in PLANTED.items()]

[hr_binary(
    name = name,
    srcs = [name + ".c"],
    deps = [
        "//harness/cases/shard",
        "//harness/cli",
    ],
) for name in PLANTED]

hr_python_test(
    name = "shards_test",
    data = PLANTED.keys(),
)
