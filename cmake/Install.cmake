# `cmake --install` and the .deb.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS quantfold quantfold-compile quantfold-opt)
install(TARGETS QuantfoldPlugin DESTINATION ${CMAKE_INSTALL_LIBDIR})
install(TARGETS libquantfold EXPORT QuantfoldTargets INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ${CMAKE_ARCHIVE_OUTPUT_DIRECTORY}/libQuantfoldPasses.a TYPE LIB)
install(DIRECTORY include/quantfold TYPE INCLUDE)
set_property(TARGET quantfold-compile quantfold-opt QuantfoldPlugin PROPERTY INSTALL_RPATH ${LLVM_LIBRARY_DIR})

set(reference ${PROJECT_BINARY_DIR}/reference)
set(doc_folder ${CMAKE_INSTALL_DATADIR}/doc/quantfold)
install(FILES ${reference}/quantfold.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${reference}/quantfold.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
        RENAME quantfold)
install(FILES ${reference}/_quantfold DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install(DIRECTORY docs/ DESTINATION ${doc_folder})
install(FILES LICENSE DESTINATION ${doc_folder} RENAME copyright)
qf_install_licenses(${doc_folder}/licenses)

# Both descriptions find the prefix from their own place, so an installed tree can move.
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Quantfold)
get_target_property(shared_mlir qf_mlir_shared INTERFACE_LINK_LIBRARIES)
configure_package_config_file(cmake/QuantfoldConfig.cmake.in package/QuantfoldConfig.cmake
                              INSTALL_DESTINATION ${package_folder} PATH_VARS CMAKE_INSTALL_LIBDIR CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(package/QuantfoldConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(EXPORT QuantfoldTargets NAMESPACE Quantfold:: DESTINATION ${package_folder})
install(FILES ${PROJECT_BINARY_DIR}/package/QuantfoldConfig.cmake
              ${PROJECT_BINARY_DIR}/package/QuantfoldConfigVersion.cmake DESTINATION ${package_folder})
file(RELATIVE_PATH headers_from_libdir ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/quantfold.pc.in package/quantfold.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/package/quantfold.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Quantfold maintainers" CACHE STRING "The .deb's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION "The quantfold command, its compiler, its C library, and its MLIR passes as a driver and a plugin.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_COMPRESSION_TYPE xz)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libopenblas0-pthread, python3-venv")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "mlir-${LLVM_VERSION_MAJOR}-tools, libmlir-${LLVM_VERSION_MAJOR}-dev")
include(CPack)
