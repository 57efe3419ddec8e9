# cuBLAS, cuBLASLt and cuRAND are one library, with OpenBLAS hidden inside it: programs have a BLAS of their own.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
add_library(ptxemu_libraries SHARED ${sources})
ptxemu_drop_in(ptxemu_libraries ptxemu_libraries ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_include_directories(ptxemu_libraries SYSTEM PRIVATE ${openblas_headers})
target_link_libraries(ptxemu_libraries PRIVATE ptxemu_cuda ${openblas_archive} ${CMAKE_DL_LIBS})
set_source_files_properties(unimplemented.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0)
set_target_properties(ptxemu_libraries PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)

foreach(name cublas.so cublas.so.12 cublas.so.13 cublasLt.so cublasLt.so.12 cublasLt.so.13 curand.so curand.so.10)
  ptxemu_other_name(lib${name} ptxemu_libraries)
endforeach()
