# Builds the AMDGPU profile runtime for one clang, as bitcode that suits every GPU:
#
#   cmake -S . -B build -DHIPCOV_CLANG=/usr/bin/clang-23 -DHIPCOV_RAW_VERSION=11
#   cmake --build build
cmake_minimum_required(VERSION 3.16)
project(hipcov_device_runtime LANGUAGES NONE)

set(HIPCOV_CLANG "" CACHE FILEPATH "The clang whose code the runtime serves")
set(HIPCOV_RAW_VERSION "" CACHE STRING "The raw profile version that it writes")
set(HIPCOV_UPDATE_ARGUMENTS 3 CACHE STRING
    "How many arguments it gives __llvm_profile_instrument_gpu, or 0 if it never calls that")
set(HIPCOV_REGISTRATION 0 CACHE STRING "1 if it calls __llvm_profile_register_function")
if(NOT HIPCOV_CLANG OR NOT HIPCOV_RAW_VERSION)
  message(FATAL_ERROR "Set HIPCOV_CLANG and HIPCOV_RAW_VERSION.")
endif()

set(source "${CMAKE_CURRENT_SOURCE_DIR}/profile.c")
add_custom_command(
  OUTPUT profile.bc
  COMMAND "${HIPCOV_CLANG}" -x c --target=amdgcn-amd-amdhsa -nogpulib -O2 -emit-llvm
          -Xclang -mcode-object-version=none
          -DHIPCOV_RAW_VERSION=${HIPCOV_RAW_VERSION}
          -DHIPCOV_UPDATE_ARGUMENTS=${HIPCOV_UPDATE_ARGUMENTS}
          -DHIPCOV_REGISTRATION=${HIPCOV_REGISTRATION}
          -c "${source}" -o profile.bc
  DEPENDS "${source}"
  VERBATIM)
add_custom_target(profile ALL DEPENDS profile.bc)
install(FILES "${CMAKE_CURRENT_BINARY_DIR}/profile.bc" DESTINATION .)
