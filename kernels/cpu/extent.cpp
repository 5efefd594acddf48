#include "kernels/cpu/extent.hpp"

#include <algorithm>

#include "kernels/cpu/prefetch.hpp"
#include "kernels/cpu/targets.hpp"

namespace cohist::kernels::cpu {
namespace {

template <class Bits, bool swap_bytes>
KeyExtent scan_keys(KeyScan<Bits> scan, const std::byte* samples, std::size_t count) {
  constexpr std::size_t group_samples = 1024 / sizeof(Bits);
  Bits min = Keys<Bits>::all_bits;
  Bits max = 0;
  Prefetcher ahead(samples, page_bytes, sizeof(Bits));
  for (std::size_t done = 0; done < count; done += group_samples) {
    const std::size_t end = std::min(count, done + group_samples);
    ahead.pass(group_samples);
    for (std::size_t index = done; index < end; ++index) {
      const Bits bits = load<Bits>(samples, index);
      scan.see(swap_bytes ? byte_swapped(bits) : bits, min, max);
    }
  }
  return {min, max};
}

}  // namespace

KeyExtent find_extent(const AnyKeyScan& scan, InstructionSet set, const std::byte* samples,
                      std::size_t count) {
  return std::visit(
      [&]<class Bits>(const KeyScan<Bits>& typed) {
        const auto loop = typed.swap_bytes ? Targets<scan_keys<Bits, true>>::pick(set)
                                           : Targets<scan_keys<Bits, false>>::pick(set);
        return loop(typed, samples, count);
      },
      scan);
}

}  // namespace cohist::kernels::cpu
