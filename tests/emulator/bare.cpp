// Starts HSA, loads a code object and ends, with no HIP: the emulator's own share of a start-up.
// On the way it checks what tools rely on in ROCr's loader. The code object defines `int answer`.
#include <hsa/hsa.h>
#include <hsa/hsa_ven_amd_loader.h>

#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <iterator>
#include <vector>

#define CHECK(condition) \
  ((condition) ? void() : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))
#define HSA(call) CHECK((call) == HSA_STATUS_SUCCESS)

static hsa_ven_amd_loader_1_03_pfn_t loader;

static hsa_status_t keep_last(hsa_agent_t agent, void *last) {
  *static_cast<hsa_agent_t *>(last) = agent;
  return HSA_STATUS_SUCCESS;
}

static hsa_status_t call_loader(hsa_executable_t, void *address) {
  const void *host;
  return loader.hsa_ven_amd_loader_query_host_address(address, &host);
}

int main(int argc, char **argv) {
  if (argc < 2)
    return 0;
  std::ifstream file(argv[1], std::ios::binary);
  std::vector<char> bytes(std::istreambuf_iterator<char>(file), {});

  uint64_t time;
  CHECK(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &time) == HSA_STATUS_ERROR_NOT_INITIALIZED);
  HSA(hsa_init());
  HSA(hsa_system_get_major_extension_table(HSA_EXTENSION_AMD_LOADER, 1, sizeof loader, &loader));
  hsa_agent_t gpu;
  hsa_queue_t *queue;
  HSA(hsa_iterate_agents(keep_last, &gpu));
  HSA(hsa_queue_create(gpu, 16384, HSA_QUEUE_TYPE_MULTI, nullptr, nullptr, 0, 0, &queue));

  hsa_code_object_reader_t reader;
  hsa_executable_t executable;
  hsa_loaded_code_object_t loaded;
  HSA(hsa_code_object_reader_create_from_memory(bytes.data(), bytes.size(), &reader));
  HSA(hsa_executable_create_alt(HSA_PROFILE_BASE, HSA_DEFAULT_FLOAT_ROUNDING_MODE_DEFAULT, nullptr,
                                &executable));
  HSA(hsa_executable_load_agent_code_object(executable, gpu, reader, nullptr, &loaded));
  HSA(hsa_executable_freeze(executable, nullptr));

  char *storage;
  HSA(loader.hsa_ven_amd_loader_loaded_code_object_get_info(
      loaded, HSA_VEN_AMD_LOADER_LOADED_CODE_OBJECT_INFO_CODE_OBJECT_STORAGE_MEMORY_BASE, &storage));
  CHECK(storage == bytes.data());

  // The host's copy keeps the value that was loaded.
  hsa_executable_symbol_t symbol;
  void *address;
  const void *host;
  int value = 7;
  HSA(hsa_executable_get_symbol_by_name(executable, "answer", &gpu, &symbol));
  HSA(hsa_executable_symbol_get_info(symbol, HSA_EXECUTABLE_SYMBOL_INFO_VARIABLE_ADDRESS, &address));
  HSA(hsa_memory_copy(address, &value, sizeof value));
  HSA(loader.hsa_ven_amd_loader_query_host_address(address, &host));
  HSA(hsa_memory_copy(&value, address, sizeof value));
  CHECK(value == 7 && *static_cast<const int *>(host) == 42);

  if (argc > 2 && strcmp(argv[2], "reenter") == 0)
    loader.hsa_ven_amd_loader_iterate_executables(call_loader, address);
  if (argc > 2 && strcmp(argv[2], "unsupported") == 0)
    CHECK(hsa_soft_queue_create({}, 64, HSA_QUEUE_TYPE_MULTI, 0, {}, &queue) == HSA_STATUS_ERROR);

  HSA(hsa_executable_destroy(executable));
  CHECK(loader.hsa_ven_amd_loader_query_host_address(address, &host) != HSA_STATUS_SUCCESS);
  HSA(hsa_queue_destroy(queue));
  HSA(hsa_shut_down());
  CHECK(hsa_system_get_info(HSA_SYSTEM_INFO_TIMESTAMP, &time) == HSA_STATUS_ERROR_NOT_INITIALIZED);
}
