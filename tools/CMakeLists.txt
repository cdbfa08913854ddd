# What users get: the command, the compiler, the driver, the plugin, the two libraries, and the pages made from the descriptors.
set(bridge ${PROJECT_SOURCE_DIR}/lib/ir/bridge.cpp)
set(static_runtime -static-libstdc++ -static-libgcc)

file(GLOB command_sources CONFIGURE_DEPENDS quantfold/*.c)
add_executable(quantfold ${command_sources})
target_link_libraries(quantfold PRIVATE qf_commands)
target_link_options(quantfold PRIVATE ${static_runtime})

qf_archives(opt_archives MLIROptLib MLIRRegisterAllDialects MLIRRegisterAllExtensions MLIRRegisterAllPasses)
add_executable(quantfold-opt quantfold-opt/main.c register_passes.c ${bridge})
target_compile_definitions(quantfold-opt PRIVATE QF_BRIDGE_DRIVER)
target_link_libraries(quantfold-opt PRIVATE qf_passes ${added_c_api} qf_mlir_shared ${opt_archives})

# Only this program has LLVM's back ends.
file(GLOB compiler_sources CONFIGURE_DEPENDS quantfold-compile/*.c)
qf_archives(compiler_archives MLIRCAPIRegisterEverything MLIRCAPITarget)
add_executable(quantfold-compile ${compiler_sources} quantfold/arguments.c quantfold/help.c quantfold/terminal.c ${bridge})
set_property(TARGET quantfold-compile PROPERTY QF_SHARES_MLIR ON)
target_compile_definitions(quantfold-compile PRIVATE QF_BRIDGE_COMPILER)
target_link_libraries(quantfold-compile PRIVATE qf_commands ${compiler_archives} ${added_c_api} ${opt_archives})

add_library(QuantfoldPlugin MODULE register_passes.c ${bridge})
target_compile_definitions(QuantfoldPlugin PRIVATE QF_BRIDGE_PLUGIN)
target_link_libraries(QuantfoldPlugin PRIVATE qf_passes ${added_c_api} qf_mlir_shared)
qf_seal(QuantfoldPlugin mlirGetPassPluginInfo)

# quantfold.h. It is never unloaded, since MLIR leaves destructors with the threads that used it.
add_library(libquantfold SHARED)
target_link_libraries(libquantfold PRIVATE qf_commands)
target_link_options(libquantfold PRIVATE ${static_runtime} LINKER:--undefined=quantfold_job_create,-z,nodelete)
set_target_properties(libquantfold PROPERTIES OUTPUT_NAME quantfold EXPORT_NAME quantfold SOVERSION 0)
qf_seal(libquantfold quantfold_*)

# passes.h: the passes as one object, whose inner names are local.
set(passes_archive ${CMAKE_ARCHIVE_OUTPUT_DIRECTORY}/libQuantfoldPasses.a)
add_custom_command(
  OUTPUT ${passes_archive}
  COMMAND ${CMAKE_LINKER} -r --undefined=quantfold_pass_create $<TARGET_FILE:qf_passes> ${added_c_api} -o passes.o
  COMMAND ${CMAKE_OBJCOPY} --wildcard --localize-symbol=qf_* --localize-symbol=mlir* passes.o
  COMMAND ${CMAKE_COMMAND} -E rm -f ${passes_archive}
  COMMAND ${LLVM_TOOLS_BINARY_DIR}/llvm-ar rc ${passes_archive} passes.o
  DEPENDS qf_passes VERBATIM)
add_custom_target(QuantfoldPasses ALL DEPENDS ${passes_archive})

file(GLOB reference_sources CONFIGURE_DEPENDS reference/*.c)
add_executable(write-reference ${reference_sources} quantfold/help.c)
target_link_libraries(write-reference PRIVATE qf_commands)
set_target_properties(write-reference PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
set(reference ${PROJECT_BINARY_DIR}/reference)
file(MAKE_DIRECTORY ${reference})
add_custom_command(TARGET write-reference POST_BUILD COMMAND write-reference ${reference})
add_custom_target(docs ${CMAKE_COMMAND} -E copy commands.md passes.md targets.md ${PROJECT_SOURCE_DIR}/docs
                  WORKING_DIRECTORY ${reference})
add_dependencies(docs write-reference)

foreach(tool quantfold quantfold-compile quantfold-opt QuantfoldPlugin libquantfold write-reference)
  target_compile_options(${tool} PRIVATE ${QF_WARNINGS})
endforeach()
