"""Files within the binary."""

load(":cc.bzl", "hr_library")

def hr_embed_text(name, srcs):
    """Writes <name>.c, which defines `const char *const <name>[]`: each file's text, then NULL."""
    native.genrule(
        name = name,
        srcs = srcs,
        outs = [name + ".c"],
        cmd = """{
          echo 'const char *const %s[] = {'
          for file in $(SRCS); do
            od -An -v -to1 "$$file" | sed 's/ /\\\\/g; s/.*/"&"/'
            echo ','
          done
          echo '0};'
        } > $@""" % name,
    )

def hr_embed_file(name, src, unsanitized = False):
    """A C library that defines `const char <name>[], <name>_end[]` round the bytes of one file.

    Args:
      name: the target and the C symbol.
      src: the file.
      unsanitized: where the build has sanitizers, build it as a tool, which has none.
    """
    sanitized = Label("//scripts/bazel:sanitized")
    native.genrule(
        name = name + "_source",
        srcs = select({sanitized: [], "//conditions:default": [src]}) if unsanitized else [src],
        tools = select({sanitized: [src], "//conditions:default": []}) if unsanitized else [],
        outs = [name + ".c", name + ".bin"],
        cmd = """cp $(location {src}) $(location {name}.bin)
          printf '__asm__("%s");' '.pushsection .rodata; .globl {name}, {name}_end; \
{name}: .incbin \\"$(location {name}.bin)\\"; {name}_end: .popsection' > $(location {name}.c)
        """.format(name = name, src = src),
    )
    hr_library(name = name, srcs = [name + ".c"], additional_compiler_inputs = [name + ".bin"])
