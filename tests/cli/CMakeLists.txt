ptxemu_part_test(cli USES ptxemu_commands nlohmann_json::nlohmann_json)
target_compile_definitions(cli_test PRIVATE PTXEMU_COMMAND="$<TARGET_FILE:ptxemu_cli>")
add_dependencies(cli_test ptxemu_cli)

ptxemu_add_tests(${PROJECT_SOURCE_DIR}/ptx-tests)
