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
  set_property(SOURCE io/source.cpp APPEND PROPERTY COMPILE_DEFINITIONS COHIST_${name})
endfunction()

cohist_format(PNG io/formats/png.cpp)
cohist_format(JPEG io/formats/jpeg.cpp)
cohist_format(TIFF io/formats/imagej.cpp io/formats/ome.cpp io/formats/tiff.cpp
                   io/formats/tiff_decoder.cpp io/formats/tiff_handle.cpp io/formats/tiff_layout.cpp
                   io/formats/tiff_page.cpp)
cohist_format(CSV io/formats/table.cpp io/table/alignment.cpp io/table/footer.cpp io/table/head.cpp
                  io/table/layout.cpp io/table/parsed_rows.cpp io/table/rows.cpp
                  io/table/text_file.cpp)
