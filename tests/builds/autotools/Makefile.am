lib_LTLIBRARIES = libcollatz.la
libcollatz_la_SOURCES = library.cpp
libcollatz_la_CXXFLAGS = -xhip --offload-arch=gfx1101
libcollatz_la_LIBADD = -lamdhip64

bin_PROGRAMS = walk
walk_SOURCES = main.c
walk_LDADD = libcollatz.la
TESTS = walk
