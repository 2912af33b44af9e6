cmake_minimum_required(VERSION 3.20)
project(sofie-gen VERSION 0.1.0 LANGUAGES CXX)

option(SOFIE_GEN_TESTS "Build the C++ tests, which need Catch2" ON)
option(SOFIE_GEN_FUZZERS "Build the libFuzzer programs, as tools/fuzz does" OFF)

include(cmake/toolchain.cmake)
include(cmake/dependencies.cmake)

# Sources are found by pattern, so adding a file needs no change here.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS compiler/*.cpp emitters/*.cpp)
file(GLOB_RECURSE cli_sources CONFIGURE_DEPENDS tools/cli/*.cpp)
file(GLOB_RECURSE runtime_files CONFIGURE_DEPENDS runtime_templates/*.hpp runtime_templates/*.inc)

set(embedded_runtime ${PROJECT_BINARY_DIR}/generated/runtime_files.cpp)
add_custom_command(
  OUTPUT ${embedded_runtime}
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} "-DFILES=${runtime_files}" -DOUTPUT=${embedded_runtime}
          -P ${PROJECT_SOURCE_DIR}/cmake/embed_runtime.cmake
  DEPENDS ${runtime_files} cmake/embed_runtime.cmake
  COMMENT "Embedding runtime_templates/"
  VERBATIM)

add_library(sofie STATIC ${library_sources} ${embedded_runtime})
target_compile_features(sofie PUBLIC cxx_std_20)
# The evaluator includes the runtime. Its copy gives the same bits on every host, and has a namespace of its own
# so that it cannot clash with another copy in the same program.
target_compile_definitions(sofie PRIVATE SOFIE_GEN_REPRODUCIBLE=1 sofie_runtime=sofie_runtime_host
                                 PUBLIC SOFIE_GEN_VERSION="${PROJECT_VERSION}")
target_link_libraries(sofie PUBLIC fmt::fmt PRIVATE ${onnx_libraries} nlohmann_json::nlohmann_json)
precompile(sofie cmake/precompiled.hpp)

if(cli_sources)
  add_executable(sofie-gen ${cli_sources})
  target_link_libraries(sofie-gen PRIVATE sofie CLI11::CLI11 nlohmann_json::nlohmann_json)
endif()

if(SOFIE_GEN_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()

if(SOFIE_GEN_FUZZERS)
  add_subdirectory(tests/fuzz)
endif()
