ptxemu_part_test(driver USES ptxemu_cuda)
set_target_properties(driver_test PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 16)

add_executable(opens_driver programs/opens_driver.cpp)
target_link_libraries(opens_driver PRIVATE ptxemu_options)
set_target_properties(opens_driver PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)
# More threads than the host has cores are a case of their own.
foreach(threads 2 300)
  add_test(NAME driver/opened_with_${threads}_threads COMMAND opens_driver $<TARGET_FILE:ptxemu_cuda>)
  set_tests_properties(driver/opened_with_${threads}_threads PROPERTIES ENVIRONMENT PTXEMU_THREADS=${threads})
endforeach()
