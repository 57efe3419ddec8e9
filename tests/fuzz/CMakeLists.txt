# ptxemu_fuzzer(NAME CORPUS folders... USES libraries...): the entry point in NAME.cpp.
# The test fuzz_NAME runs it on each file of the corpus. With PTXEMU_FUZZ it is a libFuzzer program as well.
add_library(fuzz_replay OBJECT replay.cpp)
target_link_libraries(fuzz_replay PRIVATE ptxemu_options)

add_library(fuzz_ptx_mutator OBJECT ptx_mutator.cpp ../bounds/close_call.cpp ../validate/variations.cpp)
target_include_directories(fuzz_ptx_mutator PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(fuzz_ptx_mutator PUBLIC ptxemu_isa)
target_compile_options(fuzz_ptx_mutator PRIVATE $<IF:$<BOOL:${PTXEMU_FUZZ}>,-fno-sanitize=all,-O0>)

function(ptxemu_fuzzer name)
  cmake_parse_arguments(PARSE_ARGV 1 fuzzer "" "" "CORPUS;USES")
  list(TRANSFORM fuzzer_CORPUS PREPEND ${PROJECT_SOURCE_DIR}/)
  add_executable(fuzz_${name} ${name}.cpp)
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_link_libraries(fuzz_${name} PRIVATE ptxemu_options ${fuzzer_USES})
  target_compile_options(fuzz_${name} PRIVATE -O0)
  if(PTXEMU_FUZZ)
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} -runs=0 ${fuzzer_CORPUS})
  else()
    target_link_libraries(fuzz_${name} PRIVATE fuzz_replay)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${fuzzer_CORPUS})
  endif()
endfunction()

ptxemu_fuzzer(syntax CORPUS tests/syntax/samples USES ptxemu_syntax)
ptxemu_fuzzer(image CORPUS tests/image/samples USES ptxemu_image)
ptxemu_fuzzer(npy CORPUS tests/cli/npy USES ptxemu_commands)
ptxemu_fuzzer(arguments CORPUS tests/fuzz/arguments USES ptxemu_commands)
ptxemu_fuzzer(validate CORPUS tests/syntax/samples tests/fuzz/ptx USES ptxemu_validate fuzz_ptx_mutator)
ptxemu_fuzzer(run CORPUS tests/fuzz/ptx USES ptxemu fuzz_ptx_mutator)

add_test(NAME fuzz_found COMMAND ptxemu_cli test ${CMAKE_CURRENT_SOURCE_DIR}/found.test.toml)
