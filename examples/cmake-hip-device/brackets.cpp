// Checks many strings for balanced brackets, one work-item to a string.

#include <hip/hip_runtime.h>

#include <iostream>
#include <iterator>

struct Line {
  char text[15];
  bool balanced;
};

__global__ void check_brackets(Line *lines) {
  Line &line = lines[threadIdx.x];
  int depth = 0;
  for (const char *c = line.text; *c; c++) {
    if (*c == '(') {
      depth++;
    } else if (*c == ')' && --depth < 0) {
      break;
    }
  }
  line.balanced = depth == 0;
}

int main() {
  Line lines[] = {{"(a(b)c)", false}, {"((", true}, {"())(", true}}, *device_lines;
  if (hipMalloc(&device_lines, sizeof lines) != hipSuccess) return 2;
  if (hipMemcpy(device_lines, lines, sizeof lines, hipMemcpyHostToDevice) != hipSuccess) return 2;
  check_brackets<<<1, std::size(lines)>>>(device_lines);
  if (hipMemcpy(lines, device_lines, sizeof lines, hipMemcpyDeviceToHost) != hipSuccess) return 2;
  for (const Line &line : lines) {
    std::cout << line.text << (line.balanced ? " is balanced\n" : " is not balanced\n");
  }
  return lines[0].balanced && !lines[1].balanced && !lines[2].balanced ? 0 : 1;
}
