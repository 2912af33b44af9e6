// The timed loops of everything that a header is compared with, so that no call from Python is counted.
#include <cstddef>
#include <cstring>

namespace {

#if defined(__AVX512F__)
constexpr int vector_bytes = 64;
#elif defined(__AVX__)
constexpr int vector_bytes = 32;
#else
constexpr int vector_bytes = 16;
#endif
using Vector = float __attribute__((vector_size(vector_bytes)));

/// Enough to keep two pipes of latency 4 to 6 busy, and few enough for 16 registers.
constexpr int chain_count = 12;

}  // namespace

/// Runs independent multiply-adds on the widest vectors. Gives the number of floating-point operations.
extern "C" long repeat_multiply_add(long repeats) {
  volatile float unknown = 0.5F;
  const Vector factor = Vector{} + unknown, term = Vector{} + unknown;
  Vector chains[chain_count];
  for (Vector& chain : chains) chain = Vector{} + unknown;
  for (long i = 0; i < repeats; ++i) {
#pragma GCC unroll 12
    for (Vector& chain : chains) chain = chain * factor + term;
  }
  for (const Vector& chain : chains) {
    const volatile Vector kept = chain;
    static_cast<void>(kept);
  }
  return repeats * chain_count * 2 * static_cast<long>(vector_bytes / sizeof(float));
}

extern "C" void repeat_memcpy(void* destination, const void* source, std::size_t size, long repeats) {
  while (repeats--) {
    std::memcpy(destination, source, size);
    __asm__ volatile("" ::: "memory");
  }
}

/// `Run` of ONNX Runtime's C API. It gives an error, or null.
using OrtRun = void* (*)(void* session, void* options, void* input_names, void* inputs, std::size_t input_count,
                         void* output_names, std::size_t output_count, void* outputs);

extern "C" void* repeat_ort_run(OrtRun run, void* session, void* options, void* input_names, void* inputs,
                                std::size_t input_count, void* output_names, std::size_t output_count, void* outputs,
                                long repeats) {
  while (repeats--)
    if (void* error = run(session, options, input_names, inputs, input_count, output_names, output_count, outputs))
      return error;
  return nullptr;
}
