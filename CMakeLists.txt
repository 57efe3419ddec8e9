cmake_minimum_required(VERSION 3.25)
project(ptxemu VERSION 0.1.0 DESCRIPTION "Runs NVIDIA PTX on a CPU" LANGUAGES CXX)

option(PTXEMU_BUILD_TESTS "Build the tests and benchmarks" ${PROJECT_IS_TOP_LEVEL})
option(PTXEMU_WERROR "Treat warnings as errors" OFF)
option(PTXEMU_FUZZ "Build tests/fuzz with libFuzzer; see the preset `fuzz`" OFF)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

if(PTXEMU_FUZZ)
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()

# Inside another project, even in its debug build, ptxemu is compiled much as the release preset does it.
if(NOT PROJECT_IS_TOP_LEVEL)
  add_compile_options(-O2)
  set(CMAKE_UNITY_BUILD ON)
  set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
endif()

# A wheel brings the libraries that it needs, and theirs, which only the older kind of search path reaches.
if(SKBUILD)
  set(CMAKE_BUILD_RPATH "$ORIGIN;$ORIGIN/..;$ORIGIN/../lib")
  add_link_options(LINKER:--disable-new-dtags)
endif()

include(cmake/dependencies.cmake)
include(cmake/parts.cmake)

add_subdirectory(src)
add_subdirectory(python)
include(cmake/package.cmake)

if(PTXEMU_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(benchmarks)
endif()
