# The libraries that ptxemu builds on. scripts/packages names their Debian packages.

find_package(Boost 1.81 REQUIRED CONFIG)
find_package(CLI11 REQUIRED)
find_package(fmt REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(pugixml REQUIRED)
find_package(TBB REQUIRED)
find_package(Threads REQUIRED)
find_package(tomlplusplus REQUIRED)

find_package(PkgConfig REQUIRED)
pkg_check_modules(libedit REQUIRED IMPORTED_TARGET libedit)
pkg_check_modules(libelf REQUIRED IMPORTED_TARGET libelf)
pkg_check_modules(lz4 REQUIRED IMPORTED_TARGET liblz4)
pkg_check_modules(zstd REQUIRED IMPORTED_TARGET libzstd)

# Its build without threads, where there is a choice: the drop-in libraries start none as they load.
find_library(openblas_archive libopenblas.a PATH_SUFFIXES openblas-serial REQUIRED)
find_path(openblas_headers cblas.h PATH_SUFFIXES openblas-serial openblas REQUIRED)

if(PTXEMU_BUILD_TESTS)
  find_package(GTest REQUIRED CONFIG)
  find_package(benchmark REQUIRED)
endif()
