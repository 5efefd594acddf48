#pragma once

#include "kernels/gpu/block.cuh"

namespace cohist::kernels::gpu {

__device__ inline void flag(std::uint64_t* flags, std::uint32_t exponent) {
  std::uint64_t& word = flags[exponent / Window::flag_exponents];
  if (word == 0) word = 1;
}

/// How a Sum lies in shared memory: as 32-bit limbs, whose atomics the hardware has, and only as
/// many as a block needs between two flushes. Each limb of all cells makes one array.
template <class Sum, bool is_wide>
class Limbs {
 public:
  __device__ Limbs(std::uint32_t slots, std::uint32_t slot) : slots_(slots), slot_(slot) {}

  __device__ void add(const Sum& sum) const {
    if constexpr (std::is_same_v<Sum, Bucket>) {
      add_keys(sum);
    } else if constexpr (std::is_same_v<Sum, IntegerSum>) {
      add_number<shape.sum>(0, std::array{sum.low, sum.high});
    } else if constexpr (std::is_same_v<Sum, PowerSums>) {
      add_powers(sum);
    } else {
      add_keys(sum.keys);
      add_powers(sum.powers);
    }
  }

  [[nodiscard]] __device__ Sum load() const {
    if constexpr (std::is_same_v<Sum, Bucket>) {
      return keys();
    } else if constexpr (std::is_same_v<Sum, IntegerSum>) {
      return sum();
    } else if constexpr (std::is_same_v<Sum, PowerSums>) {
      return powers();
    } else {
      return {keys(), powers()};
    }
  }

 private:
  static constexpr LimbShape shape = limb_shape_of(summing_of<Sum>, is_wide);
  using Key = std::conditional_t<is_wide, unsigned long long, unsigned>;

  [[nodiscard]] __device__ std::uint32_t& limb(unsigned index) const {
    return table_words[index * slots_ + slot_];
  }
  [[nodiscard]] __device__ Key& key(unsigned index) const {
    return reinterpret_cast<Key*>(table_words)[index * slots_ + slot_];
  }

  __device__ void add_keys(const Bucket& bucket) const {
    const auto raise = [](Key& own, std::uint64_t least) {
      if (own < static_cast<Key>(least)) atomicMax(&own, static_cast<Key>(least));
    };
    raise(key(0), bucket.least_inverted);
    raise(key(1), bucket.greatest);
    atomicAdd(&limb(shape.keys - 1), static_cast<std::uint32_t>(bucket.count));
  }

  [[nodiscard]] __device__ Bucket keys() const {
    const std::uint32_t count = limb(shape.keys - 1);
    // The upper half of an inverted narrow key is all ones, unless the bucket is empty. A choice
    // between buckets would meet the compiler fault that tests/check_schedule.py describes.
    const std::uint64_t upper = is_wide ? 0 : std::uint64_t{0U - min(count, 1U)} << 32;
    return {count, upper | key(0), key(1)};
  }

  /// The thread whose addition wraps a limb takes the carry on to the next.
  template <unsigned count, std::size_t size>
  __device__ void add_number(unsigned first, const std::array<std::uint64_t, size>& words) const {
    std::uint32_t carry = 0;
#pragma unroll
    for (unsigned index = 0; index < count; ++index) {
      const std::uint32_t amount =
          static_cast<std::uint32_t>(words[index / 2] >> index % 2 * 32) + carry;
      // With an amount of 0, any carry goes on. A branch for that pays only where it is usual.
      if (count > 3 && amount == 0) continue;
      const std::uint32_t before = atomicAdd(&limb(first + index), amount);
      carry = amount == 0 ? carry : (before + amount < amount ? 1 : 0);
    }
  }

  __device__ void add_powers(const PowerSums& powers) const {
    add_number<shape.sum>(shape.keys, std::array{powers.sum.low, powers.sum.high});
    add_number<shape.squares>(shape.keys + shape.sum, powers.squares.words);
  }

  template <unsigned count>
  [[nodiscard]] __device__ std::uint64_t word(unsigned first, unsigned index) const {
    const std::uint64_t low = 2 * index < count ? limb(first + 2 * index) : 0;
    return low | std::uint64_t{2 * index + 1 < count ? limb(first + 2 * index + 1) : 0} << 32;
  }

  [[nodiscard]] __device__ IntegerSum sum() const {
    const std::uint64_t high = word<shape.sum>(shape.keys, 1);
    return {
        word<shape.sum>(shape.keys, 0),
        is_wide ? high : static_cast<std::uint64_t>(std::int64_t{static_cast<std::int32_t>(high)})};
  }

  [[nodiscard]] __device__ PowerSums powers() const {
    PowerSums found{sum(), {}};
#pragma unroll
    for (unsigned index = 0; index < found.squares.words.size(); ++index)
      found.squares.words[index] = word<shape.squares>(shape.keys + shape.sum, index);
    return found;
  }

  std::uint32_t slots_;
  std::uint32_t slot_;
};

/// Adds to copies of a table in shared memory, or else to the totals. The additions of a frequent
/// cell would queue up there, so each thread first sums its own for as long as they go to one cell.
template <class Sum, bool is_wide, bool direct>
class SumTable {
 public:
  static constexpr bool is_direct = direct;
  static constexpr std::uint32_t capacity = 1U << 30;

  __device__ explicit SumTable(const TableTerms& terms) : terms_(terms) {}

  template <class Probe>
  __device__ void clear(const Probe&) {
    const std::uint32_t words = slots() * limb_shape_of(summing_of<Sum>, is_wide).all();
    for (std::uint32_t word = threadIdx.x; !direct && word < words; word += blockDim.x)
      table_words[word] = 0;
  }

  __device__ void add_to(Cell cell, const Sum& sum) {
    if constexpr (!direct) return in_table(cell, threadIdx.x).add(sum);
    if (cell == run_cell_) return run_ += sum;
    end_run();
    run_cell_ = cell;
    run_ = sum;
  }

  __device__ void flush() {
    end_run();
    run_cell_ = no_cell;
    __syncthreads();
    for (Cell cell = threadIdx.x; !direct && cell < terms_.cells; cell += blockDim.x) {
      Sum sum{};
      for (std::uint32_t turn = 0; turn < terms_.copies; ++turn)
        sum += in_table(cell, cell + turn).load();
      if (!sum.is_zero()) add_atomically(in_totals(cell), sum);
    }
  }

 private:
  [[nodiscard]] __device__ std::uint32_t slots() const { return terms_.cells * terms_.copies; }

  [[nodiscard]] __device__ Limbs<Sum, is_wide> in_table(Cell cell, std::uint32_t copy) const {
    return {slots(), cell * terms_.copies + (copy & (terms_.copies - 1))};
  }
  [[nodiscard]] __device__ std::uint64_t* in_totals(Cell cell) const {
    return terms_.totals + std::size_t{cell} * words_in<Sum>;
  }

  __device__ void end_run() const {
    if (direct && run_cell_ != no_cell) add_atomically(in_totals(run_cell_), run_);
  }

  const TableTerms& terms_;
  Cell run_cell_ = no_cell;
  Sum run_{};
};

}  // namespace cohist::kernels::gpu
