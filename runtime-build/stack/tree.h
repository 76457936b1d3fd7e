/* The record of stack use: a tree of the call chains that were seen, in one block of memory that
 * the collector saves. formats/src/stack.rs reads it.
 *
 * Nodes are only ever added, each by one compare-and-swap. Nothing waits for anything, because the
 * lanes of a wave cannot wait for each other. */
#include <stdint.h>

enum {
  TREE_FORMAT = 1,
  NODE_BITS = 18,
  NAME_BITS = 13,
  BYTES_BITS = 31,
  POOL_SIZE = 1 << 20,
  MAX_PROBES = 256,
};

/* Slots are numbered from 1, so that 0 is both the tree's root and a failed search. */
struct slot {
  uint64_t key, value;
};

struct tree {
  uint64_t format;     /* 0 until a function is entered. */
  uint64_t overflowed; /* Something did not fit, so the true peak may be higher. */
  uint64_t pool_used;
  /* From a name's address to its offset in the pool, plus 1. */
  struct slot names[1 << NAME_BITS];
  /* From a frame (its caller, its name and the bytes in use below it) to the most bytes in use. */
  struct slot nodes[1 << NODE_BITS];
  char pool[POOL_SIZE];
};

#define LOAD(place) __scoped_atomic_load_n(place, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define STORE(place, value) \
  __scoped_atomic_store_n(place, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)
#define UPDATE(operation, place, value) \
  __scoped_atomic_fetch_##operation(place, value, __ATOMIC_RELAXED, __MEMORY_SCOPE_DEVICE)

__attribute__((used, retain, visibility("hidden"))) struct tree __hipcov_stack_tree;
static struct tree *const tree = &__hipcov_stack_tree;
_Static_assert(sizeof *tree == HIPCOV_TREE_SIZE, "the reader states the size");

static inline uint64_t mix(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9;
  value = (value ^ value >> 27) * 0x94d049bb133111eb;
  return value ^ value >> 31;
}

/* Stores `key` if the place is empty. Returns what was there. */
static inline uint64_t claim(uint64_t *place, uint64_t key) {
  uint64_t found = LOAD(place);
  if (!found)
    __scoped_atomic_compare_exchange_n(place, &found, key, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED,
                                       __MEMORY_SCOPE_DEVICE);
  return found;
}

static inline uint32_t overflow(void) {
  STORE(&tree->overflowed, 1);
  return 0;
}

/* The number of the slot for `key`, negated if this call added it. */
static inline int32_t find_slot(struct slot *slots, int bits, uint64_t key) {
  uint32_t start = (uint32_t)mix(key);
  for (uint32_t probe = 0; probe < MAX_PROBES; probe++) {
    int32_t index = (start + probe) & ((1 << bits) - 1);
    uint64_t found = claim(&slots[index].key, key);
    if (!found || found == key)
      return found ? index + 1 : -(index + 1);
  }
  return overflow();
}

static inline uint32_t find_name(const char *name) {
  int32_t slot = find_slot(tree->names, NAME_BITS, (uintptr_t)name);
  if (slot >= 0)
    return slot;
  STORE(&tree->format, TREE_FORMAT);
  uint64_t length = 0;
  while (name[length])
    length++;
  uint64_t offset = UPDATE(add, &tree->pool_used, length + 1);
  if (offset + length < POOL_SIZE) {
    for (uint64_t i = 0; i < length; i++)
      tree->pool[offset + i] = name[i];
    STORE(&tree->names[-slot - 1].value, offset + 1);
  }
  return -slot;
}

/* The node for a call of `name` from the node `caller`, or 0 if it does not fit. */
static inline uint32_t find_node(uint32_t caller, const char *name, uint64_t bytes_below) {
  uint32_t name_slot = find_name(name);
  if (!name_slot || bytes_below >> BYTES_BITS)
    return overflow();
  uint64_t key = UINT64_C(1) << 63 | (uint64_t)caller << (NAME_BITS + BYTES_BITS) |
                 (uint64_t)(name_slot - 1) << BYTES_BITS | bytes_below;
  int32_t slot = find_slot(tree->nodes, NODE_BITS, key);
  return slot < 0 ? -slot : slot;
}

static inline void note_bytes(uint32_t node, uint64_t bytes) {
  uint64_t *most = &tree->nodes[node - 1].value;
  if (LOAD(most) < bytes)
    UPDATE(max, most, bytes);
}
