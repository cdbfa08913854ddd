# Embeds the LiteRT worker's script, as the bytes of an array's initializer.
set(worker ${PROJECT_SOURCE_DIR}/lib/runtime/worker.py)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${worker})
file(READ ${worker} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/worker.py.inc CONTENT "${bytes}\n")
