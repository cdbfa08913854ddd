cmake_minimum_required(VERSION 3.20)
project(QuantfoldExamples C)

find_package(Quantfold 0.1 REQUIRED)

add_executable(quantize quantize.c)
target_link_libraries(quantize PRIVATE Quantfold::quantfold)

add_executable(run-pass run_pass.c)
target_link_libraries(run-pass PRIVATE Quantfold::passes Quantfold::mlir)
