#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

namespace cohist {

/// How the samples are divided between the CPU and the GPU.
class Split {
 public:
  enum class Kind : std::uint8_t { automatic, dynamic, fixed };

  /// The engine chooses what is fastest.
  [[nodiscard]] static Split automatic() noexcept { return {Kind::automatic, 0}; }

  /// Both sides claim chunks from one worklist until it is empty.
  [[nodiscard]] static Split dynamic() noexcept { return {Kind::dynamic, 0}; }

  /// A static split: the CPU gets the share `alpha`. Throws InvalidArgument outside [0, 1].
  [[nodiscard]] static Split fixed(double alpha);

  [[nodiscard]] Kind kind() const noexcept { return kind_; }

  /// The CPU's share in a fixed split.
  [[nodiscard]] double alpha() const noexcept { return alpha_; }

 private:
  Split(Kind kind, double alpha) noexcept : kind_(kind), alpha_(alpha) {}

  Kind kind_;
  double alpha_;
};

enum class Worklist : std::uint8_t {
  shared,  ///< GPU blocks claim with atomicAdd_system; both sides add to one managed histogram
  host,    ///< a host thread claims for the GPU, and no memory is managed
};

/// How GPU blocks count. All are exact.
enum class Kernel : std::uint8_t {
  tuned,
  global,  ///< atomics straight into device memory
  block,   ///< one table in shared memory for each block
  warp,    ///< one for each warp
};

/// What a static alpha divides.
enum class Partition : std::uint8_t {
  input,   ///< the samples
  output,  ///< the bins: each side reads all samples
};

/// The names of the rules for the size of a claim. The first is "adaptive".
[[nodiscard]] std::vector<std::string> policies();

/// Who counts. The engine chooses whatever is left empty; the rest is honoured or refused.
/// Name the fields that you set. New ones are added at the end.
struct Options {
  Split split = Split::automatic();
  std::optional<unsigned> threads{};          ///< CPU workers, up to 1024; 0 for none
  std::optional<std::vector<int>> devices{};  ///< CUDA ordinals, up to 64; empty for no GPU
  std::optional<Worklist> worklist{};
  std::optional<unsigned> blocks{};            ///< GPU blocks, up to 65535; 0 for no GPU
  std::optional<unsigned> block_threads{};     ///< threads in a block, 1 to 1024
  std::optional<std::uint64_t> chunk_bytes{};  ///< the unit of a claim: whole samples, up to 1 GiB

  /// Polled on the calling thread during a long run. Returning true throws Interrupted.
  std::function<bool()> should_stop{};

  /// One of policies(), with any parameters after it, as in "guided:k=2". "adaptive" unless set.
  std::optional<std::string> policy{};
  std::optional<Kernel> kernel{};
  Partition partition = Partition::input;
  bool trace = false;  ///< fills in Report::trace
};

}  // namespace cohist
