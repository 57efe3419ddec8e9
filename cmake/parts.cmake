# How a folder of src/ becomes a library, and a folder of tests/ a test program.

# What all of our code is compiled with. The floating-point flags keep each operation as it is
# written, and still let loops over lanes become vector code.
add_library(ptxemu_options INTERFACE)
target_include_directories(ptxemu_options INTERFACE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ptxemu_options INTERFACE Boost::headers fmt::fmt)
target_compile_options(ptxemu_options INTERFACE
  -ffp-contract=off -fno-math-errno -fno-trapping-math
  -Wall -Wextra -Wshadow -Wno-missing-field-initializers $<$<BOOL:${PTXEMU_WERROR}>:-Werror>
  # GCC 12 raises these inside std::string, std::optional and Boost's containers, falsely.
  $<$<CXX_COMPILER_ID:GNU>:-Wno-restrict -Wno-maybe-uninitialized -Wno-stringop-overread>
  # Clang 19 raises this inside libstdc++ 12's std::stable_sort.
  $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)

# ptxemu_part(NAME [USES libraries...]): the .cpp files of src/NAME, as the library ptxemu_NAME.
function(ptxemu_part name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" USES)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/${name}/*.cpp)
  add_library(ptxemu_${name} STATIC ${sources})
  target_link_libraries(ptxemu_${name} PUBLIC ptxemu_options ${part_USES})
endfunction()

# ptxemu_part_test(NAME [USES libraries...]): the .cpp files of tests/NAME, as the program NAME_test.
function(ptxemu_part_test name)
  cmake_parse_arguments(PARSE_ARGV 1 part "" "" USES)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/tests/${name}/*.cpp)
  add_executable(${name}_test ${sources})
  set_target_properties(${name}_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
  target_include_directories(${name}_test PRIVATE ${PROJECT_SOURCE_DIR}/tests)
  target_compile_definitions(${name}_test PRIVATE PTXEMU_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
  target_compile_options(${name}_test PRIVATE -O0)
  target_link_libraries(${name}_test PRIVATE ptxemu_options GTest::gmock_main ${part_USES})
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
endfunction()

# ptxemu_other_name(FILE TARGET): an empty library that brings in the drop-in TARGET. It has the version by which
# programs ask for the symbols of FILE, and the loader then takes them from TARGET.
function(ptxemu_other_name file target)
  set(source ${PROJECT_BINARY_DIR}/other_names/${file})
  file(CONFIGURE OUTPUT ${source}.cpp CONTENT "")
  string(REPLACE - _ version ${file})
  file(CONFIGURE OUTPUT ${source}.map CONTENT "${version} {};\n")
  add_library(name_${file} SHARED ${source}.cpp)
  ptxemu_drop_in(name_${file} ${file} ${source}.map)
  set_target_properties(name_${file} PROPERTIES PREFIX "" SUFFIX "" UNITY_BUILD OFF)
  target_link_libraries(name_${file} PRIVATE ${target})
  target_link_options(name_${file} PRIVATE LINKER:--no-as-needed)
  add_dependencies(ptxemu_drop_ins name_${file})
endfunction()
