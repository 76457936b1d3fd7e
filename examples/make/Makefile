CC = clang
CXX = clang++
CFLAGS = -O2 -Wall -Werror -MMD
HIPFLAGS = --offload-arch=gfx1101

collatz: main.o collatz.o
	$(CXX) --hip-link $^ -o $@

%.o: %.hip
	$(CXX) $(CFLAGS) $(HIPFLAGS) -c $< -o $@

check: collatz
	./collatz

.PHONY: check
-include *.d
