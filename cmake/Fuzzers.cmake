# A libFuzzer program for each test/fuzz/NAME_fuzzer.c. It needs clang:
#   CC=clang-22 CXX=clang++-22 cmake -B build/fuzz -G Ninja -DQF_FUZZ=ON -DQF_SANITIZE=address,undefined
#   cmake --build build/fuzz --target fuzzers
option(QF_FUZZ "Build the fuzzers" OFF)
if(NOT QF_FUZZ)
  return()
endif()

target_compile_options(qf_passes PRIVATE -fsanitize=fuzzer-no-link)
target_compile_options(qf_commands PRIVATE -fsanitize=fuzzer-no-link)

add_custom_target(fuzzers ALL)
file(GLOB fuzz_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/test/fuzz/*.c)
foreach(source ${fuzz_sources})
  get_filename_component(name ${source} NAME_WE)
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/fuzzers)
  target_compile_options(${name} PRIVATE -fsanitize=fuzzer ${QF_WARNINGS})
  target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name} PRIVATE qf_commands)
  add_dependencies(fuzzers ${name})
endforeach()
