foreach(way installed fetched packed)
  add_test(NAME package/${way}
    COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check ${way} ${PROJECT_SOURCE_DIR} ${PROJECT_BINARY_DIR})
  # The consumer is built as the library was: with its compiler, and with its sanitizers.
  set_tests_properties(package/${way} PROPERTIES SKIP_RETURN_CODE 77 RESOURCE_LOCK install_manifest
    ENVIRONMENT "CXX=${CMAKE_CXX_COMPILER};CXXFLAGS=${CMAKE_CXX_FLAGS} -O0;CMAKE_GENERATOR=${CMAKE_GENERATOR}")
endforeach()
