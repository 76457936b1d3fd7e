cmake_minimum_required(VERSION 3.21)
project(histogram LANGUAGES CXX HIP)

add_library(histogram STATIC histogram.hip)

enable_testing()
add_executable(histogram_test test.cpp)
target_link_libraries(histogram_test PRIVATE histogram)
add_test(NAME histogram COMMAND histogram_test)
