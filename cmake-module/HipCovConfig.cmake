# find_package(HipCov): coverage for chosen targets of a project that keeps its
# compiler. docs/cmake.md is the reference.

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(HipCov_FOUND FALSE)
  set(HipCov_NOT_FOUND_MESSAGE "HipCov needs CMake 3.21 or newer.")
  return()
endif()

include("${CMAKE_CURRENT_LIST_DIR}/HipCovProgram.cmake")
if(NOT HipCov_EXECUTABLE)
  set(HipCov_FOUND FALSE)
  set(HipCov_NOT_FOUND_MESSAGE "${_hipcov_not_found}")
  return()
endif()

get_filename_component(_hipcov_include "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
if(NOT TARGET HipCov::headers)
  add_library(HipCov::headers INTERFACE IMPORTED)
  set_property(TARGET HipCov::headers PROPERTY INTERFACE_INCLUDE_DIRECTORIES "${_hipcov_include}")
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.21)
include("${CMAKE_CURRENT_LIST_DIR}/HipCovTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/HipCovReport.cmake")
cmake_policy(POP)
