# Everything but main is a library, which the tests link too.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.cpp)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.cpp)
add_library(ptxemu_commands STATIC ${sources})
target_link_libraries(ptxemu_commands
  PUBLIC ptxemu_debug
  PRIVATE CLI11::CLI11 nlohmann_json::nlohmann_json TBB::tbb)

# CLI11 is slow to compile and runs once, so it is kept apart and not optimised.
set_source_files_properties(command_line.cpp PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS -O0 COMPILE_DEFINITIONS PTXEMU_VERSION="${PROJECT_VERSION}")

add_executable(ptxemu_cli main.cpp)
add_executable(ptxemu::cli ALIAS ptxemu_cli)
set_target_properties(ptxemu_cli PROPERTIES OUTPUT_NAME ptxemu EXPORT_NAME cli)
target_link_libraries(ptxemu_cli PRIVATE ptxemu_commands)
