__global__ void vendor_kernel() {}
