# `exec` puts the copy first on PYTHONPATH. It serves any Python, whether or not the wheel is installed there.
file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.py py.typed)
foreach(file IN LISTS files)
  set(copy ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/ptxemu/python/${file})
  add_custom_command(OUTPUT ${copy} DEPENDS ${file}
    COMMAND ${CMAKE_COMMAND} -E copy ${CMAKE_CURRENT_SOURCE_DIR}/${file} ${copy} VERBATIM)
  list(APPEND copies ${copy})
endforeach()
add_custom_target(ptxemu_python ALL DEPENDS ${copies})
add_dependencies(ptxemu_drop_ins ptxemu_python)
