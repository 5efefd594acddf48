"""The package's thresholds. Each changes only the time that a call takes. The compiled code's
are in src/engine/tuning.hpp, which also explains "timed", "derived" and "chosen"."""

# Derived: one thread counts this many in about the time that it takes to hand an engine over.
FEW_SAMPLES = 1 << 18

# From this many labels on, the greatest is guessed from a sample, which may save a pass. Chosen.
GUESSED_LABELS = 1 << 22
SAMPLED_LABELS = 1 << 12

# Derived: copying a batch of this size takes about as long as the fixed costs of a block.
SMALL_BATCH_BYTES = 1 << 19

# Dask brings the quantiles' rows up to this size together in one chunk. Chosen, as a
# quarter of Dask's own default for a chunk.
WHOLE_ROW_BYTES = 32 << 20

# Dask brings a row together if that takes less than this for each quantile of each of its labels.
# Timed: it is about what the partials of two threads take at once.
BYTES_PER_OPEN_QUANTILE = 2000

# One task merges the partials of this many chunks. Chosen.
FAN_IN = 8
