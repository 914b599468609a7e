#include "tests/standin/cubin.h"

#include <link.h>

#include "kernels/api/hr_launch.h"

enum { OLDEST_IMAGE_BYTES = offsetof(hr_image, target) };

int cubin_architecture(const void *image) {
  if (strncmp(image, ELFMAG, SELFMAG) != 0) return 0;
  Elf64_Ehdr header;
  memcpy(&header, image, sizeof header);
  if (header.e_machine != EM_CUDA) return 0;
  /* Version 8 of the cubin ABI moved it up by a byte. */
  return (int)(header.e_flags >> (header.e_ident[EI_ABIVERSION] >= 8 ? 8 : 0) & 0xFF);
}

typedef struct {
  const void *cubin;
  const char *ptx;
} search;

/* It reads across the gaps that AddressSanitizer puts between globals. */
__attribute__((no_sanitize("address"))) static int search_object(struct dl_phdr_info *object,
                                                                 size_t size, void *data) {
  search *wanted = data;
  (void)size;
  for (int i = 0; i < object->dlpi_phnum; i++) {
    const Elf64_Phdr *segment = &object->dlpi_phdr[i];
    if (segment->p_type != PT_LOAD || !(segment->p_flags & PF_W)) continue;
    const uintptr_t start = object->dlpi_addr + segment->p_vaddr;
    for (uintptr_t at = (start + 7) / 8 * 8; at + OLDEST_IMAGE_BYTES <= start + segment->p_filesz;
         at += 8) {
      const hr_image *image = (const hr_image *)at;
      const bool is_image = image->size == sizeof *image || image->size == OLDEST_IMAGE_BYTES;
      if (!is_image || image->cubin != wanted->cubin) continue;
      wanted->ptx = image->ptx;
      return 1;
    }
  }
  return 0;
}

const char *cubin_source(const void *cubin) {
  search wanted = {cubin, NULL};
  dl_iterate_phdr(search_object, &wanted);
  return wanted.ptx;
}
