cmake_minimum_required(VERSION 3.21)
project(edges LANGUAGES CXX HIP)

option(COVERAGE "Measure the library's coverage" OFF)

add_library(edges src/edges.hip)
target_include_directories(edges PUBLIC src)

enable_testing()
add_executable(edges_test tests/edges_test.cpp)
target_link_libraries(edges_test PRIVATE edges)
add_test(NAME edges COMMAND edges_test)

if(COVERAGE)
  find_package(HipCov 0.1 REQUIRED)
  hipcov_instrument(edges)
  hipcov_add_report(coverage EMULATE SIDE device FAIL_UNDER_LINES 100 LCOV coverage.info)
endif()
