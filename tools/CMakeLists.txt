# The command, the driver and the plugin.
set(bridge ${PROJECT_SOURCE_DIR}/lib/ir/bridge.cpp)

file(GLOB command_sources CONFIGURE_DEPENDS quantfold/*.c)
add_executable(quantfold ${command_sources})
target_link_libraries(quantfold PRIVATE qf_commands)
target_link_options(quantfold PRIVATE -static-libstdc++ -static-libgcc)

qf_archives(opt_archives MLIROptLib MLIRRegisterAllDialects MLIRRegisterAllExtensions MLIRRegisterAllPasses)
add_executable(quantfold-opt quantfold-opt/main.c register_passes.c ${bridge})
target_compile_definitions(quantfold-opt PRIVATE QF_BRIDGE_DRIVER)
target_link_libraries(quantfold-opt PRIVATE QuantfoldPasses qf_mlir_shared ${opt_archives})

add_library(QuantfoldPlugin MODULE register_passes.c ${bridge})
target_compile_definitions(QuantfoldPlugin PRIVATE QF_BRIDGE_PLUGIN)
target_link_libraries(QuantfoldPlugin PRIVATE QuantfoldPasses qf_mlir_shared)
target_link_options(QuantfoldPlugin PRIVATE -Wl,--exclude-libs,ALL)

foreach(tool quantfold quantfold-opt QuantfoldPlugin)
  target_compile_options(${tool} PRIVATE ${QF_WARNINGS})
endforeach()
