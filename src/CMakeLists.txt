target_sources(cohist PRIVATE
  core/axis.cpp core/edge_rules.cpp core/exact.cpp core/exact_sums.cpp core/histogram.cpp
  core/labels.cpp core/log_axis.cpp core/number_text.cpp core/quantile_bounds.cpp core/sample_values.cpp
  engine/arrange.cpp engine/engine_impl.cpp engine/input.cpp engine/machine.cpp
  engine/pinned_buffer.cpp engine/recode.cpp engine/windows.cpp
  engine/binning/binning.cpp engine/binning/thresholds.cpp
  engine/plan/autotuner.cpp engine/plan/plan.cpp engine/plan/settings.cpp
  engine/run/accounts.cpp engine/run/cpu_worker.cpp engine/run/gpu_registry.cpp
  engine/run/gpu_side.cpp engine/run/gpu_worker.cpp engine/run/run.cpp engine/run/run_totals.cpp
  engine/run/worklists.cpp
  query/count_query.cpp query/engine.cpp query/groups.cpp query/quantile_query.cpp
  query/quantile_rule.cpp query/query.cpp query/range_query.cpp query/rows.cpp query/sampling.cpp
  query/selection.cpp query/sieve.cpp query/source.cpp query/spool.cpp query/statistics_query.cpp
  query/label_query.cpp query/weighted_statistics_query.cpp
  uhi/json.cpp uhi/read.cpp uhi/storage.cpp uhi/write.cpp
  experiment/axis_rule.cpp experiment/generator.cpp experiment/photograph.cpp experiment/presets.cpp)
if(COHIST_HAS_CUDA)
  target_sources(cohist PRIVATE engine/platform/cuda/cuda_kernels.cpp engine/platform/cuda/cuda_gpu.cpp
                                engine/platform/cuda/cuda_platform.cpp)
else()
  target_sources(cohist PRIVATE engine/platform/no_cuda_platform.cpp)
endif()

if(NOT COHIST_BUILD_CLI)
  return()
endif()

set(need REQUIRED)
if(COHIST_BUILD_CLI STREQUAL "AUTO")
  set(need QUIET)
endif()
find_package(CLI11 ${need})
find_package(fmt 9 ${need})
find_package(nlohmann_json ${need})
find_package(OpenMP ${need} COMPONENTS CXX)
set(missing "")
foreach(package CLI11 fmt nlohmann_json OpenMP)
  if(NOT ${package}_FOUND)
    list(APPEND missing ${package})
  endif()
endforeach()
if(missing)
  list(JOIN missing ", " missing)
  message(STATUS "cohist: building without the command, for lack of ${missing}")
  set(COHIST_COMMAND_LACKS ${missing} PARENT_SCOPE)
  return()
endif()

# The file readers.
add_library(cohist_io STATIC
  io/data_type.cpp io/gatherer.cpp io/input_file.cpp io/mapping.cpp io/no_data.cpp io/npy.cpp
  io/output.cpp io/reader.cpp io/record_buffer.cpp io/source.cpp io/text.cpp
  io/formats/array.cpp io/formats/pnm.cpp io/table/cell.cpp)
cohist_target_defaults(cohist_io)
target_link_libraries(cohist_io PUBLIC cohist fmt::fmt)
include(${PROJECT_SOURCE_DIR}/cmake/Formats.cmake)
target_sources(cohist_io PRIVATE io/group_keys.cpp io/table/delimiters.cpp io/matcher.cpp
                                 io/formats/image_facts.cpp io/formats/marks.cpp
                                 io/formats/side_files.cpp)
if(TIFF_FOUND AND NOT "TIFF" IN_LIST COHIST_WITHOUT)
  target_sources(cohist_io PRIVATE io/formats/gdal.cpp io/formats/tiff_directories.cpp
                 io/formats/tiff_mask.cpp io/formats/tiff_stack.cpp io/formats/xml.cpp)
  set_property(SOURCE io/formats/side_files.cpp APPEND PROPERTY COMPILE_DEFINITIONS COHIST_SIDE_FILES)
endif()
find_package(ZLIB QUIET)  # for the mask that GDAL appends to a JPEG file
if(ZLIB_FOUND)
  target_link_libraries(cohist_io PRIVATE ZLIB::ZLIB)
  set_property(SOURCE io/formats/jpeg.cpp APPEND PROPERTY COMPILE_DEFINITIONS COHIST_JPEG_MASKS)
endif()

# The rest of the command but its command line, so that tests can link it.
add_library(cohist_tools STATIC
  report/chart.cpp report/figure.cpp report/measures.cpp report/formats.cpp
  report/heat_chart.cpp report/heat_figure.cpp
  report/heat_map.cpp report/joined_report.cpp report/plot.cpp report/result.cpp report/scale.cpp
  report/summaries.cpp report/svg.cpp report/trace_formats.cpp report/saved.cpp
  report/values.cpp report/wording.cpp report/zoom.cpp
  experiment/joint_reference.cpp experiment/placed.cpp experiment/reference.cpp
  experiment/serial_sum.cpp
  experiment/bench/bench.cpp experiment/bench/child_process.cpp experiment/bench/cpu_peers.cpp
  experiment/bench/file_suite.cpp experiment/bench/formats.cpp experiment/bench/harness.cpp
  experiment/bench/suites.cpp experiment/bench/workload.cpp
  experiment/sweep/energy.cpp
  experiment/sweep/formats.cpp experiment/sweep/inputs.cpp experiment/sweep/load.cpp
  experiment/sweep/plots.cpp experiment/sweep/point.cpp experiment/sweep/record.cpp
  experiment/sweep/runner.cpp experiment/sweep/runs_file.cpp experiment/sweep/summary.cpp)
cohist_target_defaults(cohist_tools)
target_link_libraries(cohist_tools PUBLIC cohist_io
                                   PRIVATE nlohmann_json::nlohmann_json OpenMP::OpenMP_CXX
                                           ${CMAKE_DL_LIBS})
if(COHIST_HAS_CUDA)
  target_sources(cohist_tools PRIVATE experiment/bench/gpu_peers.cpp experiment/device_copy.cpp
                                      experiment/bench/cub_peer.cu)
  target_link_libraries(cohist_tools PRIVATE CUDA::cudart_static)
else()
  target_sources(cohist_tools PRIVATE experiment/no_cuda.cpp)
endif()

# The files on the first line include CLI11, which is slow to compile, so they share a batch.
add_executable(cohist_cli
  cli/arguments.cpp cli/data_declarations.cpp cli/help.cpp cli/research_declarations.cpp
  cli/axis_flags.cpp cli/bench.cpp cli/channel_counter.cpp cli/channel_ranges.cpp cli/count.cpp
  cli/count_input.cpp cli/generate.cpp cli/hsti.cpp cli/info.cpp cli/main.cpp
  cli/manual.cpp
  cli/presenter.cpp cli/saved.cpp cli/stats.cpp cli/summarise.cpp cli/sweep.cpp
  cli/sweep_setup.cpp cli/sweep_values.cpp cli/values.cpp)
cohist_target_defaults(cohist_cli)
set_target_properties(cohist_cli PROPERTIES OUTPUT_NAME cohist
                      RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
target_link_libraries(cohist_cli PRIVATE cohist_tools CLI11::CLI11)
