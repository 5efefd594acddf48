// Compiles one function, with all that it calls, for an instruction set. Compiler flags for whole
// files would let the linker pick an AVX-512 copy of a shared inline function.
#pragma once

#include "kernels/cpu/instruction_set.hpp"

#ifdef __x86_64__
#define COHIST_AVX2 [[gnu::target("avx2,bmi2,popcnt")]]
#define COHIST_AVX512                                                   \
  [[gnu::target(                                                        \
      "avx2,bmi2,popcnt,avx512f,avx512bw,avx512vl,avx512dq,avx512vbmi," \
      "avx512vbmi2,avx512bitalg,gfni")]]
#else
#define COHIST_AVX2
#define COHIST_AVX512
#endif

namespace cohist::kernels::cpu {

/// The builds of `loop`, which is written as plain code for the compiler to vectorise.
template <auto loop>
struct Targets;

template <class Result, class... Arguments, Result (*loop)(Arguments...)>
struct Targets<loop> {
  [[gnu::flatten]] static Result portable(Arguments... arguments) { return loop(arguments...); }
  COHIST_AVX2 [[gnu::flatten]] static Result avx2(Arguments... arguments) {
    return loop(arguments...);
  }
  COHIST_AVX512 [[gnu::flatten]] static Result avx512(Arguments... arguments) {
    return loop(arguments...);
  }

  static auto pick(InstructionSet set) {
    if (set == InstructionSet::avx512) return &avx512;
    return set == InstructionSet::avx2 ? &avx2 : &portable;
  }

  /// For loops outside a run, which are too short to repay choosing again.
  static Result run(Arguments... arguments) {
    static const auto chosen = pick(chosen_instruction_set());
    return chosen(arguments...);
  }
};

}  // namespace cohist::kernels::cpu
