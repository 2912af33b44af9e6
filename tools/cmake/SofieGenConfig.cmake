# What find_package(SofieGen) loads: SofieGen::sofie-gen, SofieGen::rdataframe and sofie_add_model.
# COMPONENTS library adds SofieGen::library. Only that needs the libraries that sofie-gen is built with.

include(${CMAKE_CURRENT_LIST_DIR}/program_targets.cmake)
include(${CMAKE_CURRENT_LIST_DIR}/add_model.cmake)

foreach(SofieGen_component IN LISTS SofieGen_FIND_COMPONENTS)
  if(SofieGen_component STREQUAL "library" AND EXISTS ${CMAKE_CURRENT_LIST_DIR}/library_targets.cmake)
    include(${CMAKE_CURRENT_LIST_DIR}/dependencies.cmake)
    include(${CMAKE_CURRENT_LIST_DIR}/library_targets.cmake)
    set(SofieGen_library_FOUND TRUE)
  elseif(SofieGen_FIND_REQUIRED_${SofieGen_component})
    set(SofieGen_FOUND FALSE)
    set(SofieGen_NOT_FOUND_MESSAGE "This installation of sofie-gen has no component '${SofieGen_component}'.")
  endif()
endforeach()
