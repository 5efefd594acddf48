#include <array>

#include "src/experiment/placed.hpp"
#include "support/cuda/driver.hpp"
#include "support/cuda/owners.hpp"

namespace cohist::experiment {

std::shared_ptr<const void> copy_to_device(std::span<const std::byte> bytes, int device) {
  const support::DeviceScope scope(device);
  const auto buffer = std::make_shared<support::CudaBuffer<support::Space::device>>();
  buffer->reserve(bytes.size());
  support::check(cudaMemcpy(buffer->data(), bytes.data(), bytes.size(), cudaMemcpyDefault),
                 "copy the input");
  return {buffer, buffer->data()};
}

std::string pci_bus_id(int device) {
  std::array<char, 32> id{};
  if (cudaDeviceGetPCIBusId(id.data(), id.size(), device) != cudaSuccess) cudaGetLastError();
  return id.data();
}

}  // namespace cohist::experiment
