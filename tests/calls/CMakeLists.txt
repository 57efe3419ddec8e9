# The calls of both APIs, on a machine with two devices and beside a second process.
ptxemu_part_test(calls USES ptxemu_cudart13 ptxemu_cuda)
set_target_properties(calls_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)
target_link_options(calls_test PRIVATE LINKER:--no-as-needed)
target_compile_definitions(calls_test PRIVATE PTXEMU_BINARY_DIR="${PROJECT_BINARY_DIR}")
add_dependencies(calls_test ptxemu_cudart12)
