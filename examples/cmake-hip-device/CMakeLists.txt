cmake_minimum_required(VERSION 3.21)
project(brackets LANGUAGES CXX)

find_package(hip REQUIRED)

enable_testing()
add_executable(brackets brackets.cpp)
target_link_libraries(brackets PRIVATE hip::device)
add_test(NAME brackets COMMAND brackets)
