foreach(way installed fetched packed)
  add_test(NAME package/${way}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${way} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  # The consumer is built as the library was: with its compiler, and with its sanitizers.
  set_tests_properties(package/${way} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK install_manifest
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS} -O0;CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endforeach()

# Never built here: this puts the consumer's code into compile_commands.json, for scripts/lint.
add_library(package_consumer OBJECT EXCLUDE_FROM_ALL consumer/saxpy_test.cpp)
target_link_libraries(package_consumer PRIVATE ptxemu_options GTest::gmock)
