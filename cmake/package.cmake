# What other projects use: the same targets from a source tree and from an installed one.

include(${CMAKE_CURRENT_LIST_DIR}/ptxemu_add_tests.cmake)

if(NOT TARGET GTest::gmock_main)
  find_package(GTest QUIET CONFIG)
endif()
add_library(ptxemu_gtest INTERFACE)
add_library(ptxemu::gtest ALIAS ptxemu_gtest)
set_target_properties(ptxemu_gtest PROPERTIES EXPORT_NAME gtest)
target_link_libraries(ptxemu_gtest INTERFACE ptxemu GTest::gmock_main)

# The command and all the libraries, without the tests.
add_custom_target(ptxemu_product)
add_dependencies(ptxemu_product ptxemu_cli ptxemu_drop_ins)

if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

if(SKBUILD)
  include(${CMAKE_CURRENT_LIST_DIR}/wheel.cmake)
  return()
endif()

# The installed tree has the layout of the build tree, and finds its parts relative to itself.
set_target_properties(ptxemu_cli PROPERTIES INSTALL_RPATH "$ORIGIN/../lib")
install(TARGETS ptxemu ptxemu_cli ptxemu_gtest EXPORT ptxemuTargets RUNTIME DESTINATION bin LIBRARY DESTINATION lib)
install(DIRECTORY ${PROJECT_BINARY_DIR}/lib/ptxemu DESTINATION lib USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
install(DIRECTORY include/ptxemu DESTINATION include)
install(DIRECTORY docs ptx-tests DESTINATION share/doc/ptxemu)

include(CMakePackageConfigHelpers)
write_basic_package_version_file(ptxemuConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(EXPORT ptxemuTargets NAMESPACE ptxemu:: DESTINATION lib/cmake/ptxemu)
install(FILES cmake/ptxemuConfig.cmake cmake/ptxemu_add_tests.cmake ${PROJECT_BINARY_DIR}/ptxemuConfigVersion.cmake
  DESTINATION lib/cmake/ptxemu)

set(CPACK_GENERATOR DEB TGZ)
set(CPACK_PACKAGE_CONTACT "The ptxemu developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libgmock-dev, clang")
include(CPack)
