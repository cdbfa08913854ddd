# Checks each vector kernel against its scalar twin: natively, AVX-512 under SIMDe, and NEON under qemu.
file(GLOB kernel_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/lib/numerics/kernels*)
set(twin_sources ${PROJECT_SOURCE_DIR}/test/kernels/twins.c ${PROJECT_SOURCE_DIR}/lib/numerics/float16.c ${kernel_files})
list(FILTER twin_sources INCLUDE REGEX "\\.c$")

function(qf_add_twins name)
  add_executable(${name} ${twin_sources})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/test EXPORT_COMPILE_COMMANDS OFF)
  target_compile_options(${name} PRIVATE ${ARGN})
  target_link_libraries(${name} PRIVATE m)
  add_test(NAME ${name} COMMAND ${name})
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endfunction()

qf_add_twins(kernels-native)
if(NOT CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64 OR QF_SANITIZE)
  return()
endif()

# SIMDe's own float16 conversion rounds differently from the instruction, so that one is real.
qf_add_twins(kernels-avx512-simde -DQF_SIMDE -DTWIN=qf_avx512_kernels -mf16c -Wno-psabi)

set(neon_twins ${PROJECT_BINARY_DIR}/test/kernels-neon)
add_test(NAME kernels-neon-build COMMAND aarch64-linux-gnu-gcc -std=c11 -O2 -ffp-contract=off -Wall -Wextra -Werror -static
                                         -I${PROJECT_SOURCE_DIR}/lib ${twin_sources} -lm -o ${neon_twins})
add_test(NAME kernels-neon-qemu COMMAND qemu-aarch64 ${neon_twins})
set_tests_properties(kernels-neon-build PROPERTIES FIXTURES_SETUP neon)
set_tests_properties(kernels-neon-qemu PROPERTIES FIXTURES_REQUIRED neon)
