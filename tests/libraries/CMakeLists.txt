ptxemu_part_test(libraries USES ptxemu_libraries ptxemu_cuda ptxemu)
set_target_properties(libraries_test PROPERTIES UNITY_BUILD ON)
# It calls them by name.
target_link_options(libraries_test PRIVATE LINKER:--no-as-needed)
