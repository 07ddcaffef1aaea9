stot_find_package(HDF5 libhdf5-dev COMPONENTS C)
stot_find_package(fmt libfmt-dev)
stot_find_module(libdeflate libdeflate-dev)
stot_find_module(libzstd libzstd-dev)
stot_find_module(liblz4 liblz4-dev)
stot_find_module(liblzf liblzf-dev)
stot_find_module(blosc libblosc-dev)
stot_find_module(libpng libpng-dev)
stot_find_module(libjpeg libjpeg-dev)
stot_find_module(libexif libexif-dev)

stot_add_library(io)
target_link_libraries(stot_io PUBLIC stot::core
                      PRIVATE HDF5::HDF5 fmt::fmt PkgConfig::libdeflate PkgConfig::libzstd PkgConfig::liblz4
                              PkgConfig::liblzf PkgConfig::blosc)
target_link_libraries(stot_io PRIVATE PkgConfig::libpng PkgConfig::libjpeg PkgConfig::libexif)
