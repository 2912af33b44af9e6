#if defined(SOFIE_GNU_VECTORS) && defined(__NVCC_DIAG_PRAGMA_SUPPORT__)
#pragma nv_diagnostic pop
#endif
#undef SOFIE_AVX2
#undef SOFIE_AVX512
#undef SOFIE_GNU_VECTORS
#undef SOFIE_INLINE
#undef SOFIE_INLINE_LAMBDA
#undef SOFIE_NOINLINE
#undef SOFIE_PORTABLE
#undef SOFIE_UNROLL
