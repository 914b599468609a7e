#include "harness/run/bits/instruction.h"

#include "harness/base/text.h"

const char *const instruction_family_names[] = {"mma", "wmma", "wgmma", NULL};

const tensor_instruction tensor_instructions[] = {
    {FAMILY_MMA, &format_f16, &format_f32, 8, 75},
    {FAMILY_MMA, &format_f16, &format_f32, 16, 80},
    {FAMILY_MMA, &format_f16, &format_f16, 8, 75},
    {FAMILY_MMA, &format_f16, &format_f16, 16, 80},
    {FAMILY_MMA, &format_bf16, &format_f32, 8, 80},
    {FAMILY_MMA, &format_bf16, &format_f32, 16, 80},
    {FAMILY_MMA, &format_tf32, &format_f32, 4, 80},
    {FAMILY_MMA, &format_tf32, &format_f32, 8, 80},
    {FAMILY_MMA, &format_e4m3, &format_f32, 16, 89},
    {FAMILY_MMA, &format_e4m3, &format_f32, 32, 89},
    {FAMILY_MMA, &format_e4m3, &format_f16, 16, 89},
    {FAMILY_MMA, &format_e4m3, &format_f16, 32, 89},
    {FAMILY_MMA, &format_e5m2, &format_f32, 16, 89},
    {FAMILY_MMA, &format_e5m2, &format_f32, 32, 89},
    {FAMILY_MMA, &format_e5m2, &format_f16, 16, 89},
    {FAMILY_MMA, &format_e5m2, &format_f16, 32, 89},
    {FAMILY_WMMA, &format_f16, &format_f32, 16, 75},
    {FAMILY_WMMA, &format_f16, &format_f16, 16, 75},
    {FAMILY_WMMA, &format_bf16, &format_f32, 16, 80},
    {FAMILY_WMMA, &format_tf32, &format_f32, 8, 80},
    {FAMILY_WGMMA, &format_f16, &format_f32, 16, 90},
    {FAMILY_WGMMA, &format_f16, &format_f16, 16, 90},
    {FAMILY_WGMMA, &format_bf16, &format_f32, 16, 90},
    {FAMILY_WGMMA, &format_tf32, &format_f32, 8, 90},
    {FAMILY_WGMMA, &format_e4m3, &format_f32, 32, 90},
    {FAMILY_WGMMA, &format_e4m3, &format_f16, 32, 90},
    {FAMILY_WGMMA, &format_e5m2, &format_f32, 32, 90},
    {FAMILY_WGMMA, &format_e5m2, &format_f16, 32, 90},
};
const int tensor_instruction_count = COUNT_OF(tensor_instructions);

bool instruction_runs_on(const tensor_instruction *self, int cc) {
  return self->family == FAMILY_WGMMA ? cc == self->cc : cc >= self->cc;
}

int instruction_tile_side(const tensor_instruction *self) {
  return self->family == FAMILY_WMMA ? 16 : 8;
}

int instruction_threads(const tensor_instruction *self) {
  return self->family == FAMILY_WGMMA ? 128 : 32;
}

typedef struct {
  char text[16];
} shape_name;

static shape_name shape_of(const tensor_instruction *self) {
  shape_name shape;
  TEXT_SET(shape.text, "m%dn%dk%d", self->family == FAMILY_WGMMA ? 64 : 16,
           instruction_tile_side(self), self->k);
  return shape;
}

instruction_label instruction_name(const tensor_instruction *self) {
  instruction_label label;
  const shape_name shape = shape_of(self);
  TEXT_SET(label.text, "%s.%s", instruction_family_names[self->family], shape.text);
  return label;
}

typedef struct {
  char text[4096];
} ptx_text;

