# A sanitizer needs terabytes of address space, and an operator new of its own.
if(NOT sanitized)
  ptxemu_part_test(limits USES ptxemu ptxemu_cuda ptxemu_cudart13)
  target_link_options(limits_test PRIVATE LINKER:--no-as-needed)  # It calls the runtime by name.
  add_test(NAME limits_command COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/check $<TARGET_FILE:ptxemu_cli>)
endif()
