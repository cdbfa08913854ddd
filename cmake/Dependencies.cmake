# Finds MLIR and the other libraries.
if(NOT MLIR_DIR)
  find_program(LLVM_CONFIG llvm-config-22 REQUIRED)
  execute_process(COMMAND ${LLVM_CONFIG} --libdir OUTPUT_VARIABLE libdir OUTPUT_STRIP_TRAILING_WHITESPACE)
  set(MLIR_DIR ${libdir}/cmake/mlir CACHE PATH "The folder of MLIRConfig.cmake" FORCE)
endif()
find_package(MLIR REQUIRED CONFIG)
include_directories(SYSTEM ${MLIR_INCLUDE_DIRS} ${LLVM_INCLUDE_DIRS})
add_compile_definitions(QF_MLIR_VERSION="${LLVM_PACKAGE_VERSION}")

# lld links MLIR's archives several times faster than the default linker.
if(EXISTS ${LLVM_TOOLS_BINARY_DIR}/ld.lld)
  add_link_options(-B${LLVM_TOOLS_BINARY_DIR} -fuse-ld=lld)
endif()

# llvm-ar writes the index as it goes, and loads no plugins.
set(CMAKE_C_ARCHIVE_CREATE "${LLVM_TOOLS_BINARY_DIR}/llvm-ar qc <TARGET> <OBJECTS>")
set(CMAKE_CXX_ARCHIVE_CREATE "${CMAKE_C_ARCHIVE_CREATE}")
set(CMAKE_C_ARCHIVE_FINISH "")
set(CMAKE_CXX_ARCHIVE_FINISH "")

# MLIR's CMake targets would bring in libLLVM.so, so its archives go by path.
function(qf_archives out)
  list(TRANSFORM ARGN REPLACE ".+" "${LLVM_LIBRARY_DIR}/lib\\0.a")
  set(${out} ${ARGN} PARENT_SCOPE)
endfunction()

# Static MLIR, for the command: it starts in 2 ms, against 56 ms with the shared libraries.
file(GLOB all_archives ${LLVM_LIBRARY_DIR}/libMLIR*.a)
qf_archives(llvm_archives LLVMSupport LLVMDemangle)
add_library(qf_mlir_static INTERFACE)
target_link_libraries(qf_mlir_static INTERFACE -Wl,--start-group ${all_archives} ${llvm_archives} -Wl,--end-group)

# Shared MLIR, for the driver and the plugin. The C API exists only as archives.
qf_archives(c_api MLIRCAPIArith MLIRCAPIFunc MLIRCAPILinalg MLIRCAPIMath MLIRCAPIQuant MLIRCAPISCF MLIRCAPITensor
            MLIRCAPIIR)
add_library(qf_mlir_shared INTERFACE)
target_link_libraries(qf_mlir_shared INTERFACE ${c_api} ${LLVM_LIBRARY_DIR}/libMLIR.so ${LLVM_LIBRARY_DIR}/libLLVM.so)
# What the passes need beyond that list, which programs that use passes.h link with. Their archive holds these itself.
qf_archives(added_c_api MLIRCAPIMemRef MLIRCAPIVector)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)

# Archives where there are any: the command then starts sooner, and runs on a machine that has only the C library.
list(PREPEND CMAKE_FIND_LIBRARY_SUFFIXES .a)
pkg_check_modules(PASS_LIBRARIES REQUIRED IMPORTED_TARGET jansson libpcre2-8 libxxhash)
pkg_check_modules(SAMPLE_LIBRARIES REQUIRED IMPORTED_TARGET libpng libjpeg stb zlib)
list(POP_FRONT CMAKE_FIND_LIBRARY_SUFFIXES)
