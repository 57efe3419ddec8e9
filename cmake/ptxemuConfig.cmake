# What find_package(ptxemu) gives: ptxemu::ptxemu, ptxemu::gtest, ptxemu::cli and ptxemu_add_tests().

# Only a project that links ptxemu::gtest needs GoogleTest.
if(NOT TARGET GTest::gmock_main)
  find_package(GTest QUIET CONFIG)
endif()
include("${CMAKE_CURRENT_LIST_DIR}/ptxemuTargets.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/ptxemu_add_tests.cmake")
