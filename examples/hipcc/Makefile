HIPCC = hipcc
HIPFLAGS = --offload-arch=gfx1101

primes: primes.o
	$(HIPCC) $(HIPFLAGS) $^ -o $@

%.o: %.cpp
	$(HIPCC) $(HIPFLAGS) -c $< -o $@

check: primes
	./primes

.PHONY: check
