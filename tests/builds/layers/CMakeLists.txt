# Built on top of examples/cmake-package, with the package found in a subfolder.
cmake_minimum_required(VERSION 3.21)
project(layers LANGUAGES CXX HIP)

add_library(edges STATIC src/edges.hip)
add_library(signal::edges ALIAS edges)
add_subdirectory(coverage)

# The instrumented objects reach this program only through a private dependency,
# and g++ links it.
file(WRITE "${PROJECT_BINARY_DIR}/empty.cpp" "")
add_library(middle STATIC "${PROJECT_BINARY_DIR}/empty.cpp")
target_link_libraries(middle PRIVATE signal::edges amdhip64)
add_executable(edges_test tests/edges_test.cpp)
target_include_directories(edges_test PRIVATE src)
target_link_libraries(edges_test PRIVATE middle)
set_target_properties(edges_test PROPERTIES LINKER_LANGUAGE CXX)

file(WRITE "${PROJECT_BINARY_DIR}/bystander.cpp" "#include <hipcov.h>\nint main() {}")
add_executable(bystander "${PROJECT_BINARY_DIR}/bystander.cpp")
find_package(HipCov REQUIRED)
target_link_libraries(bystander PRIVATE HipCov::headers)

hipcov_add_report(reached EMULATE_ARCH gfx1101 TARGETS edges_test LCOV device.info
                  SIDE device COMMAND edges_test)
hipcov_add_report(missed FAIL_UNDER_LINES 100 OPTIONS --emulate COMMAND edges_test)
