ptxemu_part_test(matrix USES ptxemu)

# With every checker on, in each way that the engine can run them.
foreach(way "ENGINE=" "ENGINE=baseline" "ENGINE=plain" "SCHEDULE=7")
  string(MAKE_C_IDENTIFIER "matrix_cases_${way}" name)
  string(TOLOWER ${name} name)
  add_test(NAME ${name} COMMAND ptxemu_cli test ${CMAKE_CURRENT_SOURCE_DIR}/cases)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT PTXEMU_${way})
endforeach()
