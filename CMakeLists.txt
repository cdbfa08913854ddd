cmake_minimum_required(VERSION 3.20)
project(Quantfold VERSION 0.1.0 LANGUAGES C CXX)

option(QF_WERROR "Treat warnings in the source as errors" OFF)
set(QF_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them: address,undefined or thread")
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/Toolchain.cmake)
include(cmake/Dependencies.cmake)
add_subdirectory(lib)
add_subdirectory(tools)

option(BUILD_TESTING "Build the tests" OFF)
if(BUILD_TESTING)
  enable_testing()
  add_subdirectory(test)
endif()

file(GLOB extras CONFIGURE_DEPENDS cmake/extra/*.cmake)
foreach(extra ${extras})
  include(${extra})
endforeach()
