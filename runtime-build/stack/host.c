/* Stack mode's hooks on the host. Each thread keeps a list of its frames, and adds them to the
 * tree only when it passes its own high-water mark: host code has too many chains to keep all. */
#include "tree.h"

#include <pthread.h>
#include <stddef.h>
#include <sys/mman.h>

/* Visible, so that a program and its libraries share one copy and a chain can cross them. */
#define HOOK __attribute__((noinline, visibility("default")))
#define STACK_POINTER ((uintptr_t)__builtin_frame_address(0))

enum { MAX_DEPTH = 1 << 20 };

struct frame {
  const char *name;
  uint64_t bytes_below;
  uintptr_t stack_pointer;
  uint32_t node; /* 0 until it is in the tree. */
};

struct thread {
  size_t depth;
  uint64_t bytes, most_bytes;
  struct frame frames[MAX_DEPTH];
};

static _Thread_local struct thread *own;
static pthread_key_t cleanup;
static pthread_once_t cleanup_once = PTHREAD_ONCE_INIT;
static int has_cleanup;

static void end_thread(void *thread) {
  own = NULL;
  munmap(thread, sizeof *own);
}

static void make_cleanup(void) { has_cleanup = pthread_key_create(&cleanup, end_thread) == 0; }

/* A thread may outlive the library that holds end_thread. */
__attribute__((destructor)) static void forget_cleanup(void) {
  if (has_cleanup)
    pthread_key_delete(cleanup);
  has_cleanup = 0;
}

static struct thread *start_thread(void) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  void *memory = mmap(NULL, sizeof *own, PROT_READ | PROT_WRITE, flags, -1, 0);
  if (memory == MAP_FAILED)
    return NULL;
  own = memory;
  pthread_once(&cleanup_once, make_cleanup);
  if (has_cleanup)
    pthread_setspecific(cleanup, own);
  return own;
}

static const char *pop(struct thread *thread) {
  struct frame *frame = &thread->frames[--thread->depth];
  thread->bytes = frame->bytes_below;
  return frame->name;
}

/* An exception or longjmp leaves functions without passing their exit hooks. */
static void pop_frames_beyond(struct thread *thread, uintptr_t stack_pointer) {
  while (thread->depth && thread->frames[thread->depth - 1].stack_pointer < stack_pointer)
    pop(thread);
}

HOOK void __hipcov_stack_pre_function(const char *name) {
  struct thread *thread = own ? own : start_thread();
  if (!thread || thread->depth == MAX_DEPTH) {
    overflow();
    return;
  }
  pop_frames_beyond(thread, STACK_POINTER);
  if (!thread->depth) {
    thread->most_bytes = 0;
    STORE(&tree->format, TREE_FORMAT);
  }
  thread->frames[thread->depth++] = (struct frame){name, thread->bytes, STACK_POINTER, 0};
}

HOOK void __hipcov_stack_post_alloca(uint64_t size) {
  struct thread *thread = own;
  if (!thread || !thread->depth || (thread->bytes += size) <= thread->most_bytes)
    return;
  thread->most_bytes = thread->bytes;
  size_t known = thread->depth;
  while (known && !thread->frames[known - 1].node)
    known--;
  uint32_t node = known ? thread->frames[known - 1].node : 0;
  for (struct frame *frame = thread->frames + known; frame < thread->frames + thread->depth; frame++)
    if (!(node = frame->node = find_node(node, frame->name, frame->bytes_below)))
      return;
  note_bytes(node, thread->bytes);
}

HOOK void __hipcov_stack_post_function(const char *name) {
  while (own && own->depth && pop(own) != name) {
  }
}

/* Weak, since a C program has none. */
__attribute__((weak)) void *__real___cxa_begin_catch(void *exception);

HOOK void __hipcov_stack_unwound(uintptr_t stack_pointer) {
  if (own)
    pop_frames_beyond(own, stack_pointer);
}

__attribute__((noinline, visibility("hidden"))) void *__wrap___cxa_begin_catch(void *exception) {
  __hipcov_stack_unwound(STACK_POINTER);
  return __real___cxa_begin_catch(exception);
}

/* The bounds by which the collector finds the tree. */
#define TEXT(value) #value
#define BOUND(name, offset) \
  __asm__(".globl " #name "\n.hidden " #name "\n.set " #name ", __hipcov_stack_tree + " TEXT(offset))
BOUND(__hipcov_stack_start, 0);
BOUND(__hipcov_stack_stop, HIPCOV_TREE_SIZE);
