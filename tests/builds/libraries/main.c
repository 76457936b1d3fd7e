#include <dlfcn.h>

int launch_static(int work_items);
int launch_shared(int work_items);

int main(int argc, char **argv) {
  void *plugin = dlopen(argv[argc - 1], RTLD_NOW);
  if (!plugin) return 2;
  int (*launch_plugin)(int) = (int (*)(int))dlsym(plugin, "launch_plugin");
  return launch_static(10) || launch_plugin(40) || dlclose(plugin) || launch_shared(20);
}
