#include "kernels/cpu/extent.hpp"

#include <algorithm>
#include <array>

#include "kernels/cpu/gather.hpp"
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

constexpr std::size_t gathered_records = 1024;

using Flags = std::array<std::uint8_t, gathered_records>;

/// Returns how many it kept. `kept` may be `samples`.
template <class Bits>
std::size_t keep_counted(const std::byte* samples, std::size_t count, const Flags& counted,
                         std::byte* kept) {
  std::size_t size = 0;
  for (std::size_t index = 0; index < count; ++index) {
    const Bits bits = load<Bits>(samples, index);
    std::memcpy(kept + size * sizeof bits, &bits, sizeof bits);
    size += counted[index];
  }
  return size;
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

KeyExtent find_extent(const AnyKeyScan& scan, InstructionSet set, const RecordLayout& layout,
                      unsigned column, support::Range records) {
  const Operand& operand = layout.operands[column];
  alignas(64) std::array<std::byte, gathered_records * 8> buffer{};
  Flags counted{};
  KeyExtent all;
  for (std::uint64_t first = records.begin; first < records.end; first += gathered_records) {
    const support::Range block{first, std::min(first + gathered_records, records.end)};
    const std::byte* samples = side_by_side(layout.shape, operand, block, buffer.data());
    std::size_t count = block.size();
    if (layout.mask_count > 0) {
      find_unmasked(layout, block, counted.data());
      count = with_bits_of(operand.bytes, [&]<class Bits>(Bits) {
        return keep_counted<Bits>(samples, count, counted, buffer.data());
      });
      samples = buffer.data();
    }
    all.include(find_extent(scan, set, samples, count));
  }
  return all;
}

}  // namespace cohist::kernels::cpu
