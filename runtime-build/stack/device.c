/* Stack mode's hooks on the GPU. A work-item has no storage that all of its functions can find,
 * so each running one takes a slot in a table, which holds its place in the tree. */
#include "tree.h"

#define HOOK __attribute__((used, retain, noinline, visibility("hidden")))

/* Room for every work-item that can be resident at once on the largest GPUs. */
enum { ITEM_SLOTS = 1 << 20, ITEM_PROBES = 32 };

static struct item {
  uint64_t key;
  uint32_t node, bytes;
} items[ITEM_SLOTS];

/* No two running dispatches share a packet. */
static uint64_t own_key(void) {
  uint64_t key = mix((uintptr_t)__builtin_amdgcn_dispatch_ptr());
  key = mix(key ^ (__builtin_amdgcn_workgroup_id_x() |
                   (uint64_t)__builtin_amdgcn_workgroup_id_y() << 32));
  uint32_t item = __builtin_amdgcn_workitem_id_x() | __builtin_amdgcn_workitem_id_y() << 10 |
                  __builtin_amdgcn_workitem_id_z() << 20;
  return mix(key ^ (item | (uint64_t)__builtin_amdgcn_workgroup_id_z() << 32)) | UINT64_C(1) << 63;
}

static struct item *find_item(uint64_t key) {
  for (uint32_t probe = 0; probe < ITEM_PROBES; probe++) {
    struct item *item = &items[(key + probe) % ITEM_SLOTS];
    if (LOAD(&item->key) == key)
      return item;
  }
  return 0;
}

static struct item *add_item(uint64_t key) {
  for (uint32_t probe = 0; probe < ITEM_PROBES; probe++) {
    struct item *item = &items[(key + probe) % ITEM_SLOTS];
    if (!claim(&item->key, key)) {
      item->node = item->bytes = 0;
      return item;
    }
  }
  overflow();
  return 0;
}

/* The slot's next owner must not be overtaken by this one's last writes. */
static void remove_item(struct item *item) {
  __scoped_atomic_store_n(&item->key, 0, __ATOMIC_RELEASE, __MEMORY_SCOPE_DEVICE);
}

/* After an overflow no work-item can be sure of its place, so the record stays as it is. */
static int is_recording(void) { return !LOAD(&tree->overflowed); }

HOOK void __hipcov_stack_pre_function(const char *name) {
  if (!is_recording())
    return;
  uint64_t key = own_key();
  struct item *item = find_item(key);
  if (item || (item = add_item(key)))
    item->node = find_node(item->node, name, item->bytes);
}

HOOK void __hipcov_stack_post_alloca(uint64_t size) {
  struct item *item = is_recording() ? find_item(own_key()) : 0;
  if (item && item->node)
    note_bytes(item->node, item->bytes += size);
}

HOOK void __hipcov_stack_post_function(const char *name) {
  (void)name;
  struct item *item = is_recording() ? find_item(own_key()) : 0;
  if (!item || !item->node)
    return;
  uint64_t frame = LOAD(&tree->nodes[item->node - 1].key);
  item->bytes = frame & ((UINT64_C(1) << BYTES_BITS) - 1);
  item->node = frame << 1 >> (1 + NAME_BITS + BYTES_BITS);
  if (!item->node)
    remove_item(item);
}
