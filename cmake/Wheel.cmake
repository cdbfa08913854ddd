# What a wheel holds besides the Python files: the command, the library, and the BLAS that both load for GPTQ.

# The few functions that we call, cut from OpenBLAS's archive; they need no Fortran runtime. The name is our own, so
# that it never stands in for another package's OpenBLAS.
find_library(OPENBLAS_ARCHIVE libopenblas.a PATH_SUFFIXES openblas-pthread REQUIRED)
set(blas_functions cblas_sgemm cblas_ssyrk spotrf_ openblas_get_parallel openblas_set_num_threads)
add_library(quantfold-blas MODULE)
qf_seal(quantfold-blas ${blas_functions})
list(TRANSFORM blas_functions PREPEND LINKER:--undefined=)
target_link_options(quantfold-blas PRIVATE ${blas_functions} LINKER:-z,defs)
target_link_libraries(quantfold-blas PRIVATE ${OPENBLAS_ARCHIVE} m Threads::Threads)
target_compile_definitions(qf_passes PRIVATE QF_BLAS_LIBRARY="libquantfold-blas.so")

# It goes to PREFIX/libexec, since `pip install --target` drops PREFIX/lib. The package is then in PREFIX, and otherwise
# in PREFIX/lib/python3.X/site-packages.
set_property(TARGET quantfold libquantfold PROPERTY INSTALL_RPATH $ORIGIN/../libexec/quantfold)
set_property(TARGET libquantfold APPEND PROPERTY INSTALL_RPATH $ORIGIN/../../../../libexec/quantfold)
# A wheel holds no links.
set_property(TARGET libquantfold PROPERTY SOVERSION)

install(TARGETS quantfold DESTINATION ${SKBUILD_SCRIPTS_DIR})
install(TARGETS libquantfold DESTINATION quantfold)
install(TARGETS quantfold-blas DESTINATION ${SKBUILD_DATA_DIR}/libexec/quantfold)
qf_install_licenses(${SKBUILD_METADATA_DIR}/licenses libopenblas-pthread-dev)
