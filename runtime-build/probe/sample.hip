/* Compiled once per compiler, with no headers, to see what its instrumentation does. */
#ifdef __HIP__
__attribute__((device))
#endif
int both(int a, int b) { return a && b; }
