# A project that tests its kernels with ptxemu: an installed one, or the repository at PTXEMU_GIT.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(PTXEMU_GIT)
  include(FetchContent)
  FetchContent_Declare(ptxemu GIT_REPOSITORY ${PTXEMU_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(ptxemu)
else()
  find_package(ptxemu 0.1 REQUIRED)
endif()

enable_testing()
ptxemu_add_tests(kernels)

add_executable(saxpy_test saxpy_test.cpp)
target_link_libraries(saxpy_test PRIVATE ptxemu::gtest)
add_test(NAME saxpy_test COMMAND saxpy_test WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/kernels)
