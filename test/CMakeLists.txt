# Unit tests (cmocka), pass tests (lit, through the driver and through the plugin) and end-to-end tests (pytest).
pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
set(QF_PYTHON ${PROJECT_BINARY_DIR}/venv/bin/python CACHE FILEPATH "The Python that has the tests' packages")

add_custom_target(unit-tests ALL)
file(GLOB_RECURSE unit_sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*_test.c)
foreach(source ${unit_sources})
  string(REGEX REPLACE "_test\\.c$" "" name unit-${source})
  string(REPLACE / - name ${name})
  add_executable(${name} unit/${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_include_directories(${name} PRIVATE unit)
  target_link_libraries(${name} PRIVATE qf_commands PkgConfig::CMOCKA)
  add_dependencies(unit-tests ${name})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

set(lit ${LLVM_TOOLS_BINARY_DIR}/lit --succinct --verbose ${CMAKE_CURRENT_SOURCE_DIR} -Dbuild=${PROJECT_BINARY_DIR}
        -Dllvm_bin=${LLVM_TOOLS_BINARY_DIR})
add_test(NAME lit-driver COMMAND ${lit})
# A sanitized plugin does not load into a stock mlir-opt.
if(NOT QF_SANITIZE)
  add_test(NAME lit-plugin COMMAND ${lit} -Dplugin=1)
endif()

add_test(NAME e2e COMMAND ${QF_PYTHON} -m pytest --numprocesses auto WORKING_DIRECTORY ${PROJECT_SOURCE_DIR})
set_tests_properties(e2e PROPERTIES ENVIRONMENT "QF_BUILD_DIR=${PROJECT_BINARY_DIR};QF_LLVM_BIN=${LLVM_TOOLS_BINARY_DIR}"
                     RUN_SERIAL ON TIMEOUT 3000)
