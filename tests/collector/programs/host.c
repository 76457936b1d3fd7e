/* A plain C program, with no HIP. `host SCENARIO` */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hipcov.h"

void __llvm_profile_set_filename(const char *);
int __llvm_profile_write_file(void);
void __llvm_profile_reset_counters(void);

static int at_exit;

static void work(int times) {
  for (volatile int i = 0; i < times; i++) {
    getpid(); /* @host */
  }
}

__attribute__((destructor)) static void last_work(void) { work(at_exit); }

static void on_term(int signal) { _exit(signal); }

static void (*earlier_handler)(int);

static void pass_on(int signal) {
  if (earlier_handler != SIG_DFL)
    earlier_handler(signal);
}

int main(int count, char **arguments) {
  const char *scenario = count > 1 ? arguments[1] : "";
  work(1);
  if (!strcmp(scenario, "destructor")) {
    at_exit = 10;
  } else if (!strcmp(scenario, "children")) {
    for (int way = 0; way < 5; way++) {
      if (fork() == 0) {
        work(10);
        way == 0   ? exit(0)
        : way == 1 ? _Exit(0)
        : way == 2 ? quick_exit(0)
        : way == 3 ? abort()
                   : (void)execle("/bin/sh", "sh", "-c", "echo $A", NULL, (char *[]){"A=b", NULL});
      }
      wait(NULL);
    }
    if (vfork() == 0)
      _exit(0);
    work(system("true") + 100);
  } else if (!strcmp(scenario, "killed_child")) {
    if (fork() == 0)
      raise(SIGKILL);
    wait(NULL);
  } else if (!strcmp(scenario, "segfault")) {
    *(volatile int *)NULL = 0;
  } else if (!strcmp(scenario, "handler")) {
    signal(SIGTERM, on_term);
    raise(SIGTERM);
  } else if (!strcmp(scenario, "chained")) {
    earlier_handler = signal(SIGFPE, pass_on);
    raise(SIGFPE);
  } else if (!strcmp(scenario, "daemon")) {
    work(daemon(1, 1) + 10);
  } else if (!strcmp(scenario, "flush")) {
    hipcov_flush();
    work(10);
    hipcov_reset();
    work(100);
#ifndef NO_LLVM_API
  } else if (!strcmp(scenario, "write")) {
    __llvm_profile_write_file();
    work(10);
  } else if (!strcmp(scenario, "own_files")) {
    __llvm_profile_set_filename("own/first.profraw");
    __llvm_profile_write_file();
    __llvm_profile_reset_counters();
    __llvm_profile_set_filename("own/second.profraw");
    work(10);
#endif
  }
  puts("done");
  return 0;
}
