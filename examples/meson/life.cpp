// One step of the Game of Life, on a board whose edges wrap round.

#include <hip/hip_runtime.h>

constexpr int side = 8;

__global__ void step(bool (*board)[side]) {
  int x = threadIdx.x, y = threadIdx.y;
  int neighbours = -board[y][x];
  for (int i = 0; i < 9; i++) {
    neighbours += board[(y + i / 3 + side - 1) % side][(x + i % 3 + side - 1) % side];
  }
  __syncthreads();
  if (neighbours == 3) {
    board[y][x] = true;
  } else if (neighbours != 2) {
    board[y][x] = false;
  }
}

// A row of three cells must become a column of three.
int main() {
  bool board[side][side] = {}, (*copy)[side];
  board[3][2] = board[3][3] = board[3][4] = true;
  if (hipMalloc(&copy, sizeof board) != hipSuccess) return 2;
  if (hipMemcpy(copy, board, sizeof board, hipMemcpyHostToDevice) != hipSuccess) return 2;
  step<<<1, dim3(side, side)>>>(copy);
  if (hipMemcpy(board, copy, sizeof board, hipMemcpyDeviceToHost) != hipSuccess) return 2;
  return board[2][3] && board[3][3] && board[4][3] && !board[3][2] && !board[3][4] ? 0 : 1;
}
