cmake_minimum_required(VERSION 3.21)
project(libraries LANGUAGES C HIP)

add_library(static STATIC launch.hip)
add_library(shared SHARED launch.hip)
add_library(plugin MODULE launch.hip)
foreach(library static shared plugin)
  target_compile_definitions(${library} PRIVATE LAUNCH=launch_${library})
endforeach()

enable_testing()
add_executable(app main.c)
target_link_libraries(app PRIVATE static shared ${CMAKE_DL_LIBS})
add_test(NAME app COMMAND app $<TARGET_FILE:plugin>)
