# Compiler and linker settings for all targets, chosen for a short build.

set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
if(is_top_level)
  set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
endif()

# sofie-gen runs for a moment per model, so the default build type favours its own build time.
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  if(is_top_level)
    set(CMAKE_BUILD_TYPE Plain CACHE STRING "Plain (-O1, no debug information), Debug, Release, ..." FORCE)
  else()
    add_compile_options(-O1) # The build type is the other project's to choose.
  endif()
endif()
set(CMAKE_CXX_FLAGS_PLAIN -O1)

include_directories(${PROJECT_SOURCE_DIR})
add_compile_options(-Wall -Wextra -Wpedantic)

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CCACHE})
endif()

include(CheckLinkerFlag)
foreach(linker mold lld gold)
  check_linker_flag(CXX -fuse-ld=${linker} HAVE_LINKER_${linker})
  if(HAVE_LINKER_${linker})
    add_link_options(-fuse-ld=${linker})
    break()
  endif()
endforeach()

# Most of a file's compile time goes into library templates, which files that are compiled together share. The price is
# that private names must differ within a group: emitters/, compiler/onnx/ops/, or any other folder of compiler/.
function(compile_by_folder target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ${SOFIE_GEN_BY_FOLDER} UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    file(RELATIVE_PATH path ${PROJECT_SOURCE_DIR} ${source})
    string(REGEX MATCH "^(compiler/onnx/ops|(compiler|tools)/[a-z]+|emitters)/|[a-z_]+\\.cpp$" group ${path})
    string(MAKE_C_IDENTIFIER ${group} group)
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()
