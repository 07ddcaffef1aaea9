stot_find_package(HDF5 libhdf5-dev COMPONENTS C)
stot_find_package(fmt libfmt-dev)
stot_find_module(libdeflate libdeflate-dev)
stot_find_module(libzstd libzstd-dev)
stot_find_module(liblz4 liblz4-dev)
stot_find_module(liblzf liblzf-dev)
stot_find_module(blosc libblosc-dev)
stot_find_package(FastFloat libfast-float-dev)
stot_find_module(libpng libpng-dev)
stot_find_module(libjpeg libjpeg-dev)
stot_find_module(libexif libexif-dev)
stot_find_module(zlib zlib1g-dev)

stot_add_library(io)
target_link_libraries(stot_io PUBLIC stot::core
                      PRIVATE HDF5::HDF5 fmt::fmt FastFloat::fast_float PkgConfig::libdeflate
                              PkgConfig::libzstd PkgConfig::liblz4 PkgConfig::liblzf PkgConfig::blosc)
target_link_libraries(stot_io PRIVATE PkgConfig::libpng PkgConfig::libjpeg PkgConfig::libexif PkgConfig::zlib)

# Each src/formats/NAME.cpp defines NAME_format(), so a new input format is one file.
file(GLOB formats CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/src/formats src/formats/*.cpp)
list(TRANSFORM formats REPLACE "(.*)\\.cpp" "STOT_FORMAT(\\1)")
list(JOIN formats "\n" formats)
file(CONFIGURE OUTPUT generated/format_list.inc CONTENT "${formats}\n")
target_include_directories(stot_io PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
# Newer versions of HDF5 then keep the names and structures that 1.10 has.
target_compile_definitions(stot_io PRIVATE H5_USE_110_API)
