#!/bin/sh
# A build that cannot be wrapped, and whose final link is by g++.
set -e
clang=${CLANG:-clang++}

# The flags are printed quoted for a shell, hence the eval.
compile_flags=$(hipcov flags --compile --compiler "$clang")
link_flags=$(hipcov flags --link --compiler "$clang")

eval "\"\$clang\" -O2 --offload-arch=gfx1101 -c gcd.hip $compile_flags"
g++ -O2 -c main.cpp
eval "g++ main.o gcd.o -lamdhip64 -o totient $link_flags"
hipcov extract totient
