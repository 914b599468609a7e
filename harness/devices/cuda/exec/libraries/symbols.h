/* The rest of the library's symbols. list_symbols.sh applies these to NVIDIA's headers. */
#ifndef HARNESS_DEVICES_CUDA_EXEC_LIBRARIES_SYMBOLS_H
#define HARNESS_DEVICES_CUDA_EXEC_LIBRARIES_SYMBOLS_H

int symbols_missing(const char *name);

/* A row for each version of each driver call, and then one with no name. */
typedef struct {
  const char *name;
  int since; /* 12000 for CUDA 12.0 */
} symbol_version;

extern const symbol_version symbol_versions[];

/* Every call exists, so a program starts, and stops with a message only if it makes one we lack. */
#define FALLBACK(name) \
  __attribute__((weak)) int name(void) { return symbols_missing(#name); }

/* The twin that --default-stream per-thread calls. It sets a flag and jumps, arguments untouched.
 */
#define PER_THREAD(name, twin)                                                       \
  __asm__(".pushsection .text; .globl " #twin "; .type " #twin ", @function; " #twin \
          ":"                                                                        \
          "movq driver_per_thread_call@gottpoff(%rip), %r11; movb $1, %fs:(%r11);"   \
          "jmp " #name "@PLT; .popsection");

#endif
