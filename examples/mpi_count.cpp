// Counts a headerless file of bytes. Each MPI rank takes a part, and one MPI_Allreduce adds them
// up.
//
//   mpirun -n 2 mpi_count FILE
#include <mpi.h>

#include <algorithm>
#include <cohist/cohist.hpp>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <vector>

namespace {

constexpr std::uint64_t block_bytes = 64 << 20;

cohist::Histogram count_part(const char* path, std::uint64_t part, std::uint64_t parts) {
  const std::uint64_t size = std::filesystem::file_size(path);
  const std::uint64_t each = (size + parts - 1) / parts;
  const std::uint64_t end = std::min(size, (part + 1) * each);
  std::ifstream file;
  file.exceptions(std::ios::failbit);
  file.open(path, std::ios::binary);

  cohist::Engine engine;  // it uses the cores that mpirun bound this rank to
  cohist::Histogram histogram(cohist::Axis::integer(256, 0, 256));
  std::vector<std::uint8_t> block;
  for (std::uint64_t first = part * each; first < end; first += block.size()) {
    block.resize(std::min(block_bytes, end - first));
    file.seekg(static_cast<std::streamoff>(first));
    file.read(reinterpret_cast<char*>(block.data()), static_cast<std::streamsize>(block.size()));
    engine.fill(histogram, cohist::samples(block));
  }
  return histogram;
}

}  // namespace

int main(int argc, char** argv) try {
  int granted = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &granted);  // cohist's threads call no MPI
  if (argc != 2) throw std::invalid_argument("usage: mpi_count FILE");
  int rank = 0;
  int ranks = 1;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);

  cohist::Histogram histogram =
      count_part(argv[1], static_cast<std::uint64_t>(rank), static_cast<std::uint64_t>(ranks));
  // Every byte is in a bin, so there are no tallies to add.
  const std::span counts = histogram.writable_row<std::uint64_t>().bins;
  MPI_Allreduce(MPI_IN_PLACE, counts.data(), static_cast<int>(counts.size()), MPI_UINT64_T, MPI_SUM,
                MPI_COMM_WORLD);

  if (rank == 0) {
    for (const std::uint64_t count : counts) std::cout << count << '\n';
  }
  MPI_Finalize();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  MPI_Abort(MPI_COMM_WORLD, 1);  // or the other ranks would wait for this one
}
