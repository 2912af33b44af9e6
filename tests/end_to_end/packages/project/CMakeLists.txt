# A user's project. It finds sofie-gen installed, or fetches it if REPOSITORY is set.
cmake_minimum_required(VERSION 3.20)
project(analysis CXX)

if(REPOSITORY)
  include(FetchContent)
  FetchContent_Declare(SofieGen GIT_REPOSITORY ${REPOSITORY} GIT_TAG ${COMMIT})
  FetchContent_MakeAvailable(SofieGen)
else()
  find_package(SofieGen 0.1 REQUIRED OPTIONAL_COMPONENTS library)
endif()

sofie_add_model(scale MODEL "my models/scale-v1.onnx" OPTIONS --reference)
add_executable(analysis analysis.cpp)
target_link_libraries(analysis PRIVATE scale)

if(TARGET SofieGen::library)
  add_executable(generator EXCLUDE_FROM_ALL generator.cpp)
  target_link_libraries(generator PRIVATE SofieGen::library)
endif()

enable_language(C)
sofie_add_model(scale_for_c MODEL "my models/scale-v1.onnx" NAME scale
                OPTIONS --c-interface --split --threads --reference --weights safetensors)
set_target_properties(scale_for_c PROPERTIES EXCLUDE_FROM_ALL ON)
add_executable(analysis_in_c EXCLUDE_FROM_ALL analysis.c)
target_link_libraries(analysis_in_c PRIVATE scale_for_c)
target_compile_definitions(analysis_in_c PRIVATE WEIGHTS="$<TARGET_PROPERTY:scale_for_c,SOFIE_MODEL_DIR>/scale.safetensors")
