string(REGEX MATCH "-fsanitize" sanitized "${CMAKE_CXX_FLAGS}")
add_compile_definitions(PTXEMU_SANITIZED=$<BOOL:${sanitized}>)
if(sanitized)
  # Tests call the drop-in libraries by name, as C programs do, and not with the C++ types of the definitions.
  add_compile_options($<$<CXX_COMPILER_ID:Clang>:-fno-sanitize=function>)
endif()

# One folder for each part of src/, each with a CMakeLists.txt of its own.
file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(list IN LISTS lists)
  cmake_path(GET list PARENT_PATH folder)
  add_subdirectory(${folder})
endforeach()
