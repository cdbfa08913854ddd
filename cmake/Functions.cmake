# Steps that several targets share.

# Makes a shared object hold our archives and their libraries, and export only the symbols given.
function(qf_seal target)
  set(script ${CMAKE_CURRENT_BINARY_DIR}/${target}.map)
  file(CONFIGURE OUTPUT ${script} CONTENT "{ global: ${ARGN}; local: *; };\n")
  target_sources(${target} PRIVATE ${PROJECT_SOURCE_DIR}/tools/streams.c)
  target_link_options(${target} PRIVATE LINKER:--version-script=${script},--wrap=stdin,--wrap=stderr)
endfunction()

# Installs Debian's copyright files for the libraries that are linked in, and for any further packages given.
function(qf_install_licenses destination)
  foreach(package libjansson-dev libjpeg62-turbo-dev libmlir-${LLVM_VERSION_MAJOR}-dev libpcre2-dev
                  libpng-dev libstb-dev libxxhash-dev zlib1g-dev ${ARGN})
    string(REGEX REPLACE "-dev$" .txt name ${package})
    install(FILES /usr/share/doc/${package}/copyright DESTINATION ${destination} RENAME ${name} OPTIONAL)
  endforeach()
endfunction()
