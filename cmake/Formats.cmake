# Adds to cohist_io each file format whose library is found.
find_package(PNG QUIET)
find_package(JPEG QUIET)
find_package(TIFF 4.5 QUIET)
find_package(EXPAT QUIET)  # for the XML in OME-TIFF
if(NOT EXPAT_FOUND)
  set(TIFF_FOUND OFF)
elseif(TIFF_FOUND AND NOT "TIFF" IN_LIST COHIST_WITHOUT)
  target_link_libraries(cohist_io PRIVATE EXPAT::EXPAT)
endif()
find_package(ZLIB QUIET)
set(GZIP_FOUND ${ZLIB_FOUND})
if(ZLIB_FOUND)
  add_library(GZIP::GZIP INTERFACE IMPORTED)
  target_link_libraries(GZIP::GZIP INTERFACE ZLIB::ZLIB)
endif()
# Not every system has zstd's own CMake files.
find_path(ZSTD_INCLUDE_DIR zstd.h)
find_library(ZSTD_LIBRARY zstd)
if(ZSTD_INCLUDE_DIR AND ZSTD_LIBRARY)
  set(ZSTD_FOUND ON)
  add_library(ZSTD::ZSTD UNKNOWN IMPORTED)
  set_target_properties(ZSTD::ZSTD PROPERTIES IMPORTED_LOCATION ${ZSTD_LIBRARY}
                                              INTERFACE_INCLUDE_DIRECTORIES ${ZSTD_INCLUDE_DIR})
endif()
set(CSV_FOUND ON)  # tables need no library

function(cohist_format name)
  if(NOT ${name}_FOUND OR name IN_LIST COHIST_WITHOUT)
    message(STATUS "cohist: building without ${name}")
    return()
  endif()
  target_sources(cohist_io PRIVATE ${ARGN})
  if(TARGET ${name}::${name})
    target_link_libraries(cohist_io PRIVATE ${name}::${name})
  endif()
  set_property(SOURCE io/source.cpp io/decompressor.cpp APPEND PROPERTY
               COMPILE_DEFINITIONS COHIST_${name})
endfunction()

target_sources(cohist_io PRIVATE io/decompressor.cpp io/label_image.cpp io/label_sink.cpp
                                 io/piece_queue.cpp io/pixel_order.cpp)
cohist_format(GZIP)
cohist_format(ZSTD)
cohist_format(PNG io/formats/png.cpp)
cohist_format(JPEG io/formats/jpeg.cpp)
cohist_format(TIFF io/formats/imagej.cpp io/formats/ome.cpp io/formats/tiff.cpp
                   io/formats/tiff_decoder.cpp io/formats/tiff_handle.cpp io/formats/tiff_layout.cpp
                   io/formats/tiff_page.cpp)
cohist_format(CSV io/formats/table.cpp io/table/alignment.cpp io/table/footer.cpp io/table/head.cpp
                  io/table/layout.cpp io/table/parsed_rows.cpp io/table/rows.cpp
                  io/table/text_file.cpp)
