# Finds hipcov: in the prefix that holds this file, else on PATH.

get_filename_component(_hipcov_bin "${CMAKE_CURRENT_LIST_DIR}/../../../bin" REALPATH)
if(EXISTS "${_hipcov_bin}/hipcov")
  set(HipCov_EXECUTABLE "${_hipcov_bin}/hipcov" CACHE FILEPATH "The hipcov program")
else()
  find_program(HipCov_EXECUTABLE hipcov DOC "The hipcov program" NO_CMAKE_FIND_ROOT_PATH)
endif()
mark_as_advanced(HipCov_EXECUTABLE)
set(_hipcov_not_found "hipcov was not found. Put it on PATH, or set HipCov_EXECUTABLE.")
