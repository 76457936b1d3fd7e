#include "edges.h"

int main() {
  // Five samples low, five high, ten times over.
  int square_wave[100];
  for (int i = 0; i < 100; i++) square_wave[i] = i % 10 >= 5;
  return rising_edges(square_wave, 100) == 10 ? 0 : 1;
}
