# What scikit-build-core puts in the package `ptxemu`: the layout of the build tree, beside the Python modules.

# A wheel cannot hold a link, and a copy of a library would be loaded a second time.
set_target_properties(ptxemu PROPERTIES SUFFIX .so.${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR})
set_property(TARGET ptxemu PROPERTY VERSION)
set_property(TARGET ptxemu PROPERTY SOVERSION)
foreach(target ptxemu_cuda ptxemu_cudart13 ptxemu_nvml)
  get_target_property(name ${target} OUTPUT_NAME)
  get_target_property(version ${target} SOVERSION)
  set_target_properties(${target} PROPERTIES SUFFIX .so.${version})
  set_property(TARGET ${target} PROPERTY SOVERSION)
  ptxemu_other_name(lib${name}.so ${target})
endforeach()

install(PROGRAMS $<TARGET_FILE:ptxemu_cli> DESTINATION bin)
install(DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/ DESTINATION lib USE_SOURCE_PERMISSIONS)
install(DIRECTORY include/ptxemu DESTINATION include)

# All that they load but the C and C++ runtimes.
install(CODE [[
  file(GET_RUNTIME_DEPENDENCIES RESOLVED_DEPENDENCIES_VAR needed
    EXECUTABLES $<TARGET_FILE:ptxemu_cli> LIBRARIES $<TARGET_FILE:ptxemu> $<TARGET_FILE:ptxemu_cuda>
    PRE_EXCLUDE_REGEXES "^ld-linux" "^lib(c|m|dl|rt|pthread|gcc_s|stdc\\+\\+|ptxemu)\\.so")
  foreach(library IN LISTS needed)
    cmake_path(GET library FILENAME name)
    file(COPY_FILE ${library} ${CMAKE_INSTALL_PREFIX}/lib/${name})
  endforeach()
]])
