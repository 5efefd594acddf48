#include "src/experiment/placed.hpp"

#include <fmt/format.h>

#include <cstring>
#include <utility>

#include "cohist/cohist.hpp"
#include "src/report/wording.hpp"
#include "support/host.hpp"

namespace cohist::experiment {

Placed::Placed(const Samples& pageable, Memory place, int device) : samples_(pageable) {
  if (place == Memory::pageable) return;
  static const Machine machine = describe_machine();
  if (std::cmp_greater_equal(device, machine.gpus.size())) {
    throw DeviceError(fmt::format(
        "{} memory needs a GPU, but {}", report::name_of(place),
        machine.gpus.empty() ? machine.why_no_gpu : fmt::format("there is no device {}", device)));
  }
  const std::span bytes(static_cast<const std::byte*>(pageable.data),
                        pageable.count * size_of(pageable.type));
  if (bytes.empty()) return;
  if (place == Memory::device) {
    copy_ = copy_to_device(bytes, device);
  } else if (bytes.size() > support::physical_memory_bytes() / 2) {
    throw DeviceError(
        "the input is too large to pin: it is more than half of this machine's memory");
  } else {
    const auto pinned = std::make_shared<PinnedBuffer>(bytes.size(), device);
    copy_ = {pinned, std::memcpy(pinned->data(), bytes.data(), bytes.size())};
  }
  samples_.data = copy_.get();
}

}  // namespace cohist::experiment
