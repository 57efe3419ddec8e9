ptxemu_part_test(checkers USES ptxemu)

# Buggy and repaired kernels as nvcc compiles them, in lock step and a warp at a time.
foreach(way "SCHEDULE=" "SCHEDULE=7")
  string(MAKE_C_IDENTIFIER "checkers_cases_${way}" name)
  string(TOLOWER ${name} name)
  add_test(NAME ${name} COMMAND ptxemu_cli test ${CMAKE_CURRENT_SOURCE_DIR}/cases)
  set_tests_properties(${name} PROPERTIES ENVIRONMENT PTXEMU_${way})
endforeach()
