# Embeds the page of `compare --html`, as the bytes of an array's initializer.
set(page ${PROJECT_SOURCE_DIR}/lib/api/compare_page.html)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${page})
file(READ ${page} bytes HEX)
string(REGEX REPLACE "(..)" "0x\\1," bytes ${bytes})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/compare_page.html.inc CONTENT "${bytes}\n")
