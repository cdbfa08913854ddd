# The package as links in build/python, for PYTHONPATH.
set(package ${CMAKE_CURRENT_BINARY_DIR}/quantfold)
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS quantfold/*.py quantfold/py.typed)
foreach(file ${modules} ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libquantfold.so)
  cmake_path(GET file FILENAME name)
  file(CREATE_LINK ${file} ${package}/${name} SYMBOLIC)
endforeach()
