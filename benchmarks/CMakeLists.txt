# One program, build/bin/ptxemu_benchmarks. The time is spent in the library, so it needs no optimising itself.
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(ptxemu_benchmarks ${sources})
target_compile_options(ptxemu_benchmarks PRIVATE -O0)
target_compile_definitions(ptxemu_benchmarks PRIVATE
  PTXEMU_COMMAND="$<TARGET_FILE:ptxemu_cli>" PTXEMU_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_link_libraries(ptxemu_benchmarks PRIVATE ptxemu ptxemu_isa ptxemu_options benchmark::benchmark_main)
add_dependencies(ptxemu_benchmarks ptxemu_cli)
