/* Reads an ELF image as it lies in memory after loading, where there are no section headers. */
#include "collector.h"

/* `found` arrives with the address to look for in its `dlpi_addr`. */
static int match_module(struct dl_phdr_info *module, size_t size, void *context) {
  (void)size;
  struct dl_phdr_info *found = context;
  for (size_t i = 0; i < module->dlpi_phnum; i++) {
    const Elf64_Phdr *header = &module->dlpi_phdr[i];
    if (header->p_type == PT_LOAD &&
        found->dlpi_addr - module->dlpi_addr - header->p_vaddr < header->p_memsz) {
      *found = (struct dl_phdr_info){.dlpi_addr = module->dlpi_addr,
                                     .dlpi_name = module->dlpi_name,
                                     .dlpi_phdr = module->dlpi_phdr,
                                     .dlpi_phnum = module->dlpi_phnum};
      return 1;
    }
  }
  return 0;
}

/* Unlike dladdr, this works while another thread is inside dlclose. */
bool find_module(const void *address, struct dl_phdr_info *module) {
  module->dlpi_addr = (uintptr_t)address;
  return dl_iterate_phdr(match_module, module);
}

struct build_id find_build_id(uintptr_t base, const Elf64_Phdr *headers, size_t count) {
  struct build_id id = {0};
  for (const Elf64_Phdr *header = headers; header < headers + count; header++) {
    if (header->p_type != PT_NOTE)
      continue;
    size_t mask = header->p_align == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(Elf64_Nhdr) <= header->p_filesz;) {
      const uint8_t *start = (const uint8_t *)(base + header->p_vaddr + at);
      const Elf64_Nhdr *note = (const Elf64_Nhdr *)start;
      size_t description = (sizeof *note + note->n_namesz + mask) & ~mask;
      if (at + description + note->n_descsz > header->p_filesz)
        break;
      if (note->n_type == NT_GNU_BUILD_ID && note->n_namesz == 4 && !memcmp(note + 1, "GNU", 4) &&
          note->n_descsz <= sizeof id.bytes) {
        id.size = note->n_descsz;
        memcpy(id.bytes, start + description, id.size);
        return id;
      }
      at += (description + note->n_descsz + mask) & ~mask;
    }
  }
  return id;
}

static void *inside(struct span loaded, uint64_t offset, uint64_t size) {
  return offset <= loaded.size && size <= loaded.size - offset ? loaded.bytes + offset : NULL;
}

/* lld starts a code object at address 0, with its headers. Returns NULL for anything else. */
static const Elf64_Phdr *program_headers(struct span loaded, size_t *count) {
  const Elf64_Ehdr *file = inside(loaded, 0, sizeof *file);
  if (!file || memcmp(file->e_ident, ELFMAG, SELFMAG) != 0)
    return NULL;
  const Elf64_Phdr *headers = inside(loaded, file->e_phoff, file->e_phnum * sizeof *headers);
  for (size_t i = 0; headers && i < file->e_phnum; i++)
    if ((headers[i].p_type == PT_NOTE || headers[i].p_type == PT_DYNAMIC) &&
        !inside(loaded, headers[i].p_vaddr, headers[i].p_filesz))
      return NULL;
  *count = headers ? file->e_phnum : 0;
  return headers;
}

struct build_id code_object_build_id(struct span loaded) {
  size_t count = 0;
  const Elf64_Phdr *headers = program_headers(loaded, &count);
  return find_build_id((uintptr_t)loaded.bytes, headers, count);
}

static uint64_t dynamic_value(struct span loaded, int64_t tag) {
  size_t count = 0;
  const Elf64_Phdr *headers = program_headers(loaded, &count);
  for (size_t i = 0; i < count; i++) {
    if (headers[i].p_type != PT_DYNAMIC)
      continue;
    const Elf64_Dyn *entries = (const Elf64_Dyn *)(loaded.bytes + headers[i].p_vaddr);
    for (size_t j = 0; j < headers[i].p_filesz / sizeof *entries; j++)
      if (entries[j].d_tag == tag)
        return entries[j].d_un.d_val;
  }
  return 0;
}

/* Only the hash table says how many symbols there are. Without a System V one, the table that
 * lld puts straight after the symbols tells as much. */
static size_t symbol_count(struct span loaded) {
  uint64_t hash = dynamic_value(loaded, DT_HASH), gnu_hash = dynamic_value(loaded, DT_GNU_HASH);
  const uint32_t *words = hash ? inside(loaded, hash, 8) : NULL;
  uint64_t symbols = dynamic_value(loaded, DT_SYMTAB);
  return words ? words[1] : gnu_hash > symbols ? (gnu_hash - symbols) / sizeof(Elf64_Sym) : 0;
}

/* Fills in a section's start, and its stop in place of its size. */
static void note_bound(struct sections *sections, const char *name, uint64_t value) {
  const struct {
    const char *prefix;
    struct span *span;
  } known[] = {{"data_", &sections->data},
               {"counters_", &sections->counters},
               {"bitmap_", &sections->bitmap},
               {"names_", &sections->names},
               {"stack_", &sections->stack}};
  for (size_t i = 0; i < COUNT_OF(known); i++) {
    size_t length = strlen(known[i].prefix);
    if (strncmp(name, known[i].prefix, length) != 0)
      continue;
    if (strcmp(name + length, "start") == 0)
      known[i].span->bytes = (uint8_t *)value;
    else if (strcmp(name + length, "stop") == 0)
      known[i].span->size = value;
  }
}

static void turn_stop_into_size(struct span *span, struct span loaded) {
  uintptr_t start = (uintptr_t)span->bytes, stop = span->size;
  span->size = start <= stop && stop <= loaded.size ? stop - start : 0;
}

struct image read_code_object(struct span loaded) {
  static const char prefix[] = "__hipcov_";
  struct image image = {.build_id = code_object_build_id(loaded)};
  size_t count = symbol_count(loaded), names_size = dynamic_value(loaded, DT_STRSZ);
  const Elf64_Sym *symbols =
      inside(loaded, dynamic_value(loaded, DT_SYMTAB), count * sizeof *symbols);
  const char *names = inside(loaded, dynamic_value(loaded, DT_STRTAB), names_size);
  if (!symbols || !names || !names_size || names[names_size - 1])
    return image;

  for (const Elf64_Sym *symbol = symbols; symbol < symbols + count; symbol++) {
    if (symbol->st_name >= names_size || symbol->st_shndx == SHN_UNDEF)
      continue;
    const char *name = names + symbol->st_name;
    if (strcmp(name, "__hipcov_raw_version") == 0)
      image.version = (uint32_t)symbol->st_value;
    else if (strncmp(name, prefix, strlen(prefix)) == 0)
      note_bound(&image.sections, name + strlen(prefix), symbol->st_value);
    else if (!image.first_kernel && strlen(name) > 3 && !strcmp(name + strlen(name) - 3, ".kd"))
      image.first_kernel = name;
    image.is_hips_own |= strncmp(name, "__amd_rocclr_", strlen("__amd_rocclr_")) == 0;
  }
  turn_stop_into_size(&image.sections.data, loaded);
  turn_stop_into_size(&image.sections.counters, loaded);
  turn_stop_into_size(&image.sections.bitmap, loaded);
  turn_stop_into_size(&image.sections.names, loaded);
  turn_stop_into_size(&image.sections.stack, loaded);
  return image;
}
