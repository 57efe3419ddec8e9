# A folder of src/ may include only from the parts that its target is given, directly or through them.
function(collect_parts target property)
  get_target_property(libraries ${target} ${property})
  foreach(library IN LISTS libraries)
    if(library MATCHES "^ptxemu_(.*)" AND NOT CMAKE_MATCH_1 IN_LIST allowed)
      list(APPEND allowed ${CMAKE_MATCH_1})
      collect_parts(${library} INTERFACE_LINK_LIBRARIES)
    endif()
  endforeach()
  set(allowed ${allowed} PARENT_SCOPE)
endfunction()

function(add_layer_test name folder allowed)
  add_test(NAME layers/${name} COMMAND ${CMAKE_COMMAND} -DFOLDER=${folder} "-DALLOWED=${allowed}"
    -P ${CMAKE_CURRENT_SOURCE_DIR}/check.cmake)
endfunction()

set(target_of_cli commands)
set(target_of_driver cuda)
set(also_for_runtime driver host report)  # It is built on the driver's headers, and finds its library by name.
set(also_for_nvml driver report)
file(GLOB folders LIST_DIRECTORIES true RELATIVE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/src/*)
list(REMOVE_ITEM folders CMakeLists.txt)
foreach(folder IN LISTS folders)
  if(NOT DEFINED target_of_${folder})
    set(target_of_${folder} ${folder})
  endif()
  set(allowed ptxemu ${folder} ${also_for_${folder}})
  collect_parts(ptxemu_${target_of_${folder}} LINK_LIBRARIES)
  add_layer_test(${folder} ${PROJECT_SOURCE_DIR}/src/${folder} "${allowed}")
endforeach()

add_layer_test(upward_is_refused ${PROJECT_SOURCE_DIR}/src/lower "ptxemu;lower;isa;memory;report")
set_tests_properties(layers/upward_is_refused PROPERTIES PASS_REGULAR_EXPRESSION "includes[ \n]+validate/")