/* Leaves the addresses of the block's tiles in %at_a, %at_b, %at_c and %at_d. */
static void write_start(const tensor_instruction *self, ptx_text *ptx) {
  const bool fp8_mma = self->family == FAMILY_MMA && self->input->bytes == 1;
  TEXT_SET(ptx->text,
           ".version %s\n.target sm_%d%s\n.address_size 64\n"
           ".visible .entry " INSTRUCTION_ENTRY
           "(.param .u64 a, .param .u64 b, .param .u64 c, .param .u64 d) {\n"
           ".reg .b32 %%a<8>, %%b<8>, %%c<8>, %%block, %%thread, %%lane, %%row, %%word, %%place;\n"
           ".reg .b64 %%at_a, %%at_b, %%at_c, %%at_d, %%descriptor;\n"
           ".reg .pred %%first_warp, %%accumulate;\n"
           "mov.u32 %%block, %%ctaid.x;\n",
           fp8_mma ? "8.7" : "8.0", self->cc, self->family == FAMILY_WGMMA ? "a" : "");
  const int side = instruction_tile_side(self);
  for (int matrix = 'a'; matrix <= 'd'; matrix++) {
    const int row_bytes = matrix <= 'b' ? DOT_BYTES : side * self->accumulator->bytes;
    TEXT_APPEND(ptx->text,
                "ld.param.u64 %%at_%1$c, [%1$c];\n"
                "cvta.to.global.u64 %%at_%1$c, %%at_%1$c;\n"
                "mad.wide.u32 %%at_%1$c, %%block, %2$d, %%at_%1$c;\n",
                matrix, side * row_bytes);
  }
}

typedef struct {
  char text[64];
} register_list;

static register_list registers(char matrix, int count) {
  register_list list = {""};
  for (int i = 0; i < count; i++) TEXT_APPEND(list.text, "%s%%%c%d", i ? ", " : "{", matrix, i);
  TEXT_APPEND(list.text, "}");
  return list;
}

static void write_wmma(const tensor_instruction *self, ptx_text *ptx) {
  const char *input = self->input->name;
  const char *sum = self->accumulator->name;
  const bool f16 = self->input == &format_f16;
  const shape_name shape = shape_of(self);
  const register_list a = registers('a', f16 ? 8 : 4);
  const register_list b = registers('b', f16 ? 8 : 4);
  const register_list c = registers('c', 2 * self->accumulator->bytes);
  char types[32];
  TEXT_SET(types, "%s", sum);
  if (!f16) TEXT_APPEND(types, ".%s.%s", input, input);
  TEXT_APPEND(ptx->text,
              "wmma.load.a.sync.aligned.row.%1$s.global.%2$s %5$s, [%%at_a];\n"
              "wmma.load.b.sync.aligned.col.%1$s.global.%2$s %6$s, [%%at_b];\n"
              "wmma.load.c.sync.aligned.row.%1$s.global.%3$s %7$s, [%%at_c];\n"
              "wmma.mma.sync.aligned.row.col.%1$s.%4$s.%3$s %7$s, %5$s, %6$s, %7$s;\n"
              "wmma.store.d.sync.aligned.row.%1$s.global.%3$s [%%at_d], %7$s;\n",
              shape.text, input, sum, types, a.text, b.text, c.text);
}

/* In mma and wgmma, whatever the format, lane 4i + j holds words j and j + 4 of the factors of dot
 * product i, and columns 2j and 2j + 1 of its row of C. The instruction's other rows repeat the
 * first eight. */
static void write_loads(const tensor_instruction *self, ptx_text *ptx) {
  TEXT_APPEND(ptx->text,
              "mov.u32 %%thread, %%tid.x;\n"
              "setp.lt.u32 %%first_warp, %%thread, 32;\n"
              "and.b32 %%lane, %%thread, 31;\n"
              "shr.u32 %%row, %%lane, 2;\n"
              "and.b32 %%word, %%lane, 3;\n"
              "mad.lo.u32 %%word, %%row, 8, %%word;\n"
              "mad.wide.u32 %%at_a, %%word, 4, %%at_a;\n"
              "mad.wide.u32 %%at_b, %%word, 4, %%at_b;\n"
              "mad.wide.u32 %%at_c, %%lane, %1$d, %%at_c;\n"
              "mad.wide.u32 %%at_d, %%lane, %1$d, %%at_d;\n"
              "ld.global.b32 %%a0, [%%at_a];\n"
              "ld.global.b32 %%a2, [%%at_a+16];\n"
              "ld.global.b32 %%b0, [%%at_b];\n"
              "ld.global.b32 %%b1, [%%at_b+16];\n"
              "mov.b32 %%a1, %%a0;\n"
              "mov.b32 %%a3, %%a2;\n",
              2 * self->accumulator->bytes);
  for (int i = 0, words = self->accumulator->bytes / 2; i < 2 * words; i++)
    TEXT_APPEND(ptx->text, "ld.global.b32 %%c%d, [%%at_c+%d];\n", i, i % words * 4);
}

