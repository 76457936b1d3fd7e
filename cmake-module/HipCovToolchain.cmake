# cmake --toolchain THIS_FILE: builds a whole project with coverage.

include("${CMAKE_CURRENT_LIST_DIR}/HipCovProgram.cmake")
if(NOT HipCov_EXECUTABLE)
  message(FATAL_ERROR "${_hipcov_not_found}")
endif()
list(APPEND CMAKE_TRY_COMPILE_PLATFORM_VARIABLES HipCov_EXECUTABLE)

get_filename_component(_hipcov_bin "${HipCov_EXECUTABLE}" DIRECTORY)
set(CMAKE_C_COMPILER "${_hipcov_bin}/hipcov-clang")
set(CMAKE_CXX_COMPILER "${_hipcov_bin}/hipcov-clang++")
set(CMAKE_HIP_COMPILER "${_hipcov_bin}/hipcov-clang++")
