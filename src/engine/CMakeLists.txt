ptxemu_part(engine USES ptxemu_lower ptxemu_queue ptxemu_semantics)

# The loops over lanes are compiled once for each instruction set, which a quick build can do without.
# Each file of them is a unit of its own, so that they compile side by side.
file(GLOB_RECURSE lane_sources CONFIGURE_DEPENDS lanes/*.cpp)
# Clang warns of each loop that may be vectorised and is not, as under a sanitizer.
set(lane_options $<$<CXX_COMPILER_ID:GNU>:-fvect-cost-model=dynamic> $<$<CXX_COMPILER_ID:Clang>:-Wno-pass-failed>)
target_compile_options(ptxemu_engine PRIVATE $<$<CXX_COMPILER_ID:GNU>:-fpeel-loops>)
# An affine value is worked out a word at a time, and to read it back as a vector stalls the host.
set_source_files_properties(ops/shapes.cpp PROPERTIES COMPILE_OPTIONS -fno-tree-slp-vectorize)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64" AND NOT PTXEMU_INSTRUCTION_SETS STREQUAL "baseline")
  target_compile_definitions(ptxemu_engine PUBLIC PTXEMU_X86_VECTORS)
  list(APPEND lane_options -mprefer-vector-width=512)
endif()
set_source_files_properties(${lane_sources} PROPERTIES
  SKIP_UNITY_BUILD_INCLUSION ON COMPILE_OPTIONS "${lane_options}")
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  file(GLOB form_sources CONFIGURE_DEPENDS lanes/forms/*.cpp lanes/atomic_loops.cpp lanes/shuffle_loops.cpp
    lanes/tensor_core.cpp lanes/texture_loops.cpp)
  # Before it vectorises a chain of choices, GCC makes branches of them, and then five times the code.
  set_property(SOURCE ${form_sources} APPEND PROPERTY COMPILE_OPTIONS
    -fno-thread-jumps -fno-tree-pre -fno-tree-sink -fno-code-hoisting -fno-tree-dominator-opts)
endif()
