#include <iostream>

int totient(int n);

int main() {
  int result = totient(36);
  std::cout << "totient(36) = " << result << '\n';
  return result == 12 ? 0 : 1;
}