static void write_stores(const tensor_instruction *self, ptx_text *ptx) {
  for (int i = 0; i < self->accumulator->bytes / 2; i++)
    TEXT_APPEND(ptx->text, "@%%first_warp st.global.b32 [%%at_d+%d], %%c%d;\n", 4 * i, i);
}

static void write_mma(const tensor_instruction *self, ptx_text *ptx) {
  const int b_words = self->k * self->input->bytes / 16;
  const shape_name shape = shape_of(self);
  const register_list a = registers('a', 2 * b_words);
  const register_list b = registers('b', b_words);
  const register_list c = registers('c', self->accumulator->bytes);
  write_loads(self, ptx);
  TEXT_APPEND(ptx->text,
              "mma.sync.aligned.%1$s.row.col.%2$s.%3$s.%3$s.%2$s %6$s, %4$s, %5$s, %6$s;\n",
              shape.text, self->accumulator->name, self->input->name, a.text, b.text, c.text);
  write_stores(self, ptx);
}

/* B must be in shared memory. Without a swizzle it is two core matrices of 8 columns by 16 bytes,
 * so the descriptor gives both of its strides as 128 bytes, in units of 16. */
static void write_wgmma(const tensor_instruction *self, ptx_text *ptx) {
  const shape_name shape = shape_of(self);
  const register_list a = registers('a', 4);
  const register_list c = registers('c', self->accumulator->bytes);
  const char *b_untransposed = self->input->bytes == 2 ? ", 0" : "";
  write_loads(self, ptx);
  TEXT_APPEND(ptx->text,
              ".shared .align 128 .b8 shared_b[256];\n"
              "mov.u32 %%place, shared_b;\n"
              "bfe.u32 %%word, %%place, 4, 14;\n"
              "cvt.u64.u32 %%descriptor, %%word;\n"
              "or.b64 %%descriptor, %%descriptor, 0x800080000;\n"
              "mad.lo.u32 %%place, %%lane, 4, %%place;\n"
              "@%%first_warp st.shared.b32 [%%place], %%b0;\n"
              "@%%first_warp st.shared.b32 [%%place+128], %%b1;\n"
              "fence.proxy.async;\n"
              "bar.sync 0;\n"
              "setp.eq.u32 %%accumulate, 0, 0;\n"
              "wgmma.fence.sync.aligned;\n"
              "wgmma.mma_async.sync.aligned.%1$s.%2$s.%3$s.%3$s %5$s, %4$s, %%descriptor,"
              " %%accumulate, 1, 1%6$s;\n"
              "wgmma.commit_group.sync.aligned;\n"
              "wgmma.wait_group.sync.aligned 0;\n",
              shape.text, self->accumulator->name, self->input->name, a.text, c.text,
              b_untransposed);
  write_stores(self, ptx);
}

const hr_image *instruction_image(const tensor_instruction *self) {
  static ptx_text texts[COUNT_OF(tensor_instructions)];
  static hr_image images[COUNT_OF(tensor_instructions)];
  ptx_text *ptx = &texts[self - tensor_instructions];
  hr_image *image = &images[self - tensor_instructions];
  if (image->ptx) return image;
  write_start(self, ptx);
  switch (self->family) {
    case FAMILY_MMA: write_mma(self, ptx); break;
    case FAMILY_WMMA: write_wmma(self, ptx); break;
    case FAMILY_WGMMA: write_wgmma(self, ptx); break;
  }
  TEXT_APPEND(ptx->text, "ret;\n}\n");
  *image = (hr_image){.size = sizeof *image, .module = INSTRUCTION_ENTRY, .ptx = ptx->text};
  return image;
}
