#include "tally.h"

extern "C" void launch_tally() {
  tally<<<1, 64>>>(); // @library-host
}
