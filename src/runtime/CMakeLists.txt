# The two releases of the runtime share all of their code but one file each.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_library(ptxemu_runtime OBJECT ${sources})
target_link_libraries(ptxemu_runtime PRIVATE ptxemu_options)
set_source_files_properties(unimplemented.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
set_target_properties(ptxemu_runtime PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)

foreach(release 12 13)
  # Programs ask for each symbol in a version that has the library's name.
  set(map ${CMAKE_CURRENT_BINARY_DIR}/exports${release}.map)
  file(CONFIGURE OUTPUT ${map} CONTENT
    "libcudart.so.${release} { global: cuda*; __cuda*; ptxemu_runtime_release; local: *; };\n")
  add_library(ptxemu_cudart${release} SHARED releases/${release}.cpp)
  ptxemu_drop_in(ptxemu_cudart${release} cudart ${map})
  target_link_libraries(ptxemu_cudart${release} PRIVATE ptxemu_runtime ptxemu_cuda)
endforeach()
# Only the newest also has the name that the linker looks for, libcudart.so.
set_target_properties(ptxemu_cudart13 PROPERTIES SOVERSION 13)
set_target_properties(ptxemu_cudart12 PROPERTIES SUFFIX .so.12)

# It is loaded into programs that were built without a sanitizer, and without C++.
file(GLOB sources CONFIGURE_DEPENDS redirect/*.cpp)
add_library(ptxemu_redirect MODULE ${sources})
ptxemu_drop_in(ptxemu_redirect ptxemu_redirect ${CMAKE_CURRENT_SOURCE_DIR}/redirect/exports.map)
target_compile_options(ptxemu_redirect PRIVATE -fno-sanitize=all -fno-exceptions -U_GLIBCXX_ASSERTIONS)
target_link_options(ptxemu_redirect PRIVATE -fno-sanitize=all LINKER:--as-needed)

# All that `ptxemu exec` needs.
add_custom_target(ptxemu_drop_ins)
add_dependencies(ptxemu_drop_ins ptxemu_cudart12 ptxemu_cudart13 ptxemu_redirect)
