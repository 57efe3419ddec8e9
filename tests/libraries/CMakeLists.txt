ptxemu_part_test(libraries USES ptxemu_libraries ptxemu_cuda ptxemu)
set_target_properties(libraries_test PROPERTIES UNITY_BUILD ON)
# It calls them by name.
target_link_options(libraries_test PRIVATE LINKER:--no-as-needed)

add_library(toolkits_curand SHARED toolkit/curand.cpp)
set_target_properties(toolkits_curand PROPERTIES
  OUTPUT_NAME curand SOVERSION 10 LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/toolkit/lib)
# It is loaded apart from a sanitizer's runtime.
target_compile_options(toolkits_curand PRIVATE -fno-sanitize=all)
target_link_options(toolkits_curand PRIVATE -fno-sanitize=all)
add_dependencies(libraries_test toolkits_curand)
target_compile_definitions(libraries_test PRIVATE PTXEMU_TOOLKIT="${CMAKE_CURRENT_BINARY_DIR}/toolkit")
