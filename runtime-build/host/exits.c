/* Hooks on the ways out of a process that run no destructors. The including file defines
 * HOOK(name), the name of a hook, and REAL(name), the function behind it. */
#include "collector.h"

HOOK_LINKAGE __attribute__((noreturn)) void HOOK(_exit)(int status) {
  finish_abruptly();
  REAL(_exit)(status);
  __builtin_unreachable();
}

HOOK_LINKAGE __attribute__((noreturn)) void HOOK(_Exit)(int status) { HOOK(_exit)(status); }

static int still_running(int result) {
  if (enter()) {
    if (state->members)
      log_line("counting", NULL);
    leave();
  }
  return result;
}

#define SAVE_AND_LEAVE(call) (finish_abruptly(), still_running(call))

HOOK_LINKAGE int HOOK(execv)(const char *path, char *const arguments[]) {
  return SAVE_AND_LEAVE(REAL(execv)(path, arguments));
}

HOOK_LINKAGE int HOOK(execve)(const char *path, char *const arguments[], char *const variables[]) {
  return SAVE_AND_LEAVE(REAL(execve)(path, arguments, variables));
}

HOOK_LINKAGE int HOOK(execvp)(const char *file, char *const arguments[]) {
  return SAVE_AND_LEAVE(REAL(execvp)(file, arguments));
}

HOOK_LINKAGE int HOOK(execvpe)(const char *file, char *const arguments[], char *const variables[]) {
  return SAVE_AND_LEAVE(REAL(execvpe)(file, arguments, variables));
}

enum list_exec { EXECL, EXECLP, EXECLE };

static int exec_list(enum list_exec kind, const char *file, const char *first, va_list rest) {
  size_t count = 1;
  va_list counting;
  va_copy(counting, rest);
  for (const char *argument = first; argument; argument = va_arg(counting, const char *))
    count++;
  va_end(counting);

  char *arguments[count];
  arguments[0] = (char *)first;
  for (size_t i = 1; i < count; i++)
    arguments[i] = va_arg(rest, char *);
  if (kind == EXECLE)
    return HOOK(execve)(file, arguments, va_arg(rest, char *const *));
  return kind == EXECLP ? HOOK(execvp)(file, arguments) : HOOK(execv)(file, arguments);
}

#define LIST_EXEC_HOOK(name, kind)                                                                 \
  HOOK_LINKAGE int HOOK(name)(const char *file, const char *first, ...) {                          \
    va_list rest;                                                                                  \
    va_start(rest, first);                                                                         \
    int result = exec_list(kind, file, first, rest);                                               \
    va_end(rest);                                                                                  \
    return result;                                                                                 \
  }

LIST_EXEC_HOOK(execl, EXECL)
LIST_EXEC_HOOK(execlp, EXECLP)
LIST_EXEC_HOOK(execle, EXECLE)
