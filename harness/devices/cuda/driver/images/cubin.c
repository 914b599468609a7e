#include "harness/devices/cuda/driver/images/cubin.h"

#include <elf.h>
#include <stdbool.h>
#include <string.h>

/* .nv.info is a list of these. One of FORMAT_SIZED is followed by `value` bytes. */
typedef struct {
  uint8_t format, attribute;
  uint16_t value;
} info_record;

enum { SECTION_INFO = SHT_LOPROC, FORMAT_SIZED = 4, ATTRIBUTE_REGISTERS = 0x2f };

typedef struct {
  const char *data;
  size_t bytes;
  Elf64_Ehdr header;
} elf_file;

static bool read_at(const elf_file *file, uint64_t offset, void *target, size_t bytes) {
  if (offset > file->bytes || bytes > file->bytes - offset) return false;
  memcpy(target, file->data + offset, bytes);
  return true;
}

static bool read_section(const elf_file *file, uint32_t index, Elf64_Shdr *section) {
  return index < file->header.e_shnum &&
         read_at(file, file->header.e_shoff + index * sizeof *section, section, sizeof *section);
}

static bool symbol_is(const elf_file *file, uint32_t table, uint32_t index, const char *name) {
  Elf64_Shdr symbols;
  Elf64_Shdr names;
  Elf64_Sym symbol;
  if (!read_section(file, table, &symbols) || !read_section(file, symbols.sh_link, &names) ||
      !read_at(file, symbols.sh_offset + index * sizeof symbol, &symbol, sizeof symbol)) {
    return false;
  }
  const uint64_t at = names.sh_offset + symbol.st_name;
  return at < file->bytes && strncmp(file->data + at, name, file->bytes - at) == 0;
}

static int search_info(const elf_file *file, const Elf64_Shdr *info, const char *kernel) {
  info_record record;
  for (uint64_t at = info->sh_offset;
       at - info->sh_offset < info->sh_size && read_at(file, at, &record, sizeof record);
       at += sizeof record + (record.format == FORMAT_SIZED ? record.value : 0)) {
    struct {
      uint32_t symbol, registers;
    } count;
    if (record.attribute == ATTRIBUTE_REGISTERS &&
        read_at(file, at + sizeof record, &count, sizeof count) &&
        symbol_is(file, info->sh_link, count.symbol, kernel)) {
      return (int)count.registers;
    }
  }
  return 0;
}

int cubin_registers(const char *cubin, size_t bytes, const char *kernel) {
  elf_file file = {.data = cubin, .bytes = bytes};
  if (!read_at(&file, 0, &file.header, sizeof file.header)) return 0;
  int registers = 0;
  Elf64_Shdr section;
  for (uint32_t i = 0; !registers && read_section(&file, i, &section); i++) {
    if (section.sh_type == SECTION_INFO) registers = search_info(&file, &section, kernel);
  }
  return registers;
}
