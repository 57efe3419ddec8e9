ptxemu_part(api USES ptxemu_checkers ptxemu_image)
set_source_files_properties(c_interface.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The library that users link. It exports what is marked PTXEMU_API, and nothing else. Structs may grow from one
# minor release to the next, so each has a name of its own for the loader.
set(whole_parts ptxemu_api ptxemu_report)
add_library(ptxemu SHARED)
add_library(ptxemu::ptxemu ALIAS ptxemu)
set_target_properties(ptxemu PROPERTIES
  LINKER_LANGUAGE CXX VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR}.${PROJECT_VERSION_MINOR}
  LINK_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
foreach(part IN LISTS whole_parts)
  target_sources(ptxemu PRIVATE $<TARGET_OBJECTS:${part}>)
endforeach()
target_link_libraries(ptxemu PRIVATE ptxemu_checkers ptxemu_image)
target_link_options(ptxemu PRIVATE LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/exports.map LINKER:-Bsymbolic-functions
  LINKER:-z,nodelete)  # Its threads wait in it until the process ends.
target_compile_features(ptxemu PUBLIC cxx_std_20)
target_include_directories(ptxemu PUBLIC
  $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> $<INSTALL_INTERFACE:include>)
