add_library(ptxemu_nvml SHARED queries.cpp unsupported.cpp)
ptxemu_drop_in(ptxemu_nvml nvidia-ml ${CMAKE_CURRENT_SOURCE_DIR}/exports.map)
target_link_libraries(ptxemu_nvml PRIVATE ptxemu ptxemu_cuda)
set_target_properties(ptxemu_nvml PROPERTIES SOVERSION 1 UNITY_BUILD OFF)

# `exec` puts its folder on the PATH. It is installed as it is built, so it finds the libraries from there.
add_executable(ptxemu_smi nvidia_smi.cpp)
target_link_libraries(ptxemu_smi PRIVATE ptxemu_options ptxemu ptxemu_cuda)
set_target_properties(ptxemu_smi PROPERTIES OUTPUT_NAME nvidia-smi
  RUNTIME_OUTPUT_DIRECTORY ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/ptxemu/bin
  BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/..;$ORIGIN/../..")

add_dependencies(ptxemu_drop_ins ptxemu_nvml ptxemu_smi)
